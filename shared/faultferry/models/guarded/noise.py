"""Detecting flat noise, which the damping of nuisance directions could otherwise let pass as a known class."""

import torch
from torch import Tensor

from faultferry.models.guarded.damping import undamped
from faultferry.models.guarded.view_space import ViewSpace
from faultferry.models.guarded.views import VIEWS

NOISE_VARIANCE = 0.1  # the most that the bins of white noise show, in nepers squared
MOST_FLATTENING = 3


def flatness_log_novelty(space: ViewSpace, points: Tensor, centres: Tensor) -> Tensor:
    """By channel, and over 0 where a window's spectrum is far flatter than its centre's.

    `centres` has one for each point, or is shaped (centres, 1, width) to compare every point with each.
    """
    rows = centres.flatten(0, -2)
    variances = _variance(_coarse_spectra(space, torch.cat([rows, points]))[..., 1:])
    expected, own = variances[: rows.shape[0]].unflatten(0, centres.shape[:-1]), variances[rows.shape[0] :]
    return torch.log((expected + 1e-6) / (MOST_FLATTENING * (own + NOISE_VARIANCE)))


def with_flatness(space: ViewSpace, points: Tensor, centres: Tensor, log_novelty: Tensor) -> Tensor:
    """The highest of the channels' log novelties, raised where a spectrum is too flat."""
    flatness, highest = flatness_log_novelty(space, points, centres).amax(-1), log_novelty.amax(-1)
    return torch.where(flatness > 0, highest.maximum(flatness), highest)


def _variance(spectra: Tensor) -> Tensor:
    return (spectra - spectra.mean(-1, keepdim=True)).square().mean(-1)


def _coarse_spectra(space: ViewSpace, points: Tensor) -> Tensor:
    """As the front end gave them, shaped (points, channels, bins)."""
    number = [*VIEWS].index("coarse")
    view, nuisance = space.views(points)[number], space.nuisance.split_with_sizes(space.widths)[number]
    mean, scale = (each.split_with_sizes(space.sizes, 1)[number] for each in (space.mean, space.scale))
    return torch.addcdiv(mean, undamped(view, nuisance).unflatten(1, (space.channels, -1)), scale)
