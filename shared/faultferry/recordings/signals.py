"""From a file's table to its signals, with their rate and gaps."""

import math
import re
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from faultferry.errors import RecordingError
from faultferry.recordings.choosing import Choice, choose_columns
from faultferry.recordings.clock import Clock, first_steps, read_clock, rises
from faultferry.recordings.formats.heading import TIME_OF_DAY
from faultferry.recordings.layout import RATE_TOLERANCE
from faultferry.recordings.limits import MAX_STRETCHES
from faultferry.recordings.names import key, tidy, time_unit_in
from faultferry.recordings.notes import listed
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.overloads import hold_overloads
from faultferry.recordings.recording import MAX_CHANNELS, Samples
from faultferry.recordings.roles import COUNTER, TIME
from faultferry.recordings.rotation import channel_called
from faultferry.recordings.table import Column, Table
from faultferry.recordings.times import parse_time, unix_stamp
from faultferry.recordings.units import seconds_in
from faultferry.recordings.windows import Indices

DAY = 86_400
SPREADSHEET_DAYS = (36_526, 73_051)  # the years 2000 to 2099, as a spreadsheet counts them
UNBROKEN = Clock(1, True, False, np.zeros(1, np.int64), np.zeros(1))


@dataclass(frozen=True)
class Signals:
    samples: Samples  # may hold NaN
    channels: list[str]
    units: dict[str, str]
    rate: float
    clock: Clock
    labels: dict[int, str | None]  # by the row that each starts at
    stamps: dict[int, str]  # the dates and times that the file gives, by row
    left_out: dict[str, str]
    warnings: list[str]
    overloads: dict[str, Indices]  # the rows, by channel


def signals_of(table: Table, options: ReadOptions, file_name: str) -> Signals:
    """Empties the table as it goes, so that the samples are never in memory twice."""
    choice = choose_columns(table.columns, options, file_name)
    _check(choice, file_name)
    channels, warnings = [str(column.name) for column in choice.signals], list(table.warnings)
    clock, timed_rate = _timing(choice, options.rate, file_name)
    stated = table.rate if table.rate and 0 < table.rate < math.inf else None
    own_rate = timed_rate if timed_rate and (clock.even or not stated) else stated
    rate = float(f"{own_rate:.6g}") if own_rate else options.rate
    if rate is None:
        raise RecordingError(
            f"{file_name} needs a sampling rate: it holds {listed(channels)}, but no rate and no time in a known unit. "
            "Give it with `rate`."
        )
    if options.rate and abs(options.rate / rate - 1) > RATE_TOLERANCE:
        warnings.append(f"The file's own rate of {rate:g} Hz is used, not the {options.rate:g} Hz that was given.")
    if not clock.even:
        warnings.append(f"Its times are unevenly spaced or rounded, and are taken as even at {rate:g} Hz.")
    labels = _label_runs(choice.label) if choice.label else {}
    stamps = _stamps(choice, clock) or {0: table.started}
    if re.match(r"\d\d?[-/]\d\d?[-/]\d", stamps.get(0, "")):
        warnings.append("Its dates may have the day or the month first, and are not used. Write them as 2026-03-01.")
    samples = _take_samples(choice)
    if overloads := {channels[column]: rows for column, rows in hold_overloads(samples)}:
        warnings.append(f"Overloaded: {listed(list(overloads))}. Brief overloads are set to the channel's extreme.")
    speed = channel_called(options.speed, channels) if isinstance(options.speed, str) else None
    by_name = zip(channels, samples.T, strict=True)
    if constant := [name for name, values in by_name if name != speed and never_changes(values)]:
        warnings.append(f"Never changing: {listed(constant)}. Training learns from no channel that is always constant.")
    units = {str(column.name): column.unit for column in choice.signals if column.unit}
    left_out = {str(column.name): reason for column, reason in choice.left_out.items()}
    return Signals(samples, channels, units, rate, clock, labels, stamps, left_out, warnings, overloads)


def never_changes(values: Samples) -> bool:
    return bool((values[:1000] == values[0]).all() and (values == values[0]).all())


