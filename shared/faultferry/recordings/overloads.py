"""Samples beyond an instrument's range, which it writes as infinity or as a huge number, such as 9.9e37."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultferry.options import MIN_WINDOW

MAX_MAGNITUDE = 1e12  # beyond this a window's power overflows float32


class Overloads(NamedTuple):
    samples: int
    extent: int  # from the first to the last

    @classmethod
    def at(cls, rows: NDArray[np.int64]) -> "Overloads":
        return cls(len(rows), int(rows[-1] - rows[0]) + 1)


def is_in_range(values: NDArray[np.floating]) -> bool:
    """False if any value is an overload or NaN."""
    return -MAX_MAGNITUDE <= float(values.min()) <= float(values.max()) <= MAX_MAGNITUDE


def hold_overloads(samples: NDArray[np.floating]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Gives each overloaded column with its rows, and sets brief overloads to that column's highest or lowest value.

    They are a fault's own peaks, so to cut them out would cut out the fault.
    """
    for column, values in enumerate(samples.T):
        if is_in_range(values) or not len(rows := np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)):
            continue
        valid = np.abs(values) <= MAX_MAGNITUDE
        runs = valid.cumsum()  # the same along a run of values that are not valid
        brief = rows[
            (np.bincount(runs[~valid])[runs[rows]] < MIN_WINDOW) & ~np.isin(runs[rows], runs[np.isnan(values)])
        ]
        if valid.any():
            values[brief] = values[brief].clip(values[valid].min(), values[valid].max())
        yield column, rows
