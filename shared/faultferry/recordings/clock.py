"""The sampling interval and the gaps, from a column of times or row numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultferry.options import MIN_WINDOW
from faultferry.recordings.limits import MAX_STRETCHES
from faultferry.recordings.windows import Indices

ROWS_SAMPLED = 10_000
BLOCK = 2**16
MIN_TICKS = 1000  # for a clock that ticks less often than samples come to give their rate to 0.1%


@dataclass(frozen=True)
class Clock:
    step: float  # the mean, in the column's unit
    even: bool
    coarse: bool
    starts: Indices  # the first row, and each one after a gap or a restart
    positions: NDArray[np.float64]  # of those rows, in steps from the first


def first_steps(values: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        steps = np.diff(values[:ROWS_SAMPLED].astype(np.float64))
    return steps[np.isfinite(steps)]


def rises(values: NDArray[Any]) -> bool:
    steps = first_steps(values)
    return bool((steps > 0).sum() > 4 * (steps < 0).sum())


def is_ramp(values: NDArray[Any], tolerance: float) -> bool:
    """Whether nearly all steps are the same step up, both at the start and at the end."""
    if len(values) < 8 or not rises(values[:100]):
        return False
    steps = np.concatenate([first_steps(values), first_steps(values[-ROWS_SAMPLED:])])
    usual = np.median(steps)
    return bool(usual > 0 and (np.abs(steps - usual) <= tolerance * usual).mean() >= 0.95)


def jumps(seconds: NDArray[Any]) -> Indices:
    """The first row, and those at which times of day jump, so that the date may have changed too."""
    steps = np.diff(seconds)
    longest = max(1.5, 2 * np.median(usual)) if len(usual := first_steps(seconds)) else np.inf
    return np.append(0, 1 + np.flatnonzero(~((steps >= 0) & (steps <= longest))))[: min(len(seconds), MAX_STRETCHES)]


def read_clock(times: NDArray[Any]) -> Clock:
    """`times` must rise."""
    steps = first_steps(times)
    low, usual, high = np.quantile(steps[steps > 0], [0.02, 0.5, 0.98], method="lower")
    # Jitter and rounding make many steps long, by up to a whole step. A gap is rare, or longer than that.
    longest = 1.5 * min(high, 2 * usual) if len(times) >= MIN_WINDOW else np.inf
    starts, span = [np.zeros(1, np.int64)], 0.0
    for first in range(0, len(times) - 1, BLOCK):
        block = np.diff(times[first : first + BLOCK + 1].astype(np.float64, copy=False))
        breaks = np.flatnonzero(~((block >= 0) & (block <= longest)))
        block[breaks] = 0
        span += block.sum()
        starts.append(first + 1 + breaks)
    rows = np.concatenate(starts)
    step = float(span / (len(times) - len(rows)))
    positions = (times[rows].astype(np.float64) - float(times[0])) / step
    if not (np.diff(positions) >= np.diff(rows) / 2).all():  # after a restart, only rows can be counted
        positions = rows.astype(np.float64)
    coarse = (steps == 0).mean() > 0.1 and span / usual < MIN_TICKS * len(rows)
    return Clock(step, bool(high - low <= usual / 2), bool(coarse), rows, positions)