def _check(choice: Choice, file_name: str) -> None:
    if len(choice.signals) > MAX_CHANNELS:
        raise RecordingError(
            f"{file_name} has {len(choice.signals)} channels, over the limit of {MAX_CHANNELS}. "
            "Pick some with `channels`, or save a row for each sample and a column for each channel."
        )
    times = [column for column, role in choice.left_out.items() if role == TIME]
    for column in [*choice.signals, *times, *filter(None, [choice.label])]:
        if column.flaw:
            raise RecordingError(
                f'{file_name} cannot be read: {column.flaw} for "{column.name}". Write it as a plain number, with '
                "the same decimal mark as the others and no thousands separator, or empty the cell."
            )


def _timing(choice: Choice, given: float | None, file_name: str) -> tuple[Clock, float | None]:
    """The clock that gives a rate, or else any that shows the gaps."""
    clocks = []
    for wanted in (TIME, COUNTER):
        for column in (column for column, role in choice.left_out.items() if role == wanted):
            if rises(column.values):
                clock = read_clock(column.values)
                if wanted == TIME and not clock.coarse and (seconds := _seconds_in(column, clock, given)):
                    return clock, 1 / (clock.step * seconds)
                # A counter that wraps around, as many do at 256, marks no gap.
                if wanted == TIME or (clock.positions != clock.starts).any():
                    clocks.append(clock)
            elif first_steps(column.values).any():
                raise RecordingError(f'In {file_name}, "{column.name}" does not rise. Sort the rows, oldest first.')
    return replace((clocks or [UNBROKEN])[0], even=True), None


def _seconds_in(column: Column, clock: Clock, given: float | None) -> float | None:
    """With no unit, fractions are seconds unless the given rate shows otherwise. Whole steps may be anything."""
    if unit := column.unit or time_unit_in(str(column.name)):
        return seconds_in(unit)
    if SPREADSHEET_DAYS[0] <= column.values[0] <= SPREADSHEET_DAYS[1] and clock.step * DAY <= 10:
        return None  # days, or else seconds since midnight at a high rate
    in_milliseconds = given and abs(given * clock.step / 1000 - 1) <= RATE_TOLERANCE
    return None if in_milliseconds or clock.step > 0.99 else 1


def _stamps(choice: Choice, clock: Clock) -> dict[int, str]:
    """From a column of dates with times, a column of each, or one of Unix times."""
    texts = (column.text for column in choice.left_out if column.text is not None and len(column.text))
    dates = next((text for text in texts if parse_time(str(text[0]))), None)
    for column in (column for column, role in choice.left_out.items() if role == TIME):
        if not column.stamped:
            unit = seconds_in(column.unit or time_unit_in(str(column.name)))
            if unix_stamp(float(column.values[0]), unit):
                rows = clock.starts[:MAX_STRETCHES].tolist()
                return {row: unix_stamp(float(column.values[row]), unit) for row in rows}
        elif not re.match(TIME_OF_DAY, column.stamps.get(0, "")):
            return column.stamps
        elif dates is not None:
            return {row: f"{dates[row]} {stamp}" for row, stamp in column.stamps.items()}
    return {}


def _label_runs(column: Column) -> dict[int, str | None]:
    import polars as pl

    cells = pl.Series(column.values, nan_to_null=True) if column.text is None else column.text
    runs = cells.rle().struct.unnest()
    labels = (
        None
        if cell is None
        else tidy(f"{cell:.7g}" if isinstance(cell, float) else str(cell)).removesuffix(".0") or None
        for cell in runs["value"]
    )
    starts: dict[int, str | None] = {}
    previous = None
    for row, label in zip(accumulate(runs["len"], initial=0), labels, strict=False):
        if not row or key(label or "") != key(previous or ""):
            starts[row] = previous = label
    return starts


def _take_samples(choice: Choice) -> Samples:
    for column in choice.left_out:
        column.values = np.empty(0)
    # Column by column, since memory is spent only on the pages that have been written.
    samples = np.empty((len(choice.signals[0].values), len(choice.signals)), np.float32, order="F")
    with np.errstate(over="ignore"):
        for values, column in zip(samples.T, choice.signals, strict=True):
            values[:], column.values = column.values, np.empty(0)
    return samples
