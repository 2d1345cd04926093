"""Impacts at a part's order: the evidence that carries from one machine to another.

Resonances differ between machines, but a part's impacts for each turn of the shaft follow from its geometry alone.
A line is the peak that one harmonic of that order makes in an envelope spectrum.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from faultferry.models.guarded.settings import SETTINGS
from faultferry.models.guarded.view_space import group_means
from faultferry.recordings.spans import LEAST_TURNS, Spans
from faultferry.recordings.windows import Windows

UNKNOWN = -1.0  # in place of the lines of a part whose order is not given, or cannot be resolved
LINES = len(SETTINGS.envelope_bands) * len(SETTINGS.harmonic_weights)


def order_lines(spans: Tensor, steps: Tensor, orders: Tensor) -> Tensor:
    """The height of each harmonic of each part in each band's envelope spectrum, at the likeliest true speed.

    `spans` is shaped (spans, channels, samples), `steps` (spans, samples) in turns a sample, and `orders`
    (spans, parts). The result is shaped (spans, channels, parts * LINES).
    """
    angles = steps.double().cumsum(1)
    turns = angles[:, -1:]
    return _lines(_line_heights(_by_angle(_envelopes(spans), angles / (turns + 1e-9))), turns, orders)


def _lines(heights: Tensor, turns: Tensor, orders: Tensor) -> Tensor:
    weights = torch.tensor(SETTINGS.harmonic_weights)
    guesses = 1 + SETTINGS.speed_error * torch.linspace(-1, 1, SETTINGS.speed_guesses)
    bins = 2 * (turns.float() * orders)[..., None, None] * guesses[:, None] * torch.arange(1, len(weights) + 1)
    # The spectrum ends with a zero, which stands for every harmonic beyond it.
    rows = bins.long().clamp(0, heights.shape[-1] - 1).flatten(1)[:, None, None].expand(*heights.shape[:3], -1)
    lines = heights.gather(3, rows).unflatten(3, bins.shape[1:]).permute(0, 1, 3, 4, 2, 5)
    best = (lines.mean(4) @ weights).argmax(3, keepdim=True)
    lines = lines.flatten(4).gather(3, best[..., None].expand(-1, -1, -1, -1, LINES))[:, :, :, 0]
    known = (orders > 0) & (turns >= 0.9 * LEAST_TURNS)  # a span is a little shorter than its share of the recording
    known = known & (bins[:, :, -1, 1] < heights.shape[-1])  # the rate must hold two harmonics
    return torch.where(known[:, None, :, None], lines, UNKNOWN).flatten(2)


def _envelopes(spans: Tensor) -> Tensor:
    """Shaped (spans, channels, bands, samples / 2). The first band is whitened, so that no tone drowns the impacts."""
    half = spans.shape[-1] // 2
    spectrum = torch.view_as_real(torch.fft.rfft(spans - spans.mean(-1, keepdim=True)))[:, :, None, :half]
    size = _power(spectrum).sqrt() + 1e-20
    place, largest = torch.arange(half, dtype=size.dtype) / half, size.amax(3, keepdim=True)
    # Arithmetic marks the bands several times faster than comparisons do.
    low, high = torch.tensor(SETTINGS.envelope_bands).T[..., None]
    within = (high - place).sign_() + (place - low).floor_()
    gains = within.clamp_(min=0) / torch.cat([size, largest.expand(-1, -1, len(low) - 1, half)], 2)
    bands = torch.complex(spectrum[..., 0].contiguous() * gains, spectrum[..., 1].contiguous() * gains)
    envelopes = _power(torch.view_as_real(torch.fft.ifft(bands))).sqrt_()
    return envelopes - envelopes.mean(-1, keepdim=True)


def _power(pairs: Tensor) -> Tensor:
    squares = pairs.square()
    return squares[..., 0] + squares[..., 1]  # a sum over so short a dimension is far slower


def _by_angle(envelopes: Tensor, angles: Tensor) -> Tensor:
    """Resampled to even steps of the shaft's angle, each the mean of its samples. `angles` run from 0 to 1."""
    size = envelopes.shape[-1]
    places = (angles[:, 0 : 2 * size : 2] * size).long().clamp(0, size - 1)[:, None, None]
    counts = torch.zeros_like(envelopes[:, :1, :1]).scatter_add(3, places, torch.ones_like(envelopes[:, :1, :1]))
    return torch.zeros_like(envelopes).scatter_add(3, places.expand_as(envelopes), envelopes) / counts.clamp(min=1)


