"""Convolutions over the waveform of a slow signal, such as a drive's voltage and current.

Friction and play change how long a drive dwells at each level, and how it steps between them. Spectra miss that.
"""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import TINY, group_means

KERNELS = len(SETTINGS.waveform_kernels)


class LevelShares(nn.Module):
    """Maps (windows, channels, size) to the share of each kernel's output that passes each of its thresholds."""

    thresholds: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("thresholds", torch.zeros(channels, KERNELS, SETTINGS.thresholds))

    def fit(self, windows: Tensor) -> None:
        """The thresholds divide the source's outputs evenly. Each is a mean of many, so it reveals no sample."""
        ordered = _convolved(windows).permute(1, 2, 0, 3).flatten(2).sort().values
        self.thresholds[:] = nn.functional.adaptive_avg_pool1d(ordered.double(), SETTINGS.thresholds)

    def forward(self, windows: Tensor) -> Tensor:
        outputs = _convolved(windows)
        # A few thresholds at a time, which keeps the comparisons in the cache.
        shares = [(outputs[..., None, :] - some[..., None]).sign_().mean(-1) for some in self.thresholds.chunk(4, 2)]
        return torch.cat(shares, -1).flatten(2) / 2


def _convolved(windows: Tensor) -> Tensor:
    """As sums of shifted samples, which for such sparse kernels is far quicker than a product."""
    taps = windows.unfold(-1, len(SETTINGS.waveform_kernels[0]), max(1, windows.shape[-1] // 256)).unbind(-1)
    terms = ([w * tap for w, tap in zip(kernel, taps, strict=True) if w] for kernel in SETTINGS.waveform_kernels)
    return torch.stack([sum(rest, first) for first, *rest in terms], 2)


class LevelProjection(nn.Module):
    """For each kernel, a linear layer from the shares of all channels to the directions that separate classes."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(KERNELS, channels * SETTINGS.thresholds, classes))
        self.bias = nn.Parameter(torch.zeros(KERNELS, classes))

    @torch.no_grad()
    def fit(self, shares: Tensor, labels: Tensor) -> None:
        """Linear discriminants, scaled so that a window lies about 1 from its class's centre."""
        for number, own in enumerate(_by_kernel(shares).double().unbind(1)):
            mean, deviation = own.mean(0), own.std(0) + 0.01
            standard = (own - mean) / deviation
            centres = group_means(standard, labels)
            residuals = standard - centres[labels]
            within = residuals.T @ residuals / len(own) + SETTINGS.shrinkage * torch.eye(len(mean), device=own.device)
            directions = torch.linalg.solve(within, centres.T)
            sizes, axes = torch.linalg.eigh(centres @ directions)
            weight = directions @ axes * (sizes > TINY) / (len(centres) * sizes.clamp(min=TINY)).sqrt()
            self.weight[number] = weight / deviation[:, None]
            self.bias[number] = -(mean / deviation) @ weight

    def forward(self, shares: Tensor) -> Tensor:
        """Shaped (windows, kernels, classes)."""
        return torch.einsum("wks,ksc->wkc", _by_kernel(shares), self.weight) + self.bias


def _by_kernel(shares: Tensor) -> Tensor:
    return torch.unflatten(shares, 2, (KERNELS, -1)).transpose(1, 2).flatten(2)
