"""Manifests: tables that list recordings, and say what is known of each, such as its label, span, rate or speed."""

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
ROTATION_TITLES = ("speed", "orders", "bearing")
LIST_TITLES = ("channels", "orders", "bearing")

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
            header = [split_title(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            titles = ["file" if key(name) in FILE_TITLES else key(name) for name, _ in header]
            if "file" in titles and len(set(titles) & {*TITLES, *ROTATION_TITLES}) > 1:
                speed_unit = header[titles.index("speed")][1] if "speed" in titles else None
                rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), header_line + 1)
                entries = {number: entry for number, row in rows if (entry := _entry(titles, row, speed_unit))}
                return entries if _lists_files(list(entries.values()), titles) else None
    return None


def _lists_files(entries: list[Entry], titles: list[str]) -> bool:
    """False for a recording with a manifest's column names: only its speed varies, or its `path` is a distance."""
    distinct = {tuple(entry.get(title) for title in TITLES) for entry in entries}
    has_names = any(re.search(r"\.[a-zA-Z]", entry.get("file", "")) for entry in entries)
    return 2 * len(distinct) >= len(entries) and (has_names or len(set(titles) & set(TITLES)) > 1)


def _entry(titles: list[str], row: list[str], speed_unit: str | None) -> Entry:
    if len(row) > len(titles) and titles[-1] in LIST_TITLES:  # a list that was typed without quotes
        row = [*row[: len(titles) - 1], ",".join(filter(None, row[len(titles) - 1 :]))]
    cells = zip(titles, map(str.strip, row), strict=False)
    entry = {title: cell for title, cell in cells if cell and title in (*TITLES, *ROTATION_TITLES)}
    if speed_unit and entry.get("speed", "")[-1:].isdigit():
        entry["speed"] += f" {speed_unit}"
    return entry
