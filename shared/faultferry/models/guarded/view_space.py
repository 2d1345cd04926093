"""The space in which the default network compares windows, where what varies within a class counts for little."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from faultferry.models.guarded.damping import undamped
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.views import VIEWS

TINY = 1e-6
MOST_FOR_A_PRODUCT = 1000  # groups. Only a product is repeatable on a GPU, but its memory is groups times points.


def group_means(points: Tensor, groups: Tensor, count: int = -1) -> Tensor:
    """One row for each group. That of an empty group is zero."""
    if (count := int(groups.max()) + 1 if count < 0 else count) > MOST_FOR_A_PRODUCT:
        sums = points.new_zeros(count, points.shape[1]).index_add_(0, groups, points)
        return sums / groups.bincount(minlength=count)[:, None].clamp(min=1)
    members = one_hot(groups, count).T.to(points.dtype)
    return members @ points / members.sum(1, keepdim=True).clamp(min=1)


def cosine_basis(size: int, count: int) -> Tensor:
    """The smoothest `count` cosines over `size` bins, as orthonormal columns."""
    angles = torch.pi * (torch.arange(size)[:, None] + 0.5) / size * torch.arange(min(count, size))
    return nn.functional.normalize(angles.cos(), dim=0)


def nuisance_directions(
    residuals: Tensor, variance: float, smoothed: Tensor | None = None, contrast: float = 0
) -> Tensor:
    """Columns `N` for which `x - x N N'` damps the directions in which the residuals vary most, against `variance`.

    They are taken from `smoothed` if it is given, and kept only if they vary `contrast` times as much as the rest.
    """
    # With as many directions as windows, the published directions would reveal the windows themselves.
    distinct = len(residuals.sum(1).unique())
    rank = min(SETTINGS.nuisance_directions, residuals.shape[1], distinct // SETTINGS.windows_a_direction)
    if rank == 0:
        return residuals.new_zeros(residuals.shape[1], SETTINGS.nuisance_directions)
    scaled = (residuals if smoothed is None else smoothed) / (len(residuals) * variance) ** 0.5
    _, sizes, directions = torch.svd_lowrank(scaled, rank)
    shares = sizes.square()
    remaining = (scaled.square().sum() - shares.sum()) / max(residuals.shape[1] - rank, 1)
    damping = 1 - (SETTINGS.nuisance_left / (SETTINGS.nuisance_left + shares)).sqrt()
    kept = torch.where(shares >= contrast * remaining, directions * damping.sqrt(), 0)
    return nn.functional.pad(kept, (0, SETTINGS.nuisance_directions - rank))


class ViewSpace(nn.Module):
    """Maps the front end's output to points, in which each view has its own run of columns."""

    mean: Tensor
    scale: Tensor
    nuisance: Tensor
    votes: Tensor
    view_of: Tensor  # by column and view: 1 if the column is in it

    def __init__(self, channels: int, sizes: list[int]) -> None:
        super().__init__()
        self.channels, self.sizes, self.widths = channels, sizes, [channels * size for size in sizes]
        self.register_buffer("mean", torch.zeros(channels, sum(sizes)))
        self.register_buffer("scale", torch.ones(channels, sum(sizes)))
        self.register_buffer("nuisance", torch.zeros(sum(self.widths), SETTINGS.nuisance_directions))
        self.register_buffer("votes", torch.tensor([*VIEWS.values()]) / sum(VIEWS.values()), persistent=False)
        view_of = torch.eye(len(sizes)).repeat_interleave(torch.tensor(self.widths), 0)
        self.register_buffer("view_of", view_of, persistent=False)

    def fit(self, inputs: Tensor, labels: Tensor, channel_weights: Tensor, contrast: float) -> None:
        self.mean = inputs.mean(0)
        deviation = inputs.std(0) + 1e-3 * self.mean.abs() + 1e-12
        standard = (inputs - self.mean) / deviation
        between = group_means(standard.flatten(1), labels).var(0, correction=0).view_as(deviation)
        scales = []
        for explained, total in zip(between.split(self.sizes, 1), standard.var(0).split(self.sizes, 1), strict=True):
            # A channel counts for as much as the classes explain of it, and each view's variance is 1.
            relevance = channel_weights[:, None] * (explained.mean(1, keepdim=True) + SETTINGS.least_relevance)
            scales.append((relevance / (relevance * total).sum().clamp(min=1e-3)).sqrt().expand_as(total))
        self.scale = torch.cat(scales, 1) / deviation
        scaled = self._scaled(inputs)
        residuals = self.views(scaled - group_means(scaled, labels)[labels])
        # Load and speed change a spectrum smoothly. The finer detail is the noise of these very windows.
        self.nuisance = torch.cat([nuisance_directions(view, 1, self._smoothed(view), contrast) for view in residuals])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.damp(self._scaled(inputs), self.nuisance)

    def restored(self, points: Tensor) -> Tensor:
        """The front end's output that gives these points."""
        views = map(undamped, self.views(points), self.nuisance.split(self.widths))
        return self.mean + torch.cat([view.unflatten(1, (self.channels, -1)) for view in views], 2) / self.scale

    def damp(self, points: Tensor, nuisance: Tensor) -> Tensor:
        pairs = zip(self.views(points), nuisance.split_with_sizes(self.widths), strict=True)
        return torch.cat([torch.addmm(view, view @ each, each.T, alpha=-1) for view, each in pairs], 1)

    def views(self, points: Tensor) -> list[Tensor]:
        return list(points.split_with_sizes(self.widths, -1))

    def squared_norms(self, differences: Tensor) -> Tensor:
        """Squared length in each view, as the last dimension."""
        return differences.square() @ self.view_of

    def channel_squared_norms(self, differences: Tensor) -> Tensor:
        """Squared length in each view and channel, as the last two dimensions."""
        if self.channels == 1:
            return self.squared_norms(differences)[..., None]
        views = self.views(differences.square())
        return torch.stack([view.unflatten(-1, (self.channels, -1)).sum(-1) for view in views], -2)

    def log_distance(self, differences: Tensor, spreads: Tensor) -> Tensor:
        """For each channel, log(1 + squared length / spread), pooled over the views."""
        return self.pooled((1 + self.channel_squared_norms(differences) / spreads).mT)

    def distances(self, points: Tensor, centres: Tensor) -> Tensor:
        """Squared, and shaped (points, centres, views)."""
        products = torch.stack([a @ b.T for a, b in zip(self.views(points), self.views(centres), strict=True)], -1)
        return (self.squared_norms(points)[:, None] - 2 * products + self.squared_norms(centres)).clamp(min=0)

    def pooled(self, sizes: Tensor) -> Tensor:
        """The weighted mean of the views' logarithms, so a view that is far from every class has little effect."""
        return (sizes + TINY).log() @ self.votes

    def _smoothed(self, view: Tensor) -> Tensor:
        by_channel = torch.unflatten(view, 1, (self.channels, -1))
        basis = cosine_basis(by_channel.shape[2], SETTINGS.nuisance_cosines).to(view.device)
        return (by_channel @ basis @ basis.T).flatten(1)

    def _scaled(self, inputs: Tensor) -> Tensor:
        scaled = ((inputs - self.mean) * self.scale).clamp(-1e4, 1e4)
        return torch.cat([view.flatten(1) for view in scaled.split_with_sizes(self.sizes, -1)], 1)
