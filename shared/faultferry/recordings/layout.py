"""What a model expects of a recording, and converting a recording to that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.channels import match_channels
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.spans import LEAST_TURNS, Spans
from faultferry.recordings.windows import Windows

RATE_TOLERANCE = 0.01  # a rate that is measured from jittering times is about this exact
MOST_UPSAMPLING = 16


@dataclass(frozen=True)
class Layout:
    channels: tuple[str, ...]
    rate: float
    window: int
    units: Mapping[str, str] = field(default_factory=dict)  # by channel, where known
    parts: tuple[str, ...] = ()  # whose orders the model reads

    def conform(self, recordings: Sequence[Recording]) -> list[Samples]:
        """Each recording's samples in these channels and units and at this rate, at least a window long."""
        return map_all(self._conform, recordings)

    def spans(self, recordings: Sequence[Recording]) -> list[Spans | None]:
        return [Spans.of(recording, self.channels, self.units, self.parts) for recording in recordings]

    def windows(self, recordings: Sequence[Recording], *, at_least: int = 0) -> Windows:
        """Windows that cover the recordings."""
        windows = Windows.covering(self.conform(recordings), self.window, at_least=at_least)
        return windows.with_spans(self.spans(recordings)) if self.parts else windows

    def window_in(self, recording: Recording) -> float:
        """The window's length at the recording's own rate."""
        ratio = recording.rate / self.rate
        return self.window * (ratio if abs(ratio - 1) > RATE_TOLERANCE else 1)

    def without_scraps(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Drop the parts of a split file that are shorter than a window, unless all of its parts are."""
        return [each for each in recordings if not len(each) < self.window_in(each) <= max(each.origin.parts)]

    def _conform(self, recording: Recording) -> Samples:
        samples = match_channels(recording, self.channels, self.units)
        ratio = self.window_in(recording) / self.window
        # Orders need no particular band, so with them a lower rate is accepted.
        if ratio < 1 and not (ratio >= 1 / MOST_UPSAMPLING and self.spans([recording])[0]):
            by_orders = f" With its speed, its orders and {LEAST_TURNS} turns of the shaft, it would be served."
            raise RecordingError(
                f"{recording.name} is sampled at {recording.rate:g} Hz, which cannot hold the band that a "
                f"{self.rate:g} Hz model uses. Check `rate`, record faster, or train a model at the lower rate."
                + (by_orders if self.parts and ratio >= 1 / MOST_UPSAMPLING else "")
            )
        if (length := len(samples) / ratio) <= self.window - 1:
            raise RecordingError(
                f"{recording.name} is shorter than a window: {math.ceil(length)} samples at {self.rate:g} Hz, where "
                f"{self.window} are needed. Record for longer, leave it out, or train with a smaller `window`."
            )
        if ratio == 1:
            return samples
        resampled = _resample(samples, ratio)
        return np.pad(resampled, ((0, max(self.window - len(resampled), 0)), (0, 0)), "reflect")  # lost to rounding


def _resample(samples: Samples, ratio: float) -> Samples:
    """To within 0.1% of the rate. The filter has 20 taps for each of `down`, which is under 2,000 or near the ratio."""
    from scipy.signal import resample_poly  # half a second to import, and seldom needed

    down, up = Fraction(ratio).limit_denominator(math.ceil(1000 / max(ratio, 1))).as_integer_ratio()
    # Filtering around the mean keeps the filter's ripple from turning an offset into a tone.
    taps: Any = _low_pass(max(up, down))
    return np.asarray(resample_poly(samples, up, down, window=taps, padtype="mean"), dtype=np.float32)


@lru_cache(8)
def _low_pass(factor: int) -> Samples:
    """The filter that `resample_poly` would design at each call."""
    from scipy.signal import firwin

    return firwin(20 * factor + 1, 1 / factor, window=("kaiser", 5.0)).astype(np.float32)
