"""Windows over signals, kept as positions and copied out a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.recording import Samples
from faultferry.recordings.spans import Spans

BATCH_SAMPLES = 2**18  # small enough for a batch's spectra to stay in the processor's cache

Indices = NDArray[np.int64]


def is_slow(rate: float) -> bool:
    """Whether signals at this rate are a drive's own quantities, as a controller logs them, and not vibration."""
    return rate < 1000


def usual_window(rate: float) -> int:
    """The default window in samples: seconds of a slow signal, or many shaft turns of a fast one."""
    return 256 if is_slow(rate) else 2048


@dataclass(frozen=True)
class Windows:
    """Window `i` starts at sample `starts[i]` of `signals[owners[i]]`. They are in order of signal, then time."""

    signals: Sequence[Samples]
    size: int
    owners: Indices
    starts: Indices
    spans: Sequence[Spans | None] = ()  # of each signal, if any has a speed and orders

    @classmethod
    def spread(cls, signals: Sequence[Samples], size: int, counts: Sequence[int]) -> "Windows":
        """`counts[i]` windows spaced evenly from the first sample of `signals[i]` to its last."""
        starts = [
            np.arange(count) * (len(signal) - size) // max(count - 1, 1)
            for signal, count in zip(signals, counts, strict=True)
        ]
        return cls(signals, size, np.repeat(np.arange(len(signals)), counts), np.concatenate(starts))

    @classmethod
    def covering(cls, signals: Sequence[Samples], size: int, *, at_least: int = 0) -> "Windows":
        """The fewest windows that leave no sample out, or more that overlap if that makes under `at_least`."""
        counts = [math.ceil(len(signal) / size) for signal in signals]
        density = max(1, at_least / sum(counts))
        distinct = [len(signal) - size + 1 for signal in signals]
        return cls.spread(
            signals, size, [min(round(n * density), most) for n, most in zip(counts, distinct, strict=True)]
        )

    def with_spans(self, spans: Sequence[Spans | None]) -> "Windows":
        return replace(self, spans=spans)

    def __len__(self) -> int:
        return len(self.starts)

    def evenly(self, most: int) -> Indices:
        """The rows of at most this many of the windows, evenly spaced."""
        return np.arange(min(most, len(self))) * len(self) // min(most, len(self))

    def only(self, rows: Indices | NDArray[np.bool_]) -> "Windows":
        return replace(self, owners=self.owners[rows], starts=self.starts[rows])

    def batches(self) -> Iterator[Samples]:
        """Arrays shaped (windows, channels, size)."""
        channels = self.signals[0].shape[1]
        step = max(1, BATCH_SAMPLES // (self.size * channels))
        for first in range(0, len(self), step):
            owners, starts = self.owners[first : first + step].tolist(), self.starts[first : first + step].tolist()
            batch = np.empty((len(starts), channels, self.size), np.float32)
            for row, owner, start in zip(batch, owners, starts, strict=True):
                row[:] = self.signals[owner][start : start + self.size].T
            yield batch
