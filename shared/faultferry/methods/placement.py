"""Placing the default network's centres among labelled windows."""

import torch
from torch import Tensor

from faultferry.models.spectral import SpectralFeatures
from faultferry.models.view_space import TINY, group_means, nuisance_of

SOURCE_MARGIN, ASSET_MARGIN = 1.2, 0.2  # the source's is wider, since it has to allow for other machines
SHIFT_DOUBT = 0.1  # how far an absent class may lie from where the shift puts it, as a share of the shift's square
SOURCE_WINDOWS = 3  # what the source's spread counts for beside an asset's windows


@torch.no_grad()
def place_source(features: SpectralFeatures, inputs: Tensor, labels: Tensor) -> Tensor:
    """Returns the inputs as points."""
    space, source = features.space, features.source
    space.fit(inputs, labels)
    points: Tensor = space(inputs)
    source.points[:] = group_means(points, labels)
    source.spreads[:] = space.channel_sizes_of(points - source.points[labels]).mean(0) + TINY
    source.fit_limits(space, points, labels, SOURCE_MARGIN)
    return points


@torch.no_grad()
def place_asset(features: SpectralFeatures, points: Tensor, labels: Tensor) -> None:
    """A class that is absent moves by the shift that the present ones share, and is held less exactly."""
    space, source, asset = features.space, features.source, features.asset
    present = labels.bincount(minlength=len(source.points)) > 0
    means = group_means(points, labels, len(present))
    residuals = points - means[labels]
    variances = 2 * space.sizes_of(residuals).mean(0) + TINY
    asset.nuisance[:] = torch.cat(list(map(nuisance_of, space.views(residuals), variances.tolist())))

    def sizes_of(differences: Tensor) -> Tensor:
        return space.channel_sizes_of(asset.measured(space, differences))

    shifts = (means - source.points)[present]
    shift = shifts.mean(0, keepdim=True)
    freedom = len(points) - len(shifts) + SOURCE_WINDOWS
    spread = (sizes_of(residuals).sum(0) + SOURCE_WINDOWS * source.spreads[0]) / freedom
    stray = sizes_of(shifts - shift).sum(0) / max(len(shifts) - 1, 1) + SHIFT_DOUBT * sizes_of(shift)
    asset.points[:] = torch.where(present[:, None], means, source.points + shift)
    asset.spreads[:] = spread + ~present[:, None, None] * stray
    asset.seen[:] = present
    asset.fit_limits(space, points, labels, ASSET_MARGIN)
