"""Placing the default network's centres among labelled windows."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from faultferry.models.guarded.amplitudes import KERNELS
from faultferry.models.guarded.centres import AssetCentres
from faultferry.models.guarded.features import SpectralFeatures
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import TINY, group_means, nuisance_directions


@torch.no_grad()
def place_source(network: SpectralCnn, inputs: Tensor, labels: Tensor) -> None:
    features, classifier = network.features, network.classifier
    space, source = features.space, features.source
    # A slow signal has too few bins to smooth, so its weak directions are dropped. Vibration needs even those.
    contrast = SETTINGS.nuisance_contrast if features.levels else 0
    space.fit(inputs[..., : features.widths[0]], labels, SETTINGS.confounded_weight**features.giveaways, contrast)
    windows = features.describe(inputs)
    points = windows.points
    source.points[:] = group_means(points, labels)
    source.spreads[:] = space.channel_squared_norms(points - source.points[labels]).mean(0) + TINY
    source.fit_limits(space, points, labels, torch.full_like(source.points[:, 0], SETTINGS.source_margin))
    if features.levels:
        features.levels.fit(windows.shares * (1 - features.giveaways)[:, None], labels)
        centres = group_means(features.levels(windows.shares).flatten(1), labels)
        classifier.level_centres = centres.unflatten(1, (KERNELS, -1)).transpose(0, 1).contiguous()
    if features.orders:
        lines, labels = windows.lines[windows.has_lines], labels[windows.has_lines]
        shown = one_hot(features.orders(lines).argmax(1), classifier.widths[2]).float()
        classifier.part_chances = _part_chances(group_means(shown, labels, len(source.points)))


def _part_chances(shares: Tensor) -> Tensor:
    """`shares` tells for each class how often it showed no impacts, and how often each part's."""
    # A faulty specimen may show no impacts, so parts that no class showed are shared among the classes with none.
    unclaimed = (shares[:, :1] > 0.5) & (shares.amax(0) < 0.2)
    return torch.where(unclaimed, 0.2, shares).square() + 1e-4  # so that what a class seldom shows counts for little


@torch.no_grad()
def place_asset(
    features: SpectralFeatures, points: Tensor, labels: Tensor, healthy: int, into: AssetCentres | None = None
) -> None:
    """A class that is absent moves by the shift that the present ones share, and gets a wider spread."""
    space, source, asset = features.space, features.source, into or features.asset
    present = labels.bincount(minlength=len(source.points)) > 0
    means = group_means(points, labels, len(present))
    residuals = points - means[labels]
    variances = 2 * space.squared_norms(residuals).mean(0) + TINY
    asset.nuisance[:] = torch.cat(list(map(nuisance_directions, space.views(residuals), variances.tolist())))

    def squared_norms(differences: Tensor) -> Tensor:
        return space.channel_squared_norms(asset.damped(space, differences))

    shifts = (means - source.points)[present]
    shift = shifts.mean(0, keepdim=True)
    freedom = len(points) - len(shifts) + SETTINGS.prior_windows
    spread = (squared_norms(residuals).sum(0) + SETTINGS.prior_windows * source.spreads[0]) / freedom
    shift_spread = squared_norms(shifts - shift).sum(0) / max(
        len(shifts) - 1, 1
    ) + SETTINGS.shift_uncertainty * squared_norms(shift)
    asset.points[:] = torch.where(present[:, None], means, source.points + shift)
    asset.spreads[:] = spread + ~present[:, None, None] * shift_spread
    asset.seen[:] = present
    margins = torch.full_like(asset.seen, SETTINGS.fault_margin)
    drift = torch.zeros_like(asset.limits)
    if healthy >= 0:
        # The source's nearest fault shows how small a change can matter on such a machine.
        apart = space.log_distance(source.points - source.points[healthy], spread[0]).amax(1)
        margins[healthy] = (SETTINGS.margin_share * apart.sort().values[1]).clamp(max=SETTINGS.healthy_margin)
        drift[healthy] = SETTINGS.healthy_margin * features.giveaways  # a confounded channel drifts from day to day
    asset.fit_limits(space, points, labels, margins)
    asset.limits += drift


def widen_to_source(features: SpectralFeatures, fault: int) -> None:
    """A few recordings understate how a fault varies, so its limit reaches as far as the source's does."""
    source, asset = features.source, features.asset
    finer = features.space.pooled((source.spreads[fault] / asset.spreads[fault]).T).clamp(min=0)
    asset.limits[fault] = asset.limits[fault].maximum(source.limits[fault] + finer)
