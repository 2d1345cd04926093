"""NumPy and MATLAB files: arrays, with or without names."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from faultferry.options import MIN_WINDOW
from faultferry.recordings.formats.child import call_in_child
from faultferry.recordings.formats.parquet import column_of
from faultferry.recordings.limits import MAX_VALUES, check_archive, check_shape
from faultferry.recordings.names import RATE_NAME
from faultferry.recordings.notes import listed
from faultferry.recordings.recording import MAX_CHANNELS
from faultferry.recordings.table import Column, Table, by_length_and_rate

MAX_CHANNELS_AS_ROWS = 16  # more rows than this are likelier to be snapshots of one channel


def read_npy(path: Path) -> list[Table]:
    try:
        # Mapping checks the header's shape against the file's size before any memory is spent.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{error}. Save a plain array of numbers with numpy.save") from error
    check_shape(array.size)
    if array.dtype.names:
        return _tables({name: array[name] for name in array.dtype.names})
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise ValueError(f"it holds {_described(array)}. Save real numbers, shaped (samples, channels)")
    return [Table(unnamed_columns(array))]


def read_npz(path: Path) -> list[Table]:
    with ZipFile(path) as archive:
        check_archive(archive, 8 * MAX_VALUES)
    with np.load(path, allow_pickle=False) as variables:
        return _tables(dict(variables))


def read_mat(path: Path) -> list[Table]:
    """In a child process, since damaged bytes can crash SciPy's reader."""
    try:
        return call_in_child(_read_mat_here, path)
    except ChildProcessError:
        raise ValueError("it crashed the MATLAB reader") from None


def _read_mat_here(path: Path) -> list[Table]:
    import pymatreader

    with warnings.catch_warnings(action="ignore"):  # about objects, which are no signals anyway
        check_shape(sum(math.prod(shape) for _, shape, _ in pymatreader.whosmat(path)))
        content = pymatreader.read_mat(path)
    variables = dict(_flattened(content))
    if "__header__" not in content:  # version 7.3, whose variables come in another order each time
        variables = {name: variables[name] for name in sorted(variables, key=lambda name: ("." in name, name))}
    return _tables(variables)


def unnamed_columns(array: NDArray[Any]) -> list[Column]:
    matrix = array[:, None] if array.ndim == 1 else array
    if len(matrix) <= MAX_CHANNELS_AS_ROWS and matrix.shape[1] > MAX_CHANNELS:
        matrix = matrix.T
    check_shape(*matrix.shape)
    return [Column(None, values) for values in matrix.T]


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if name.startswith(("__", "#")):
            continue
        if isinstance(value, list) and any(isinstance(item, np.ndarray | dict) for item in value):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _tables(variables: Mapping[str, Any]) -> list[Table]:
    arrays = {name: value.squeeze() for name, value in variables.items() if isinstance(value, np.ndarray)}
    long = {name: array for name, array in arrays.items() if array.ndim and max(array.shape) >= MIN_WINDOW}
    signals = {name: array for name, array in long.items() if array.dtype.kind in "fiu" and array.ndim <= 2}
    if not signals:
        held = listed([f"{name} ({_described(value)})" for name, value in variables.items()]) or "nothing"
        raise ValueError(f"it holds no signal, only: {held}. Save vectors of at least {MIN_WINDOW} real numbers")
    check_shape(sum(array.size for array in signals.values()))
    columns = []
    for name, array in long.items():
        if name in signals and array.ndim == 1:
            columns.append(Column.titled(name, values=array))
        elif name in signals:
            parts = unnamed_columns(array)
            alone = sum(other.ndim == 2 for other in signals.values()) == 1
            columns += parts if alone else [Column(f"{name}.{n}", part.values) for n, part in enumerate(parts, 1)]
        elif array.ndim == 1 and array.dtype.kind in "UMmb":
            import polars as pl

            columns.append(column_of(pl.Series(name, array)))
    rate = _rate_among(variables)
    tables = by_length_and_rate((column, rate) for column in columns)
    if unread := [name for name, array in long.items() if array.ndim > 2 or array.dtype.kind == "c"]:
        for table in tables:
            table.warnings.append(f"Left out what is not a vector or matrix of real numbers: {listed(unread)}.")
    return tables


def _rate_among(variables: Mapping[str, Any]) -> float | None:
    named = [value for name, value in variables.items() if re.fullmatch(rf"(.*\.)?({RATE_NAME})(_?hz)?", name, re.I)]
    scalars = [np.asarray(value) for value in named if np.isscalar(value) or isinstance(value, np.ndarray)]
    rates = {float(value.item()) for value in scalars if value.size == 1 and value.dtype.kind in "fiu"}
    return rates.pop() if len(rates) == 1 else None


def _described(value: Any) -> str:
    return f"{value.dtype.name} {list(value.shape)}" if isinstance(value, np.ndarray) else type(value).__name__
