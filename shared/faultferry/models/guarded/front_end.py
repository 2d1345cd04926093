"""The fixed front end of the default network, which runs once for each window."""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.amplitudes import KERNELS, LevelShares
from faultferry.models.guarded.orders import LINES, UNKNOWN
from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.views import SpectralViews


class FrontEnd(nn.Module):
    """Maps (windows, channels, size) to each channel's views, level shares and order lines, end to end."""

    def __init__(self, channels: int, window: int, slow: bool, parts: int) -> None:
        super().__init__()
        self.views = SpectralViews(window)
        self.levels = LevelShares(channels) if slow else None
        self.widths = [sum(self.views.sizes), slow * KERNELS * SETTINGS.thresholds, parts * LINES]

    def forward(self, windows: Tensor) -> Tensor:
        """A window alone is too short to show lines, so they are left unknown."""
        measured = [self.views(windows), *([self.levels(windows)] if self.levels else [])]
        return nn.functional.pad(torch.cat(measured, -1), (0, self.widths[2]), value=UNKNOWN)