def _line_heights(envelopes: Tensor, needed: int | None = None) -> Tensor:
    """The logarithm of the spectrum's height over its running mean, at two bins a line, the higher of neighbours.

    Only the first `needed` bins are right, if that is given.
    """
    size, reach = envelopes.shape[-1], SETTINGS.floor_bins
    taper = (torch.pi * (torch.arange(size) + 0.5) / size).sin()
    spectrum = torch.view_as_real(torch.fft.rfft(torch.cat([envelopes * taper, torch.zeros_like(envelopes)], -1)))
    logs = (_power(spectrum[..., : needed and needed + reach + 2, :]) + 1e-24).log() / 2

    def running_sums(values: Tensor) -> Tensor:
        sums = pad(values, (reach + 1, reach)).cumsum(-1)
        return sums[..., 2 * reach + 1 :] - sums[..., : -2 * reach - 1]

    logs = logs - logs.mean(-1, keepdim=True)
    heights = (logs - running_sums(logs) / running_sums(torch.ones(logs.shape[-1]))).clamp(min=0)
    return pad(heights[..., 1:].maximum(heights[..., :-1]), (0, 1))


def lines_of(windows: Windows, parts: int) -> Tensor:
    """Each window gets the lines of the span that its middle lies in."""
    lines = torch.full((len(windows), windows.signals[0].shape[1], parts * LINES), UNKNOWN)
    edges = np.searchsorted(windows.owners, np.arange(len(windows.spans) + 1))
    for spans, signal, first, last in zip(windows.spans, windows.signals, edges, edges[1:], strict=False):
        if spans and first < last:
            numbers = (windows.starts[first:last] + windows.size // 2) * spans.count // len(signal)
            needed, of_window = np.unique(numbers, return_inverse=True)
            lines[first:last] = torch.cat([_span_lines(spans, number) for number in needed.tolist()])[of_window]
    return lines


def _span_lines(spans: Spans, number: int) -> Tensor:
    """As `order_lines`, without the work that this span's own speed and orders make needless."""
    rows = spans.rows(number)
    steps, envelopes = spans.steps[rows], _envelopes(torch.from_numpy(spans.samples[rows].T.copy())[None])
    turns = float(steps.sum(dtype=np.float64))
    if steps.strides != (0,):  # a nominal speed is one value, repeated, so its samples are evenly spaced in angle
        envelopes = _by_angle(envelopes, torch.tensor(steps)[None].double().cumsum(1) / (turns + 1e-9))
    highest = 2 * turns * float(spans.orders.max()) * len(SETTINGS.harmonic_weights) * (1 + SETTINGS.speed_error)
    heights = _line_heights(envelopes, int(min(highest, len(steps))) + 2)
    return _lines(heights, torch.tensor([[turns]], dtype=torch.double), torch.tensor(spans.orders)[None])


class OrderConvolution(nn.Module):
    """One kernel over bands and harmonics scores every part and channel alike. It starts as a comb."""

    floor: Tensor  # by channel and part: how far the healthy machine's own lines move the limit

    def __init__(self, channels: int, parts: int) -> None:
        super().__init__()
        # As logarithms that are normalised, so that tuning can favour a band or a harmonic but cannot move the limit.
        self.weight = nn.Parameter(torch.tensor(SETTINGS.harmonic_weights).repeat(len(SETTINGS.envelope_bands)).log())
        self.register_buffer("floor", torch.zeros(channels, parts))

    def scores(self, lines: Tensor) -> Tensor:
        """Impact scores, shaped (windows, channels, parts): the mean line height less its limit. Over 0 is impacts."""
        heights = lines.reshape(-1, LINES) @ self.weight.softmax(0)  # a convolution whose stride is its length
        return heights.view(-1, *self.floor.shape) - SETTINGS.line_limit - self.floor

    @torch.no_grad()
    def fit_floor(self, healthy_lines: Tensor, recordings: Tensor | None = None) -> None:
        """Set each limit just above a healthy machine's own lines, which may raise it or lower it.

        `recordings` numbers each window's, so that a rejected false alarm counts however large the baseline is.
        """
        if len(healthy_lines):
            own, margin = self.scores(healthy_lines), SETTINGS.line_margin
            floor = (own.mean(0) + margin).maximum(own.quantile(0.9, dim=0) + margin / 4).clamp(min=-margin)
            if recordings is not None:
                means = group_means(own.flatten(1), recordings.unique(return_inverse=True)[1])
                floor = floor.maximum(means.amax(0).view_as(floor) + margin / 4)
            self.floor += floor * (healthy_lines[:, :, ::LINES] != UNKNOWN).all(0)

    def forward(self, lines: Tensor) -> Tensor:
        """The chance that no part shows impacts, and then that each one shows them most.

        A part that cannot be measured is as likely as none.
        """
        chances = pad(SETTINGS.line_logits * self.scores(lines).amax(1), (1, 0)).softmax(1)
        return torch.where(pad(lines[:, 0, ::LINES] == UNKNOWN, (1, 0)), chances[:, :1], chances)
