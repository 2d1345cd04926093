"""The speeds that an asset's baseline holds, and saying so where a recording has another. Needs no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.notes import listed
from faultferry.recordings.recording import Recording
from faultferry.recordings.spans import rpm_of
from faultferry.recordings.windows import Indices

TOLERANCE = 0.05  # a motor's slip under load stays within this
SLOWEST_RPM = 1
BRIEF = 0.1  # of a recording's windows


def window_speeds(recording: Recording, starts: Indices, size: int, rate: float) -> NDArray[np.float64]:
    """The rpm in the middle half of each window, or 0 if unknown. `starts` and `size` are in samples at `rate`."""
    rpm = rpm_of(recording)
    if not isinstance(rpm, np.ndarray):
        return np.full(len(starts), float(rpm))
    places = (starts[:, None] + size * np.linspace(0.25, 0.75, 17)) * recording.rate / rate
    return np.asarray(np.take(rpm, places.astype(int), mode="clip").mean(1, dtype=np.float64))


def speed_ranges(speeds: NDArray[np.float64]) -> list[tuple[float, float]]:
    """The lowest and highest of each run of speeds that leaves no gap."""
    ordered = np.unique(speeds[speeds >= SLOWEST_RPM].round(1))
    runs = np.split(ordered, 1 + np.flatnonzero(ordered[1:] > ordered[:-1] * (1 + 2 * TOLERANCE)))
    return [(float(run[0]), float(run[-1])) for run in runs if len(run)]


def speed_notes(speeds: NDArray[np.float64], ranges: Sequence[tuple[float, float]]) -> list[str]:
    """`speeds` are those of a recording's running windows, and `ranges` the baseline's."""
    lacking = speeds >= SLOWEST_RPM
    for low, high in ranges:
        lacking &= (speeds < low * (1 - TOLERANCE)) | (speeds > high * (1 + TOLERANCE))
    if not ranges or lacking.sum() <= BRIEF * len(speeds):
        return []
    return [
        f"It ran at {_in_words(speed_ranges(speeds[lacking]))} rpm, and the baseline holds only {_in_words(ranges)} "
        "rpm, so a healthy machine may not be cleared. Add baseline recordings at that speed."
    ]


def _in_words(ranges: Sequence[tuple[float, float]]) -> str:
    return listed([" to ".join(dict.fromkeys(f"{speed:,.0f}" for speed in each)) for each in ranges])
