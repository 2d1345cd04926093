"""The spectra's statistics, estimated from noisy means alone.

Nothing is known of the data beforehand, not even its order of magnitude. So each step uses what those before it
released to scale the windows into the unit ball, where clipping costs little.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from faultferry.models.guarded.view_space import cosine_basis
from faultferry.models.guarded.views import VIEWS
from faultferry.privacy.budget import Budget, Units

SHARES = {"magnitudes": 0.12, "middle": 0.14, "centres": 0.62, "detail": 0.12}
OCTAVES = torch.arange(-42.0, 42, 1.5)
# A class gets only an outline of its own, since the noise grows with the count of numbers. For each of the outline's
# blocks: the view that it is taken from, the most numbers, its weight, and a first guess at its radius.
OUTLINE = {"mean": (12, 0.6), "variation": (2, 0.08), "shape": (4, 0.16), "level": (6, 0.16)}
SPECTRA = ("mean", "typical", "coarse")  # these rise and fall together, so one outline serves them all
FIRST_RADIUS = {"mean": 2.0, "variation": 0.3, "shape": 1.0}  # of the outline's blocks in logarithms
FIRST_DEVIATION = {"mean": 0.8, "typical": 0.8, "coarse": 0.5, "variation": 0.3}
LONGEST_STEP, USUAL_STEP = 1.5, 0.7  # of a radius in one round, as logarithms
TIGHT = 0.9  # of the radius. Clipping tightly lowers the noise, and loosely the bias.
LEAST_ROUNDS, MOST_ROUNDS = 2, 6


def usual_magnitudes(levels: Tensor, units: Units, budget: Budget) -> Tensor:
    """The peak of a noisy histogram for each of the levels, which are shaped (windows, ...)."""
    bumps = _bump(levels.log2().clamp(OCTAVES[0], OCTAVES[-1])) / math.sqrt(levels[0].numel())
    histograms = budget.means(SHARES["magnitudes"], units.means(bumps.flatten(1))).view_as(bumps[0])
    candidates = torch.arange(OCTAVES[0].item(), OCTAVES[-1].item(), 0.25)
    return candidates[(histograms @ _bump(candidates).T).argmax(-1)].exp2()


def _bump(octaves: Tensor) -> Tensor:
    return torch.nn.functional.normalize((-(octaves[..., None] - OCTAVES).square() / 8).exp(), dim=-1)


def class_spectra(
    views: Tensor, sizes: list[int], guess: Tensor, magnitude: Tensor, units: Units, budget: Budget
) -> tuple[Tensor, Tensor]:
    """Each class's centre, and the deviation around those. `guess` is a rough window, and `magnitude` its size."""
    outline = Outline(sizes)
    estimator = Estimator(outline.sizes, [weight for _, weight in OUTLINE.values()], units, budget)
    outlines = outline.of(views - guess)
    radius = [torch.full_like(magnitude, FIRST_RADIUS[v]) if v in FIRST_RADIUS else magnitude for v in OUTLINE]
    middle, fitted_radius = estimator.locate(SHARES["middle"], outlines, torch.stack(radius, 1))
    centres = guess + outline.spread(middle + estimator.centres(SHARES["centres"], outlines - middle, fitted_radius))

    # The finer detail is shared by all classes, so all of the windows outweigh its noise.
    estimator = Estimator(sizes, [*VIEWS.values()], units, budget)
    first = dict(zip(OUTLINE, fitted_radius.T / 2, strict=True))
    radius = [torch.full_like(magnitude, FIRST_DEVIATION[v]) if v in FIRST_DEVIATION else first[v] for v in VIEWS]
    detail, deviation = estimator.locate(SHARES["detail"], views - centres[units.labels], torch.stack(radius, 1))
    return centres + detail, deviation.repeat_interleave(torch.tensor(sizes), -1)


