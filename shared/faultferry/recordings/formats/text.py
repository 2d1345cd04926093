"""Delimited text. It is parsed a block at a time, so that memory holds the samples and never the file."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.clock import jumps
from faultferry.recordings.formats.heading import (
    LINES_SEARCHED,
    TIME_OF_DAY,
    Heading,
    find_heading,
    is_numeric,
    is_stamp,
    mostly_rise,
    single_spaced,
)
from faultferry.recordings.limits import check_shape
from faultferry.recordings.table import Column, Table

if TYPE_CHECKING:
    from polars import DataFrame, Series

BLOCK = 2**21  # characters
# Left to choose among all code pages, a detector takes the one ° of a header for Korean.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
HALF_A_DAY = 43_200


def open_text(path: Path) -> TextIO:
    import chardet

    with path.open("rb") as file:
        found = chardet.detect(file.read(2**16), include_encodings=ENCODINGS)["encoding"]
    return path.open(encoding="utf-8" if found in (None, "ascii") else found, errors="replace")


def first_lines(file: TextIO) -> list[str]:
    lines = list(islice(iter(lambda: file.readline(2**15), ""), LINES_SEARCHED))
    file.seek(0)
    return lines


def read_text(path: Path) -> list[Table]:
    with open_text(path) as file:
        return [parse_text(file, path.stat().st_size // (2 if "16" in file.encoding else 1))]


def parse_text(file: TextIO, characters: int) -> Table:
    lines = first_lines(file)
    heading = find_heading(lines)
    body, width = lines[heading.lines_above :], len(heading.columns)
    # Later rows may be longer than the first, so only a file that is far too long is refused by this estimate.
    check_shape(characters * sum(len(line) > 1 for line in body) // len("".join(body)) // 2, width)
    builders = [_ColumnBuilder(heading, n) for n in range(width)]
    line, rows = heading.lines_above + 1, 0
    for block in _blocks(file, heading):
        frame = _parse_block(block, heading, builders, line)
        line += len(frame)
        if any(frame.null_count().row(0)):
            frame = _without_blank_rows(frame)
        check_shape(rows := rows + len(frame), width)
        for builder, series in zip(builders, frame, strict=True):
            builder.add(series)
    return Table([builder.finish() for builder in builders], heading.rate, started=heading.started)


def seconds_of_day(stamps: "Series") -> NDArray[np.float64]:
    """The rate and the gaps come from the time of day alone, so they hold however the date is written."""
    times = stamps.str.extract(f"({TIME_OF_DAY})").str.replace(",", ".", literal=True)
    return np.asarray(times.str.to_time("%H:%M:%S%.f", strict=False, cache=False).to_physical().to_numpy() / 1e9)


def stamps_at_jumps(stamps: "Series", seconds: NDArray[np.float64]) -> dict[int, str]:
    rows = jumps(seconds)
    return {row: str(stamp) for row, stamp in zip(rows.tolist(), stamps[rows], strict=True)}


def run_on_past_midnight(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Unwrap times of day in place. Steps of half a day also unwrap a 12-hour clock."""
    for row in np.flatnonzero(seconds[1:] < seconds[:-1]):
        if (fall := seconds[row] - seconds[row + 1]) > HALF_A_DAY - 60:
            seconds[row + 1 :] += round(fall / HALF_A_DAY) * HALF_A_DAY
    return seconds


