"""Telling a table's signals from its other columns. A model that learned from a run number would look perfect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings import names
from faultferry.recordings.clock import ROWS_SAMPLED, is_ramp, rises
from faultferry.recordings.table import Column
from faultferry.recordings.units import known, seconds_in

TIME, COUNTER, TEXT, LABEL = "time", "a counter", "text", "the label"
EMPTY, SPARSE, BOOKKEEPING, NAMELESS = "empty", "mostly empty", "bookkeeping", "no name"


def other_roles(columns: list[Column]) -> dict[Column, str]:
    """What each column is, of those that are not signals."""
    filled = {column: _filled(column.values) for column in columns}
    roles = {column: role for column in columns if (role := _certain_role(column, filled[column]))}
    rest = [column for column in columns if column not in roles]
    fullest = max((filled[column] for column in rest), default=0)
    likely = {c: role for c in rest if (role := _likely_role(c, c is columns[0], filled[c] / max(fullest, 1)))}
    # A file's only numbers are its signal, whatever they look like.
    return roles if len(rest) == 1 else roles | likely


def _filled(values: NDArray[Any]) -> int:
    return len(values) - int(np.count_nonzero(np.isnan(values)))


def _certain_role(column: Column, filled: int) -> str | None:
    if column.text is not None:
        return TEXT
    if not filled and not column.flaw:
        return EMPTY
    name = column.name or ""
    if column.stamped or (names.is_time(name) and names.key(name) not in ("t", "ts")):  # T may be a temperature
        return TIME
    is_other_quantity = known(column.unit) and not seconds_in(column.unit)
    if (seconds_in(column.unit) or names.mentions_time(name)) and not is_other_quantity and rises(column.values):
        return TIME
    return None


def _likely_role(column: Column, is_first: bool, share_filled: float) -> str | None:
    if share_filled < 0.5 and not column.flaw:
        return SPARSE
    if known(column.unit):
        return None
    # A first column with no name is where a time is written, which may jitter or be rounded.
    if is_ramp(column.values, 0.5 if is_first and not column.name else 0.001):
        return COUNTER
    if column.name == "":
        return NAMELESS
    start = column.values[:ROWS_SAMPLED]
    if column.name and names.is_bookkeeping(column.name) and np.array_equal(start, start.round(), equal_nan=True):
        return BOOKKEEPING
    return None
