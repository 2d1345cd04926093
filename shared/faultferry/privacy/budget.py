"""The only way in which private training looks at its windows: clipped means with noise, paid for from one budget."""

import os
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from faultferry.models.manifest import Guarantee
from faultferry.privacy.accounting import mu_of
from faultferry.recordings.windows import Indices

WORDS = (
    4  # of 64 random bits in a draw. With one, a large epsilon would let a window exceed the largest possible noise.
)

Entropy = Callable[[int], bytes]


class Budget:
    """Gaussian releases whose shares add up to 1 are together as private as one with `multiplier` times the noise.

    That is exact (Dong, Roth and Su, Gaussian Differential Privacy), whatever each release learned from those before.
    """

    def __init__(self, multiplier: float, entropy: Entropy | None = None) -> None:
        """Only a model that never leaves, such as the audit's, may have other `entropy` than the system's."""
        self.multiplier, self.left, self._entropy = multiplier, 1.0, entropy or os.urandom

    @classmethod
    def of(cls, guarantee: Guarantee, entropy: Entropy | None = None) -> "Budget":
        return cls(1 / mu_of(guarantee), entropy)

    def divided(self, share: float) -> tuple["Budget", "Budget"]:
        """Spend all of it on two budgets, of which the first has this share."""
        self._spend(1)
        first, second = (Budget(self.multiplier / each**0.5, self._entropy) for each in (share, 1 - share))
        return first, second

    def noise(self, share: float, rows: int) -> float:
        """The deviation of each value in a mean. Replacing one row moves the sum by at most 2."""
        return float(2 * self.multiplier / share**0.5 / rows)

    def means(self, share: float, *groups: Tensor) -> Tensor:
        """The mean of each group's rows, after clipping each row to length 1. No unit may reach two rows."""
        self._spend(share)
        means = torch.stack([_clipped(rows).mean(0) for rows in groups])
        deviations = torch.tensor([self.noise(share, len(rows)) for rows in groups], dtype=torch.float64)
        # Rounding to single precision drops the low bits, in which floating-point noise can betray the true value.
        return (means + deviations[:, None] * _gaussian(means.shape, self._entropy)).float()

    def _spend(self, share: float) -> None:
        self.left -= share
        if self.left < -1e-9:
            raise RuntimeError("The privacy budget is overspent.")


class Units:
    """Makes one row of the windows that change together. It is given each window's unit, by class."""

    def __init__(self, of_classes: Sequence[Indices]) -> None:
        self.counts = [int(own.max()) + 1 for own in of_classes]
        self.labels = torch.repeat_interleave(torch.tensor([*map(len, of_classes)]))  # of each window
        firsts = torch.tensor([0, *self.counts]).cumsum(0)
        self._numbers = torch.from_numpy(np.concatenate(of_classes)) + firsts[self.labels]

    def means(self, rows: Tensor) -> Tensor:
        sums = rows.new_zeros(sum(self.counts), rows.shape[1]).index_add_(0, self._numbers, rows)
        return sums / self._numbers.bincount()[:, None]


def _clipped(rows: Tensor) -> Tensor:
    rows = rows.double().nan_to_num(0, 0, 0)
    clipped: Tensor = rows / rows.norm(dim=1, keepdim=True).clamp(min=1)
    return clipped


def _gaussian(shape: torch.Size, entropy: Entropy) -> Tensor:
    """Not from torch's generator, which has only 32 bits of seed, few enough to try them all."""
    signs, *words = np.frombuffer(entropy(8 * (1 + WORDS) * shape.numel()), np.uint64).reshape(1 + WORDS, -1)
    tails = np.full(len(signs), 0.5)
    for word in words:
        tails = (tails + word) / 2.0**64
    normal: Tensor = torch.special.ndtri(torch.from_numpy(tails / 2)) * torch.from_numpy(np.where(signs % 2, 1, -1))
    return normal.view(shape)
