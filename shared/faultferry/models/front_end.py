"""The fixed front end of the default network: spectra and levels, computed once a window."""

import torch
from torch import Tensor, nn

ENVELOPE_BINS = 128
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class SpectralViews(nn.Module):
    """Maps (windows, channels, size) to (windows, channels, bins), with the views of a channel end to end."""

    def __init__(self, window: int) -> None:
        super().__init__()
        self.segments = (max(window // 4, 8), max(window // 16, 4))
        self.envelope_bins = min(ENVELOPE_BINS, window // 2)
        self.sizes = {
            "fine": self.segments[0] // 2 + 1,
            "coarse": self.segments[1] // 2 + 1,
            "envelope": self.envelope_bins,
            "levels": 5 + len(QUANTILES),
        }

    def forward(self, windows: Tensor) -> Tensor:
        mean = windows.mean(-1, keepdim=True)
        centred = windows - mean
        deviation = centred.square().mean(-1, keepdim=True).sqrt() + 1e-12
        unit = centred / deviation
        spectra = [_log_welch(unit, segment) + 2 * deviation.log() for segment in self.segments]
        return torch.cat([*spectra, self._log_envelope(unit), _levels(unit, mean, deviation)], -1)

    def _log_envelope(self, unit: Tensor) -> Tensor:
        size = unit.shape[-1]
        quadrature = torch.fft.irfft(torch.fft.rfft(unit) * -1j, size)
        spectrum = torch.fft.rfft(torch.hypot(unit, quadrature))[..., 1 : self.envelope_bins + 1]
        return (_power(spectrum) / size + 1e-6).log()


def _power(spectrum: Tensor) -> Tensor:
    return spectrum.real.square() + spectrum.imag.square()


def _log_welch(unit: Tensor, segment: int) -> Tensor:
    pieces = unit.unfold(-1, segment, segment // 2) * torch.hann_window(segment, device=unit.device)
    return (_power(torch.fft.rfft(pieces)).mean(-2) / segment + 1e-9).log()


def _levels(unit: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    square = unit.square()
    skew = (square * unit).mean(-1, keepdim=True)
    kurtosis = square.square().mean(-1, keepdim=True)
    step = unit.diff().abs().mean(-1, keepdim=True)
    ordered = unit[..., :: max(1, unit.shape[-1] // 128)].sort().values
    quantiles = ordered[..., [round(q * (ordered.shape[-1] - 1)) for q in QUANTILES]] * deviation + mean
    logs = [deviation.log(), (kurtosis + 1e-6).log(), ((step + 1e-6) * deviation).log()]
    return torch.cat([mean, skew, *logs, quantiles], -1)
