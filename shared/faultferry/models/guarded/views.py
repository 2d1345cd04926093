"""Several fixed views of a window: its spectra, its shape and its levels."""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.settings import SETTINGS

VIEWS = dict(SETTINGS.view_votes)


class SpectralViews(nn.Module):
    """Maps (windows, channels, size) to (windows, channels, bins), with the views of a channel end to end."""

    def __init__(self, window: int) -> None:
        super().__init__()
        self.fine = SETTINGS.segment(window)
        self.coarse = max(self.fine // 4, 4)
        fine_bins, coarse_bins = self.fine // 2 + 1, self.coarse // 2 + 1
        self.sizes = [fine_bins, fine_bins, coarse_bins, coarse_bins, 4, 1 + len(SETTINGS.level_quantiles)]

    def forward(self, windows: Tensor) -> Tensor:
        # Rounding can put the mean of a steady channel beside its value, and that error would be scaled up as signal.
        mean = windows.mean(-1, keepdim=True).clamp(windows.amin(-1, keepdim=True), windows.amax(-1, keepdim=True))
        centred = windows - mean
        deviation = centred.square().mean(-1, keepdim=True).sqrt() + 1e-12
        unit, gain = centred / deviation, 2 * deviation.log()
        fine, coarse = _spectrogram(unit, self.fine), _spectrogram(unit, self.coarse)
        log_coarse = coarse.log()
        views = {
            "mean": fine.mean(-2).log() + gain,
            "typical": fine.log().mean(-2) + gain,  # a mean of logs, which one knock hardly moves
            "coarse": coarse.mean(-2).log() + gain,
            "variation": (log_coarse - log_coarse.mean(-2, keepdim=True)).square().mean(-2).sqrt(),
            "shape": _shape(unit, deviation),
            "level": torch.cat([mean, _quantiles(windows)], -1),
        }
        return torch.cat([views[name] for name in VIEWS], -1)


def _spectrogram(unit: Tensor, segment: int) -> Tensor:
    pieces = unit.unfold(-1, segment, segment // 2) * torch.hann_window(segment, device=unit.device)
    squares = torch.view_as_real(torch.fft.rfft(pieces)).square()
    return (squares[..., 0] + squares[..., 1]) / segment + 1e-9


def _shape(unit: Tensor, deviation: Tensor) -> Tensor:
    square = unit.square()
    skew = (square * unit).mean(-1, keepdim=True)
    kurtosis = square.square().mean(-1, keepdim=True) + 1e-6
    step = (unit.diff().abs().mean(-1, keepdim=True) + 1e-6) * deviation
    return torch.cat([skew, deviation.log(), kurtosis.log(), step.log()], -1)


def _quantiles(windows: Tensor) -> Tensor:
    ordered = windows[..., :: max(1, windows.shape[-1] // 128)].sort().values  # sorting every sample is slow
    return ordered[..., [round(share * (ordered.shape[-1] - 1)) for share in SETTINGS.level_quantiles]]