class Outline:
    """Between the views and their few smoothest cosines, which are scaled so that both have the same mean square."""

    def __init__(self, sizes: list[int]) -> None:
        self._bins = dict(zip(VIEWS, sizes, strict=True))
        self.sizes = [min(count, self._bins[view]) for view, (count, _) in OUTLINE.items()]

    def of(self, views: Tensor) -> Tensor:
        by_name = dict(
            zip(VIEWS, views.tensor_split(torch.tensor([*self._bins.values()]).cumsum(0)[:-1], -1), strict=True)
        )
        blocks = zip(OUTLINE, self.sizes, strict=True)
        return torch.cat(
            [by_name[v] @ cosine_basis(self._bins[v], n) * math.sqrt(n / self._bins[v]) for v, n in blocks], -1
        )

    def spread(self, outlines: Tensor) -> Tensor:
        blocks, views = dict(zip(OUTLINE, torch.split(outlines, self.sizes, -1), strict=True)), []
        for view, bins in self._bins.items():
            block = blocks["mean" if view in SPECTRA else view]
            views.append(block[..., :bins] @ cosine_basis(bins, block.shape[-1]).T * math.sqrt(bins / block.shape[-1]))
        return torch.cat(views, -1)


class Estimator:
    """Values are shaped (..., channels, bins). A block is one view of one channel, and is clipped to its radius."""

    def __init__(self, sizes: list[int], weights: Sequence[float], units: Units, budget: Budget) -> None:
        self._sizes, self._units, self._budget = torch.tensor(sizes), units, budget
        # Each block gets a part of the unit ball in proportion to its weight, whatever its size.
        self._weights = self._each_bin(torch.tensor(weights) / sum(weights) / self._sizes)

    def locate(self, share: float, values: Tensor, radius: Tensor) -> tuple[Tensor, Tensor]:
        """Move from 0 to the middle of all windows, and fit each block's clipping radius to them."""
        count, middle = sum(self._units.counts), torch.zeros_like(values[0])
        rounds = self._rounds(share, count, middle)
        share, unit = share / rounds / 2, LONGEST_STEP * math.sqrt(radius.numel())
        gain = 1 / (1 + (unit * self._budget.noise(share, count) / USUAL_STEP) ** 2)
        for _ in range(rounds):
            (step,), (noise,) = self._means(share, radius, values - middle, [count])
            middle = middle + self._shrunk(step, noise)
            beyond = (self._block_lengths(values - middle) / radius).log().clamp(-LONGEST_STEP, LONGEST_STEP)
            change = unit * self._budget.means(share, self._units.means(beyond.flatten(1) / unit)).view_as(radius)
            radius = radius * (gain * change).clamp(-LONGEST_STEP, LONGEST_STEP).exp()
        return middle, radius

    def centres(self, share: float, values: Tensor, radius: Tensor) -> Tensor:
        """Of each class, for values whose middle is 0."""
        counts = self._units.counts
        centres, rounds = values.new_zeros(len(counts), *values.shape[1:]), self._rounds(share, min(counts), values[0])
        for _ in range(rounds):
            steps, noise = self._means(share / rounds, TIGHT * radius, values - centres[self._units.labels], counts)
            centres = centres + self._shrunk(steps, noise)
        return centres

    def _rounds(self, share: float, units: int, point: Tensor) -> int:
        """More data pays for more rounds, each of which undoes some of the clipping in the last."""
        signal_to_noise = 1 / (self._budget.noise(share, units) * math.sqrt(point.numel()))
        return min(max(1 + int(math.log2(1 + signal_to_noise)), LEAST_ROUNDS), MOST_ROUNDS)

    def _means(self, share: float, radius: Tensor, values: Tensor, counts: list[int]) -> tuple[Tensor, Tensor]:
        """Each group's mean and the deviation of its noise. Blocks are clipped alone, so a wild one harms no other."""
        unit = self._each_bin(radius) * (len(radius) / self._weights).sqrt()
        clipped = values / self._each_bin((self._block_lengths(values) / radius).clamp(min=1))
        groups = torch.split(self._units.means((clipped / unit).flatten(1)), counts)
        means = self._budget.means(share, *groups).view(-1, *unit.shape)
        return means * unit, torch.stack([self._budget.noise(share, count) * unit for count in counts])

    def _shrunk(self, values: Tensor, noise: Tensor) -> Tensor:
        """James and Stein's estimate for each block."""
        return values * self._each_bin(1 - 1 / self._block_means((values / noise).square()).clamp(min=1))

    def _block_lengths(self, values: Tensor) -> Tensor:
        return self._block_means(values.square()).sqrt()

    def _block_means(self, values: Tensor) -> Tensor:
        return torch.stack([view.mean(-1) for view in values.tensor_split(self._sizes.cumsum(0)[:-1], -1)], -1)

    def _each_bin(self, blocks: Tensor) -> Tensor:
        return blocks.repeat_interleave(self._sizes, -1)
