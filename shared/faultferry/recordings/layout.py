"""What a model expects of a recording, and bringing a recording to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.channels import match_channels
from faultferry.recordings.recording import Recording, Samples

RATE_TOLERANCE = 0.01  # a rate that is measured from jittering times is about this exact


@dataclass(frozen=True)
class Layout:
    channels: tuple[str, ...]
    rate: float
    window: int
    units: Mapping[str, str] = field(default_factory=dict)  # by channel, where known

    def conform(self, recordings: Sequence[Recording]) -> list[Samples]:
        """Each recording's samples in these channels and units and at this rate, at least a window long."""
        return map_all(self._conform, recordings)

    def _conform(self, recording: Recording) -> Samples:
        samples = self._resample(match_channels(recording, self.channels, self.units), recording)
        if len(samples) < self.window:
            raise RecordingError(
                f"{recording.name} is shorter than a window: {len(samples)} samples at {self.rate:g} Hz, where "
                f"{self.window} are needed. Record for longer, leave it out, or train with a smaller --window."
            )
        return samples

    def _resample(self, samples: Samples, recording: Recording) -> Samples:
        ratio = recording.rate / self.rate
        if abs(ratio - 1) <= RATE_TOLERANCE:
            return samples
        if ratio < 1:
            raise RecordingError(
                f"{recording.name} is sampled at {recording.rate:g} Hz, which cannot hold the band that a "
                f"{self.rate:g} Hz model uses. Check --rate, record faster, or train a model at the lower rate."
            )
        if len(samples) < ratio:
            return samples[:0]
        from scipy.signal import resample_poly  # half a second to import, and seldom needed

        down, up = Fraction(ratio).limit_denominator(1000).as_integer_ratio()
        # Filtering around the mean keeps the filter's ripple from turning an offset into a tone.
        return np.asarray(resample_poly(samples, up, down, padtype="mean"), dtype=np.float32)
