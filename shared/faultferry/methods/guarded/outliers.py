"""Outliers: wear, a standstill or an unknown fault, which must not be learned under a known class's name."""

import torch
from torch import Tensor

from faultferry.methods.guarded.clusters import Clusters
from faultferry.methods.method import Target
from faultferry.models.guarded.features import SpectralFeatures
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import group_means


def find_outliers(features: SpectralFeatures, clusters: Clusters, labels: Tensor, target: Target) -> Tensor:
    """The windows that were given a class, but that a gap or a long drift separates from its core.

    The core is where the class's anchors are or, with none, its cluster nearest the source's centre at each speed.
    """
    space, count = features.space, len(features.source.points)
    cells = clusters.of_window * count + labels
    windows, anchors = (
        cells[rows].bincount(minlength=len(clusters.centres) * count).view(-1, count)
        for rows in (labels >= 0, target.anchors == labels)
    )
    classes = windows.argmax(1)
    alike = classes[:, None] == classes
    speeds = group_means(target.speeds[:, None], clusters.of_window)
    rivals = alike & ((speeds - speeds.T).abs() <= 0.1 * speeds)
    from_source = space.pooled(1 + features.source.distances(space, clusters.centres)).gather(1, classes[:, None]).T
    anchored = anchors.gather(1, classes[:, None])[:, 0] > 0
    nearest = torch.where(rivals, from_source, torch.inf).amin(1) == from_source[0]
    core = anchored | nearest & ~(alike & anchored).any(1)

    spread = clusters.spread + features.source.spreads[0]
    # A class that had several phases at the source may have them here.
    extent = (features.source.limits[classes] - SETTINGS.source_margin).clamp(min=SETTINGS.outlier_gap)
    apart = torch.stack([space.log_distance(clusters.centres - centre, spread) - extent for centre in clusters.centres])
    apart = apart.amax(2).masked_fill(~alike, torch.inf) + SETTINGS.outlier_gap
    within_reach = apart[core].amin(0) <= SETTINGS.outlier_distance
    while not torch.equal(core, grown := core | within_reach & (apart[core].amin(0) <= SETTINGS.outlier_gap)):
        core = grown
    return ~core[clusters.of_window] & (target.anchors != labels)
