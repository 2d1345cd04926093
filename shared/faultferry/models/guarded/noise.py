"""Detecting flat noise, which the damping of nuisance directions could otherwise let pass as a known class."""

import torch
from torch import Tensor

from faultferry.models.guarded.damping import undamped
from faultferry.models.guarded.view_space import ViewSpace
from faultferry.models.guarded.views import VIEWS

NOISE_VARIANCE = 0.1  # the most that the bins of white noise show, in nepers squared
MOST_FLATTENING = 3


def flatness_log_novelty(space: ViewSpace, points: Tensor, centres: Tensor) -> Tensor:
    """By channel, and over 0 where a window's spectrum is far flatter than its centre's."""
    own, expected = (_variance(_coarse_spectra(space, each)[..., 1:]) for each in (points, centres))
    return ((expected + 1e-6) / (MOST_FLATTENING * (own + NOISE_VARIANCE))).log()


def _variance(spectra: Tensor) -> Tensor:
    return (spectra - spectra.mean(-1, keepdim=True)).square().mean(-1)


def _coarse_spectra(space: ViewSpace, points: Tensor) -> Tensor:
    """As the front end gave them, shaped (points, channels, bins)."""
    number = [*VIEWS].index("coarse")
    view, nuisance = space.views(points)[number], space.nuisance.split(space.widths)[number]
    mean, scale = (each.split(space.sizes, 1)[number] for each in (space.mean, space.scale))
    return torch.addcdiv(mean, undamped(view, nuisance).unflatten(1, (space.channels, -1)), scale)
