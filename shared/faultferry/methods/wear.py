"""Keeping wear and unknown faults from being learned as healthy."""

import torch
from torch import Tensor

from faultferry.methods.clusters import Clusters
from faultferry.models.spectral import SpectralFeatures

STEP = 0.9  # the widest gap between neighbouring parts of the healthy state, in oddness
REACH = 1.3  # how far that state may extend from its core, which stops a slow drift with no gap in it


def strays(features: SpectralFeatures, clusters: Clusters, classes: Tensor, anchors: Tensor, healthy: int) -> Tensor:
    """The clusters that were matched to the healthy class, but are no part of the healthy state.

    Its core is where the healthy anchors are or, with none, its cluster nearest the source's healthy centre.
    """
    space, matched = features.space, classes == healthy
    if not matched.any():
        return matched
    core = torch.zeros_like(matched).index_fill(0, clusters.of_window[anchors == healthy], True)
    if not core.any():
        from_source = space.pooled(1 + features.source.distances(space, clusters.centres))[:, healthy]
        core[from_source.masked_fill(~matched, torch.inf).argmin()] = True
    spread = clusters.spread + features.source.spreads[0]
    apart = torch.stack([space.oddness(clusters.centres - centre, spread).amax(1) for centre in clusters.centres])
    within_reach = matched & (apart[core].amin(0) <= REACH)
    for _ in range(len(core)):
        core = core | within_reach & (apart[core].amin(0) <= STEP)
    return matched & ~core