class _ColumnBuilder:
    def __init__(self, heading: Heading, number: int) -> None:
        import polars as pl

        cells = heading.columns[number]
        self.title = heading.titles[number] if heading.titles else None
        self.column = Column.titled(self.title, heading.units[number])
        self.column.stamped = 2 * sum(map(is_stamp, cells)) > len(cells)
        self.numeric = is_numeric(cells) and not self.column.stamped
        may_be_time = self.column.stamped or mostly_rise(cells)  # which needs more digits
        self._dtype = np.float64 if may_be_time else np.float32
        self.parsed_as = pl.String if not self.numeric else pl.Float64 if may_be_time else pl.Float32
        self._numbers = bytearray()  # grows in place, where joining arrays would need the memory twice
        self._text = pl.Series(dtype=pl.Categorical)

    def add(self, series: "Series") -> None:
        if self.numeric:
            self._numbers += series.to_numpy().data
        elif self.column.stamped:
            seconds, rows_before = seconds_of_day(series), len(self._numbers) // 8
            self.column.stamps |= {rows_before + row: text for row, text in stamps_at_jumps(series, seconds).items()}
            self._numbers += seconds.data
        else:
            self._text.append(series.cast(self._text.dtype))

    def finish(self) -> Column:
        values: NDArray[Any] = np.frombuffer(self._numbers, self._dtype)
        if self.column.stamped:
            self.column.values, self.column.unit = run_on_past_midnight(values), "s"
        elif self.numeric:
            self.column.values = values
        else:
            self.column.text = self._text
        return self.column


def _blocks(file: TextIO, heading: Heading) -> Iterator[str]:
    for _ in range(heading.lines_above):
        file.readline()
    while block := file.read(BLOCK) + file.readline():
        if '"' in block and block.count('"') % 2:  # a quoted cell goes on in the next line
            for line in islice(iter(file.readline, ""), 100):
                block += line
                if line.count('"') % 2:
                    break
        yield single_spaced(block) if heading.separator == " " else block


def _parse_block(block: str, heading: Heading, builders: list[_ColumnBuilder], first_line: int) -> "DataFrame":
    import polars as pl

    # A quote within a cell, as in 5" pipe, does not start a quoted cell.
    quote = '"' if '"' in block and (block[0] == '"' or '\n"' in block or f'{heading.separator}"' in block) else None

    def parse(types: list[Any], **options: Any) -> "DataFrame":
        schema = {str(number): kind for number, kind in enumerate(types)}
        content = f"{heading.separator.join(schema)}\n{block}".encode()
        return pl.read_csv(content, separator=heading.separator, schema=schema, quote_char=quote, **options)

    with suppress(pl.exceptions.PolarsError):
        return parse([builder.parsed_as for builder in builders], decimal_comma=heading.decimal_comma)
    # Some cell is not a plain number, so go through them as text.
    frame = parse([pl.String] * (len(builders) + 1), truncate_ragged_lines=True)
    *columns, surplus = frame.select(pl.all().str.strip_chars(' \t\xa0\x00\x1a"').replace("", None))
    if len(long_rows := surplus.is_not_null().arg_true()):
        raise ValueError(
            f"line {first_line + long_rows[0]} has more than the table's {len(builders)} columns. Mend or delete it"
        )
    return pl.DataFrame(
        _numbers(cells, builder, heading, first_line) if builder.numeric else cells
        for cells, builder in zip(columns, builders, strict=True)
    )


def _numbers(cells: "Series", builder: _ColumnBuilder, heading: Heading, first_line: int) -> "Series":
    """A cell with no digit in it, such as n/a, is a missing value. One with digits must be a number."""
    spelled = cells.str.replace_all("\u2212", "-", literal=True)
    if heading.decimal_comma:
        spelled = spelled.str.replace(",", ".", literal=True)
    numbers = spelled.cast(builder.parsed_as, strict=False)
    unread = (numbers.is_null() & cells.is_not_null()).arg_true()
    flawed = unread.filter(cells[unread].str.contains(r"^[^#]*\d"))
    if builder.title:  # files that were joined repeat their header
        flawed = flawed.filter(cells[flawed] != builder.title)
    if len(flawed) and not builder.column.flaw:
        builder.column.flaw = f'line {first_line + flawed[0]} has "{cells[flawed[0]][:40]}"'
    return numbers.scatter(unread, np.nan)


def _without_blank_rows(frame: "DataFrame") -> "DataFrame":
    import polars as pl

    filled = (cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null() for cells in frame)
    return frame.filter(pl.any_horizontal(filled))
