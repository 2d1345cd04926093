"""Giving each of an asset's healthy states, such as its speeds and loads, a centre and a limit of its own.

One limit around them all would be wide enough to hide a fault.
"""

import torch
from torch import Tensor

from faultferry.methods.guarded.clusters import find_clusters
from faultferry.methods.guarded.naming import Survey
from faultferry.methods.guarded.placement import place_asset
from faultferry.methods.method import Target, length_of
from faultferry.models.guarded.centres import AssetCentres, HealthyStates, beyond_states
from faultferry.models.guarded.features import SpectralFeatures
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import group_means
from faultferry.models.results import MOST_HEALTHY_STATES
from faultferry.models.timeline import at_an_end, smooth_in_time

State = tuple[Tensor, Tensor, Tensor]  # a centre, its spreads and its limits


def place_healthy_states(
    features: SpectralFeatures, survey: Survey, target: Target, learned: Tensor, healthy: int
) -> None:
    """`learned` is the class that each window was learned as. The healthy anchors set the states, and others join."""
    space, points, anchored = features.space, survey.windows.points, target.anchors == healthy
    centres = _distinct_centres(features, survey, target, anchored)
    nearest = space.pooled(1 + space.distances(points, centres) / features.source.spreads[0].sum(1)).argmin(1)
    groups = [(learned == healthy) & (nearest == number) for number in nearest[anchored].unique()]
    groups.sort(key=lambda rows: -length_of(target.times[rows]))

    is_alone = len(groups) == 1 and int(features.asset.seen.sum()) == 1
    states = [_row(features.asset, healthy) if is_alone else _fitted(features, points[groups[0]], healthy)]
    for rows in groups[1:]:
        if (length := length_of(target.times[rows])) >= SETTINGS.windows_a_state:
            states.append(_fitted(features, points[rows], healthy))
        else:
            states.append(_like(states[0], points[rows], length))
    _cover(features, states, points[anchored], target.recordings[anchored], target.times[anchored])
    if not is_alone or len(states) > 1:
        features.healthy_states = HealthyStates(len(states), space, healthy).to(points.device)
        stacked = map(torch.stack, zip(*states, strict=True))
        features.healthy_states.load_state_dict(dict(zip(("points", "spreads", "limits"), stacked, strict=True)))


def _distinct_centres(features: SpectralFeatures, survey: Survey, target: Target, anchored: Tensor) -> Tensor:
    """Clusters of whole recordings, so that a stroke's phases stay together, merged until gaps separate them all."""
    space, points, times = features.space, survey.windows.points[anchored], target.times[anchored]
    recordings = target.recordings[anchored].unique(return_inverse=True)[1]
    groups = torch.zeros_like(recordings)
    if recordings.max() > 0:
        clusters = find_clusters(survey.smoothed[anchored], space, SETTINGS.expected_states).of_window
        groups = group_means(torch.nn.functional.one_hot(clusters).float(), recordings).argmax(1)[recordings]
    while True:
        groups = groups.unique(return_inverse=True)[1]
        centres = group_means(points, groups)
        if (count := len(centres)) == 1:
            return centres
        lengths = points.new_tensor([length_of(times[groups == number]) for number in range(count)])
        within = space.channel_squared_norms(points - centres[groups]).mean(0) * lengths.sum()
        prior = SETTINGS.prior_windows
        spread = (within + prior * features.source.spreads[0]) / (lengths.sum() - count + prior)
        # The means of few windows lie apart by chance.
        chance = (1 / lengths + 1 / lengths[:, None])[..., None, None]
        gaps = space.log_distance(centres - centres[:, None], spread * (1 + chance)).amax(2).fill_diagonal_(torch.inf)
        if gaps.min() > SETTINGS.state_gap:
            return centres
        first, second = divmod(int(gaps.argmin()), count)
        groups = groups.masked_fill(groups == first, second)


def _cover(features: SpectralFeatures, states: list[State], points: Tensor, recordings: Tensor, times: Tensor) -> None:
    """Add states until they hold every anchor, so that a rejected false alarm counts however large the baseline is."""

    def beyond(state: State) -> Tensor:
        return beyond_states(features.space, points, *(each[None] for each in state))[0]

    log_novelty = torch.stack([beyond(state) for state in states]).amin(0)
    while len(states) < MOST_HEALTHY_STATES:
        # One knock within a recording raises no alarm, and needs no state.
        lasts = (smooth_in_time(log_novelty[:, None], recordings)[:, 0] > 0) | at_an_end(recordings)
        outside = (log_novelty > 0) & lasts
        if not outside.any():
            return
        # Recordings that lie wholly outside come first, in case the states run out.
        shares = group_means(outside[:, None].float(), recordings)[recordings, 0]
        worst = (outside * (shares + 0.01 * log_novelty)).argmax()
        rows = outside & (beyond((points[worst], *states[0][1:])) <= 0)
        state = _like(states[0], points[rows], length_of(times[rows]))
        states.append(state if beyond(state)[worst] <= 0 else _like(states[0], points[worst, None], 1))
        log_novelty = log_novelty.minimum(beyond(states[-1]))


def _fitted(features: SpectralFeatures, points: Tensor, healthy: int) -> State:
    """What commissioning on these windows alone would give."""
    alone = AssetCentres(len(features.source.points), features.space).to(points.device)
    place_asset(features, points, torch.full([len(points)], healthy, device=points.device), healthy, alone)
    return _row(alone, healthy)


def _like(main: State, points: Tensor, length: float) -> State:
    """Too few windows to show their own spread take the main state's, and some more since their centre is unsure."""
    return points.mean(0), main[1] * (1 + SETTINGS.unsure_centre / length), main[2]


def _row(centres: AssetCentres, number: int) -> State:
    return centres.points[number], centres.spreads[number], centres.limits[number]
