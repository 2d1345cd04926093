"""Excel workbooks. A sheet is written out as text, so that its table is found as any other is."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from faultferry.recordings.formats.heading import NoTableError
from faultferry.recordings.formats.text import parse_text
from faultferry.recordings.limits import MAX_BYTES_READ_WHOLE, check_archive
from faultferry.recordings.table import Table

MAX_CELLS = 2**25


def read_workbook(path: Path) -> list[Table]:
    tables = []
    for name, text in sheets_as_text(path):
        with suppress(NoTableError):
            tables.append(parse_text(io.StringIO(text), len(text)))
            tables[-1].group = name
    if not tables:
        raise NoTableError
    return tables


def sheets_as_text(path: Path) -> Iterator[tuple[str, str]]:
    from python_calamine import CalamineWorkbook

    _check_size(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for name in workbook.sheet_names:
            text = io.StringIO()
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            yield name, text.getvalue()


def _check_size(path: Path) -> None:
    """The library makes room for every cell up to the farthest, even the empty ones."""
    with ZipFile(path) as archive:
        check_archive(archive, MAX_BYTES_READ_WHOLE)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MAX_CELLS:
                    raise ValueError(
                        f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, over the limit of "
                        f"{MAX_CELLS:,} cells. Delete stray cells, or save it as CSV"
                    )
