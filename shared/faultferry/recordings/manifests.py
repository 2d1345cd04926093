"""Manifests: tables that list recordings, with a label for each and perhaps a domain, span, rate, channels and time."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from faultferry.recordings.formats import READERS
from faultferry.recordings.formats.text import first_lines, open_text, read_text
from faultferry.recordings.formats.workbook import read_workbook, sheets_as_text
from faultferry.recordings.names import key
from faultferry.recordings.units import split_title

FILE_TITLES = ("file", "filename", "file name", "path")
TITLES = ("file", "label", "domain", "start", "end", "rate", "channels", "recorded at")

Entry = dict[str, str]


def manifest_entries(path: Path) -> dict[int, Entry] | None:
    """The filled cells of each row, by line number. None if the file is no manifest."""
    reader = READERS.get(path.suffix.lower())
    if reader is read_workbook:
        return _entries(next(sheets_as_text(path))[1].splitlines(keepends=True))
    if reader is read_text:
        with open_text(path) as file:
            return _entries(file) if _entries(first_lines(file)) else None
    return None


def _entries(lines: Iterable[str]) -> dict[int, Entry] | None:
    lines = iter(lines)
    for header_line, line in zip(range(1, 21), lines, strict=False):
        for separator in (mark for mark in ",;\t" if mark in line and re.search("(?i)file|path", line)):
            titles = [key(split_title(cell)[0]) for cell in next(csv.reader([line], delimiter=separator), [])]
            titles = ["file" if title in FILE_TITLES else title for title in titles]
            if "file" in titles and len(set(titles) & set(TITLES)) > 1:
                rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), header_line + 1)
                entries = {number: entry for number, row in rows if (entry := _entry(titles, row))}
                # A recording may have file and label columns too, but they say the same in row after row.
                repeats = len(entries) - len({tuple(entry.items()) for entry in entries.values()})
                return None if 2 * repeats > len(entries) else entries
    return None


def _entry(titles: list[str], row: list[str]) -> Entry:
    if len(row) > len(titles) and titles[-1] == "channels":  # a list that was typed without quotes
        row = [*row[: len(titles) - 1], ",".join(row[len(titles) - 1 :])]
    return {title: cell.strip() for title, cell in zip(titles, row, strict=False) if title in TITLES and cell.strip()}
