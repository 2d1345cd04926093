"""Choosing the recordings whose labels would help most."""

from collections.abc import Iterator

from torch import Tensor

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.guarded.naming import Survey
from faultferry.methods.guarded.verdict import Outcome, lacking_labels
from faultferry.methods.method import Target
from faultferry.models.guarded.view_space import group_means


def worth_labelling(survey: Survey, outcome: Outcome, target: Target) -> list[int]:
    """As many as there are classes: a typical recording of each state that lacks a label, then the least certain."""
    count, recordings, known = len(outcome.present), target.recordings, target.anchors != UNLABELLED
    chosen: list[int] = []
    for rows in _states(survey, outcome, target):
        if len(chosen) == count:
            break
        if rows.any() and not known[rows].any():
            points = survey.smoothed[rows]
            chosen.append(int(recordings[rows][(points - points.mean(0)).norm(dim=1).argmin()]))
            known = known | (recordings == chosen[-1])
    certainty, others = group_means(outcome.probabilities, recordings).amax(1), recordings[~known].unique()
    return [*chosen, *others[certainty[others].argsort(stable=True)].tolist()][:count]


def _states(survey: Survey, outcome: Outcome, target: Target) -> Iterator[Tensor]:
    """Once there are labels, the classes that need more for trust. Then the clusters, from broad to fine."""
    unlabelled, clusters = target.anchors == UNLABELLED, survey.clusters
    if not unlabelled.all():
        for label in lacking_labels(outcome, target).nonzero()[:, 0]:
            yield unlabelled & (outcome.labels == label)
    for cut in clusters.cuts[min(len(outcome.present), len(clusters.cuts)) - 1 :].to(unlabelled.device):
        states = cut[clusters.of_window]
        yield from (states == state for state in states.bincount().argsort(descending=True, stable=True))
