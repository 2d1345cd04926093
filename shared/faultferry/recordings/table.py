"""What every format is read into: columns of one length, before their roles are known."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.units import split_title, stated

if TYPE_CHECKING:
    from polars import Series


@dataclass(eq=False)
class Column:
    name: str | None  # None if the file names no columns
    values: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    unit: str | None = None
    text: "Series | None" = None  # in place of values
    stamped: bool = False  # the values are seconds, from dates or times of day
    stamps: dict[int, str] = field(default_factory=dict)  # as written, by row: the first, and those after a jump
    flaw: str | None = None  # a cell that could not be read, which matters only if the column is used

    @classmethod
    def titled(cls, title: str | None, unit: str = "", **contents: Any) -> "Column":
        name, unit_in_title = (None, None) if title is None else split_title(title)
        return cls(name, unit=stated(unit) or unit_in_title, **contents)


@dataclass
class Table:
    columns: list[Column]
    rate: float | None = None
    group: str = ""  # the sheet or group, in formats that can hold several tables
    warnings: list[str] = field(default_factory=list)
    started: str = ""  # the date and time that a header gives


def by_length_and_rate(columns: Iterable[tuple[Column, float | None]], group: str = "") -> list[Table]:
    """Gather the channels that were sampled together."""
    tables: dict[tuple[int, float | None], Table] = {}
    for column, rate in columns:
        length = len(column.values if column.text is None else column.text)
        tables.setdefault((length, rate), Table([], rate, group)).columns.append(column)
    return list(tables.values())
