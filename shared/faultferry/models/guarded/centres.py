"""Where each class lies in the view space, at the source or on one asset, and how far from there is familiar.

A window's novelty score is exp(log distance from its class's centre - that class's limit). Over 1 is unfamiliar.
"""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.noise import with_flatness
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import ViewSpace

COLUMNS_AT_ONCE = 2**14


class Centres(nn.Module):
    points: Tensor
    spreads: Tensor  # by class, view and channel: the mean squared distance of a window from its centre
    limits: Tensor  # by class and channel: the log distance beyond which a window is unfamiliar

    def __init__(self, classes: int, space: ViewSpace) -> None:
        super().__init__()
        self.register_buffer("points", torch.zeros(classes, sum(space.widths)))
        self.register_buffer("spreads", torch.ones(classes, len(space.widths), space.channels))
        self.register_buffer("limits", torch.zeros(classes, space.channels))

    def damped(self, space: ViewSpace, points: Tensor) -> Tensor:
        """The points with these centres' own nuisance directions damped. The source's have none."""
        return points

    def distances(self, space: ViewSpace, points: Tensor) -> Tensor:
        """Squared, in spreads, and shaped (points, classes, views)."""
        damped, count = self.damped(space, torch.cat([self.points, points])), len(self.points)
        return space.distances(damped[count:], damped[:count]) / self.spreads.sum(2)

    def log_novelty(self, space: ViewSpace, points: Tensor, labels: Tensor) -> Tensor:
        """The logarithm of the novelty score. It is by channel, since a new fault may show in only one."""
        return self._log_distance(space, points, labels) - self.limits[labels]

    def against(self, space: ViewSpace, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each point's log novelty, with the centre and the spreads that it is measured by."""
        return self.log_novelty(space, points, labels), self.points[labels], self.spreads[labels]

    def fit_limits(self, space: ViewSpace, points: Tensor, labels: Tensor, margins: Tensor) -> None:
        """`margins` has one for each class."""
        log_distance = self._log_distance(space, points, labels)
        self.limits[:] = overall = log_distance.quantile(0.95, dim=0)
        for label in labels.unique():
            own = log_distance[labels == label]
            # A centre sits closer to the few windows that made it than it will to new ones.
            self.limits[label] = overall.maximum(own.quantile(0.95, dim=0)) + 2 / len(own)
        self.limits += margins[:, None]

    def _log_distance(self, space: ViewSpace, points: Tensor, labels: Tensor) -> Tensor:
        # Not as `damped`: an asset's nuisance directions fit the windows that gave them far better than later ones.
        return space.log_distance(points - self.points[labels], self.spreads[labels])


class AssetCentres(Centres):
    """An asset has nuisance directions of its own, which are damped too."""

    nuisance: Tensor
    seen: Tensor  # by class: 1 if the asset has shown it
    vouched: Tensor  # by class: 1 if it is accepted, so that only the asset's limits apply. The name is stored.

    def __init__(self, classes: int, space: ViewSpace) -> None:
        super().__init__(classes, space)
        self.register_buffer("nuisance", torch.zeros(sum(space.widths), SETTINGS.nuisance_directions))
        self.register_buffer("seen", torch.zeros(classes))
        self.register_buffer("vouched", torch.zeros(classes))

    def damped(self, space: ViewSpace, points: Tensor) -> Tensor:
        return space.damp(points, self.nuisance)


class HealthyStates(Centres):
    """Where an asset has these, a healthy window is measured from the nearest of them, and not from its class."""

    def __init__(self, count: int, space: ViewSpace, healthy: int) -> None:
        super().__init__(count, space)
        self.healthy = healthy

    def nearest(self, space: ViewSpace, points: Tensor) -> Tensor:
        """The state for which each point is least novel."""
        if len(self.points) == 1:
            return torch.zeros_like(points[:, 0], dtype=torch.long)
        at_once = max(1, COLUMNS_AT_ONCE // self.points.shape[1])
        batches = zip(*(each.split(at_once) for each in (self.points, self.spreads, self.limits)), strict=True)
        return torch.cat([beyond_states(space, points, *batch) for batch in batches]).argmin(0)


def beyond_states(space: ViewSpace, points: Tensor, centres: Tensor, spreads: Tensor, limits: Tensor) -> Tensor:
    """The log novelty of each point for each of these states, shaped (states, points)."""
    by_channel = space.log_distance(points - centres[:, None], spreads[:, None]) - limits[:, None]
    return with_flatness(space, points, centres[:, None], by_channel)
