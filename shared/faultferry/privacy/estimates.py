"""The default network's statistics, estimated from noisy means alone.

Nothing is known of the data beforehand, not even its order of magnitude. So each step uses what those before it
released to scale the windows into the unit ball, where clipping costs little.
"""

import math

import torch
from torch import Tensor

from faultferry.models.guarded.views import VIEWS
from faultferry.privacy.budget import Budget

SHARES = {"magnitudes": 0.15, "middle": 0.15, "reach": 0.1, "centres": 0.45, "deviations": 0.15}
OCTAVES = torch.arange(-42.0, 42, 1.5)
FIRST_REACH = {"mean": 2.5, "typical": 2.5, "coarse": 2.5, "variation": 0.5, "shape": 1.0}  # of the views in logarithms
LONGEST_STEP, USUAL_STEP = 1.5, 0.7  # of a reach in one round, as logarithms
TIGHT, LOOSE = 0.8, 1.3  # clipping tightly lowers the noise, and loosely the bias
MOST_ROUNDS = 6


def usual_magnitudes(levels: Tensor, budget: Budget) -> Tensor:
    """The peak of a noisy histogram for each of the levels, which are shaped (windows, ...)."""
    bumps = _bump(levels.log2().clamp(OCTAVES[0], OCTAVES[-1])) / math.sqrt(levels[0].numel())
    histograms = budget.means(SHARES["magnitudes"], bumps.flatten(1)).view_as(bumps[0])
    candidates = torch.arange(OCTAVES[0].item(), OCTAVES[-1].item(), 0.25)
    return candidates[(histograms @ _bump(candidates).T).argmax(-1)].exp2()


def _bump(octaves: Tensor) -> Tensor:
    return torch.nn.functional.normalize((-(octaves[..., None] - OCTAVES).square() / 8).exp(), dim=-1)


class Estimator:
    """Values are shaped (..., channels, bins). A block is one view of one channel, and its reach a typical distance."""

    def __init__(self, sizes: list[int], budget: Budget) -> None:
        self._sizes, self._budget = torch.tensor(sizes), budget
        # Each view gets a part of the unit ball in proportion to its vote, whatever its size.
        self._weights = self._each_bin(torch.tensor([*VIEWS.values()]) / sum(VIEWS.values()) / self._sizes)

    def classes(self, groups: list[Tensor], guess: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """Each group's centre, and the deviation around those. `guess` is a rough window, and `size` its magnitude."""
        reach = torch.stack([torch.full_like(size, FIRST_REACH[v]) if v in FIRST_REACH else size for v in VIEWS], 1)
        middle, reach = self._close_in(torch.cat(groups), guess, reach)
        centres, rounds = middle.expand(len(groups), -1, -1), self._rounds("centres", min(map(len, groups)), middle)
        for _ in range(rounds):
            steps, noise = self._means(SHARES["centres"] / rounds, TIGHT * reach, *map(torch.sub, groups, centres))
            centres = centres + steps
        residuals = torch.cat([*map(torch.sub, groups, centres)])
        (distances,), (doubt,) = self._means(SHARES["deviations"], LOOSE * reach, residuals.abs())
        usual = self._each_bin(self._block_means(distances))
        least = (doubt / self._each_bin(self._sizes).sqrt()).maximum(noise.mean(0)).maximum(usual / 4)
        return centres, math.sqrt(math.pi / 2) * (usual + self._shrunk(distances - usual, doubt)).maximum(least)

    def _close_in(self, inputs: Tensor, middle: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        """Move the middle towards the windows, and draw each block's reach in or out to suit them."""
        rounds = self._rounds("middle", len(inputs), middle)
        share, unit = SHARES["reach"] / rounds, LONGEST_STEP * math.sqrt(reach.numel())
        trust = 1 / (1 + (unit * self._budget.noise(share, len(inputs)) / USUAL_STEP) ** 2)
        for _ in range(rounds):
            (step,), (noise,) = self._means(SHARES["middle"] / rounds, reach, inputs - middle)
            middle = middle + self._shrunk(step, noise)
            beyond = (self._block_lengths(inputs - middle) / reach).log().clamp(-LONGEST_STEP, LONGEST_STEP)
            change = unit * self._budget.means(share, beyond.flatten(1) / unit).view_as(reach)
            reach = reach * (trust * change).clamp(-LONGEST_STEP, LONGEST_STEP).exp()
        return middle, reach

    def _rounds(self, step: str, windows: int, point: Tensor) -> int:
        """More data pays for more rounds, each of which undoes some of the clipping in the last."""
        clarity = 1 / (self._budget.noise(SHARES[step], windows) * math.sqrt(point.numel()))
        return min(1 + int(math.log2(1 + clarity)), MOST_ROUNDS)

    def _means(self, share: float, reach: Tensor, *groups: Tensor) -> tuple[Tensor, Tensor]:
        """Each group's mean and the deviation of its noise. Blocks are clipped alone, so a wild one harms no other."""
        unit = self._each_bin(reach) * (len(reach) / self._weights).sqrt()
        clipped = (rows / self._each_bin((self._block_lengths(rows) / reach).clamp(min=1)) for rows in groups)
        means = self._budget.means(share, *((rows / unit).flatten(1) for rows in clipped)).view(-1, *unit.shape)
        return means * unit, torch.stack([self._budget.noise(share, len(rows)) * unit for rows in groups])

    def _shrunk(self, values: Tensor, noise: Tensor) -> Tensor:
        """James and Stein's estimate for each block."""
        return values * self._each_bin(1 - 1 / self._block_means((values / noise).square()).clamp(min=1))

    def _block_lengths(self, values: Tensor) -> Tensor:
        return self._block_means(values.square()).sqrt()

    def _block_means(self, values: Tensor) -> Tensor:
        return torch.stack([view.mean(-1) for view in values.tensor_split(self._sizes.cumsum(0)[:-1], -1)], -1)

    def _each_bin(self, blocks: Tensor) -> Tensor:
        return blocks.repeat_interleave(self._sizes, -1)
