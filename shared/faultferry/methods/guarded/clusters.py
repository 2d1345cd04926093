"""Cutting the target's windows into more clusters than there are classes, so that each holds one state."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from torch import Tensor

from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import TINY, ViewSpace, group_means


@dataclass(frozen=True)
class Clusters:
    of_window: Tensor
    centres: Tensor
    spread: Tensor  # the mean squared distance of a window from its centre, by view and channel
    cuts: Tensor  # row n groups the clusters into n + 1 branches of their tree

    @property
    def sizes(self) -> Tensor:
        return self.of_window.bincount()


def find_clusters(points: Tensor, space: ViewSpace, classes: int) -> Clusters:
    sample, nearest = _diverse_sample(points)
    count = max(2, min(2 * classes + 4, len(sample) // 3))
    groups = torch.zeros(len(sample), dtype=torch.long, device=points.device)
    for _ in range(3):
        # A view counts for more as its clusters prove tighter.
        weights = (space.votes / _spread(sample, groups, space).sum(1)).sqrt()
        weighted = torch.cat([view * weight for view, weight in zip(space.views(sample), weights, strict=True)], 1)
        tree = linkage(torch.pdist(weighted).cpu().double().numpy(), "ward")
        cuts = _cuts(tree, count).to(points.device)
        groups = cuts[-1]
    first = (groups == torch.arange(count, device=points.device)[:, None]).int().argmax(1)
    of_window = groups[nearest]
    return Clusters(of_window, group_means(points, of_window), _spread(points, of_window, space), cuts[:, first].cpu())


def _cuts(tree: NDArray[np.float64], count: int) -> Tensor:
    """Row n labels the leaves after undoing the last n merges."""
    leaves = len(tree) + 1
    members = [[leaf] for leaf in range(leaves)]
    for left, right in tree[:, :2].astype(int).tolist():
        members.append(members[left] + members[right])
    cuts = torch.zeros(count, leaves, dtype=torch.long)
    for number in range(1, count):
        cuts[number:, members[int(tree[-number, 1])]] = number
    return cuts


def _spread(points: Tensor, groups: Tensor, space: ViewSpace) -> Tensor:
    centres = group_means(points, groups)
    return space.channel_squared_norms(points - centres[groups]).sum(0) / max(len(points) - len(centres), 1) + TINY


def _diverse_sample(points: Tensor) -> tuple[Tensor, Tensor]:
    """Points drawn to favour those far from the ones so far, so that rare states are kept, and each point's nearest."""
    nearest = torch.arange(len(points), device=points.device)
    if len(points) <= SETTINGS.most_clustered:
        return points, nearest
    gaps, chosen = torch.full([len(points)], 1e9, device=points.device), nearest[:0]
    while len(chosen) < SETTINGS.most_clustered:
        drawn = torch.multinomial((gaps.square() + TINY).index_fill(0, chosen, 0), SETTINGS.most_clustered // 10)
        gap, which = torch.cdist(points, points[drawn]).min(1)
        nearest = torch.where(gap < gaps, len(chosen) + which, nearest)
        gaps, chosen = torch.minimum(gap, gaps), torch.cat([chosen, drawn])
    nearest[chosen] = torch.arange(len(chosen), device=points.device)
    return points[chosen], nearest
