"""Spans: segments of a recording that hold enough turns of the shaft to show its parts' orders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.channels import match_channels
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.rotation import SPEED_UNITS

USUAL_TURNS, LEAST_TURNS = 32, 8
LEAST_SAMPLES = 128


@dataclass(frozen=True)
class Spans:
    """A recording's spans, at its own rate, since impacts often ring above the model's band."""

    samples: Samples
    steps: NDArray[np.float32]  # the turns that the shaft makes during each sample
    orders: NDArray[np.float32]  # of the model's parts, with 0 for one that the recording does not give

    @classmethod
    def of(
        cls, recording: Recording, channels: Sequence[str], units: Mapping[str, str], parts: Sequence[str]
    ) -> "Spans | None":
        """None if the recording has no speed, no order of these parts, too few turns or too low a rate."""
        given = {key(part): order for part, order in recording.orders.items()}
        orders = np.array([given.get(key(part), 0) for part in parts], np.float32)
        if recording.speed is None or not orders.any():
            return None
        steps = np.broadcast_to(np.float32(rpm_of(recording) / 60 / recording.rate), len(recording))
        if orders[orders > 0].min() * steps.mean() > 1 / 8:  # an envelope could not hold two harmonics
            return None
        return cls(match_channels(recording, channels, units), steps, orders)._if_enough()

    @cached_property
    def turns(self) -> float:
        return float(self.steps.sum(dtype=np.float64))

    @property
    def count(self) -> int:
        return max(1, min(round(self.turns / USUAL_TURNS), len(self.samples) // LEAST_SAMPLES))

    def rows(self, number: int) -> slice:
        """The samples of one span, cut to a length that is quick to transform."""
        start, length = number * len(self.samples) // self.count, len(self.samples) // self.count
        spare = length.bit_length() - 5
        return slice(start, start + (length >> spare << spare))

    def between(self, start: float, stop: float) -> "Spans | None":
        """A part of the recording, given as shares of its length."""
        rows = slice(round(start * len(self.samples)), round(stop * len(self.samples)))
        return replace(self, samples=self.samples[rows], steps=self.steps[rows])._if_enough()

    def _if_enough(self) -> "Spans | None":
        enough = len(self.samples) >= LEAST_SAMPLES and self.turns >= LEAST_TURNS
        return self if enough else None


def rpm_of(recording: Recording) -> float | NDArray[np.float32]:
    """The nominal speed, or the measured one at each sample, whichever way the shaft turns."""
    if not isinstance(recording.speed, str):
        return recording.speed or 0
    unit = recording.units.get(recording.speed, "rpm").casefold()
    return np.abs(recording.samples[:, recording.channels.index(recording.speed)]) * np.float32(SPEED_UNITS[unit])
