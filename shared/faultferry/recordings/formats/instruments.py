"""What acquisition systems write: TDMS, LVM, UFF 58 and WAV. Their libraries are the `instruments` extra."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from faultferry.recordings.formats.arrays import unnamed_columns
from faultferry.recordings.formats.parquet import column_of
from faultferry.recordings.formats.text import first_lines, open_text
from faultferry.recordings.limits import MAX_BYTES_READ_WHOLE, check_bytes, check_shape
from faultferry.recordings.notes import listed
from faultferry.recordings.table import Column, Table, by_length_and_rate
from faultferry.recordings.units import seconds_in

UFF_FUNCTION, UFF_TIME_RESPONSE, UFF_TIME_AXIS = 58, 1, 17


def read_wav(path: Path) -> list[Table]:
    import soundfile

    with soundfile.SoundFile(path) as sound:
        check_shape(sound.frames, sound.channels)
        return [Table(unnamed_columns(sound.read(dtype="float32")), sound.samplerate)]


def read_tdms(path: Path) -> list[Table]:
    from nptdms import TdmsFile

    with path.open("rb") as file, TdmsFile.open(file) as tdms:
        if tdms.file_status.incomplete_final_segment:
            warnings = ["The file ends in the middle of a segment, so it was cut short or is still being written."]
        else:
            warnings = []
        groups = {group.name: [channel for channel in group.channels() if len(channel)] for group in tdms.groups()}
        check_shape(sum(len(channel) for channels in groups.values() for channel in channels))
        tables = [t for name, channels in groups.items() for t in by_length_and_rate(map(_tdms_column, channels), name)]
        starts = {name: _tdms_start(channels) for name, channels in groups.items()}
    for table in tables:
        table.warnings += warnings
        table.started = starts[table.group]
    return tables


def _tdms_start(channels: list[Any]) -> str:
    """TDMS keeps times in UTC. A waveform with no time has one in 1904, which is later passed over."""
    starts = (channel.properties.get("wf_start_time") for channel in channels)
    return next((f"{start}Z" for start in starts if start is not None), "")


def _tdms_column(channel: Any) -> tuple[Column, float | None]:
    values, properties = channel[:], channel.properties
    step = properties.get("wf_increment", 0) * (seconds_in(properties.get("wf_xunit_string") or "s") or 0)
    # LabVIEW writes a step of 1 for data that has no timing.
    rate = 1 / step if step > 0 and step != 1 else None
    if values.dtype.kind in "fiu":
        return Column.titled(channel.name, str(properties.get("unit_string", "")), values=values), rate
    if values.dtype.kind == "c":
        raise ValueError(f'"{channel.name}" holds complex numbers. Export the signals over time')
    import polars as pl

    series = pl.Series(channel.name, values)
    return column_of(series.dt.replace_time_zone("UTC") if values.dtype.kind == "M" else series), rate


def read_lvm(path: Path) -> list[Table]:
    import lvm_read

    check_bytes(path.stat().st_size, MAX_BYTES_READ_WHOLE)
    with open_text(path) as file:
        separator = "," if any(line.startswith("Separator,") for line in first_lines(file)) else "\t"
        # lvm_read.read unpickles a file that lies beside this one, whatever options it is given.
        content = lvm_read.read_lines(_tidy_lines(file, separator), separator)
    first, *others = segments = [content[number] for number in range(content["Segments"])]
    if any(segment["Channel names"] != first["Channel names"] for segment in others):
        raise ValueError("its segments have different channels. Save each to a file of its own")
    if set(first.get("X_Dimension", ())) - {"Time", ""}:
        raise ValueError(f"its x axis is {first['X_Dimension'][0]}. Export the signals over time")
    titles = [title for title in first["Channel names"] if title != "Comment"]
    values = np.concatenate([segment["data"][:, : len(titles)] for segment in segments])
    # The header's fields start above the first column that is not X_Value.
    skipped = int(titles[0] == "X_Value")
    units, steps = ([""] * skipped + first.get(field, []) + [""] * len(titles) for field in ("Y_Unit_Label", "Delta_X"))
    rates = {1 / step for step in steps if step and step > 0}
    if len(rates) > 1:
        raise ValueError("its channels have different rates. Save each rate to a file of its own")
    columns = [
        Column.titled(title, "s" if title == "X_Value" else unit, values=column)
        for title, unit, column in zip(titles, units, values.T, strict=False)
    ]
    started = " ".join(str(part) for field in ("Date", "Time") for part in first.get(field, [])[:1])
    return [Table(columns, rates.pop() if rates else None, started=started)]


def _tidy_lines(lines: Iterable[str], separator: str) -> Iterator[str]:
    """lvm_read starts a segment at every blank line, and fails on an empty one."""
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    for is_blank, run in groupby(trimmed, lambda line: line in ("\n", separator + "\n")):
        yield from ["\n"] if is_blank else run


def read_uff(path: Path) -> list[Table]:
    import pyuff

    check_bytes(path.stat().st_size, MAX_BYTES_READ_WHOLE)
    uff = pyuff.UFF(str(path))
    functions = [uff.read_sets(int(n)) for n in np.flatnonzero(uff.get_set_types() == UFF_FUNCTION)]
    signals = [function for function in functions if _is_over_time(function)]
    if not signals:
        held = listed([f"{function['id1']} over {function['abscissa_axis_lab']}" for function in functions])
        raise ValueError(
            f"it holds no evenly sampled signal over time, only: {held or 'no dataset 58'}. "
            "Export the time response, not a spectrum"
        )
    points = [function["rsp_ent_name"] for function in signals]
    columns = []
    for function, point in zip(signals, points, strict=True):
        if point == "NONE" or points.count(point) > 1:
            point = f"{point.removeprefix('NONE')} {function['rsp_node']}:{function['rsp_dir']}"
        step = function["abscissa_inc"] * (seconds_in(function["abscissa_axis_units_lab"]) or 1)
        columns.append((Column.titled(point, function["ordinate_axis_units_lab"], values=function["data"]), 1 / step))
    return [replace(table, started=signals[0]["id3"]) for table in by_length_and_rate(columns)]


def _is_over_time(function: dict[str, Any]) -> bool:
    timed = function["func_type"] == UFF_TIME_RESPONSE or (
        function["func_type"] == 0 and function["abscissa_spec_data_type"] == UFF_TIME_AXIS
    )
    return bool(timed and function["abscissa_spacing"] and np.isrealobj(function["data"]))
