"""The file formats: one function each, and a table of them."""

import csv
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOT_SIGNALS = {"", "t", "time", "timestamp", "index"}


@dataclass(frozen=True)
class Table:
    """A file's signals, with their names if it gives any."""

    values: NDArray[Any]
    names: tuple[str, ...] | None = None


def read_npy(path: Path) -> Table:
    try:
        # Mapping checks the header's shape against the file's size before any memory is spent.
        return Table(np.array(np.lib.format.open_memmap(path, mode="r")))
    except (ValueError, EOFError) as error:
        raise ValueError(f"{error}. Save a plain array of numbers with numpy.save") from error


def read_csv(path: Path) -> Table:
    try:
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings(action="error"):
            first = [cell.strip() for cell in next(csv.reader(file), [])]
            has_header = not all(map(_is_number, first))
            if not has_header:
                file.seek(0)
            values = np.loadtxt(file, delimiter=",", quotechar='"', comments=None, ndmin=2)
        if not has_header:
            return Table(values)
        if len(first) != values.shape[1]:
            raise ValueError(f"the header has {len(first)} columns and the rows have {values.shape[1]}")
    except (ValueError, UserWarning, csv.Error) as error:
        raise ValueError(f"{error}. Save it as comma-separated UTF-8: one header row or none, then numbers") from error
    signals = [n for n, name in enumerate(first) if name.casefold() not in NOT_SIGNALS]
    return Table(values[:, signals], tuple(first[n] for n in signals))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


READERS: dict[str, Callable[[Path], Table]] = {".npy": read_npy, ".csv": read_csv}
