"""Finding the table in the first lines of a text: its separator, its first row, and what is written above that."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

from faultferry.recordings import names, units
from faultferry.recordings.times import parse_time

LINES_SEARCHED = 200
SEPARATORS = ",\t;| "
TIME_OF_DAY = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?"

_NUMBER = re.compile(r"[-+\u2212]?(?:\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:[eE][-+\u2212]?\d+)?")
_NO_VALUE = re.compile(r"(?i:[-+]?(?:nan|inf|infinity)|n/a|na|null)|#[A-Z/0]+[!?]|#N/A")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:[,.'\s]\d{3})+(?:[.,]\d+)?")
_STAMP = re.compile(rf"[^=]{{0,20}}?{TIME_OF_DAY}.{{0,10}}")
_RATE = re.compile(
    rf"\W*(?:{names.RATE_NAME})[\s:=]*(?:[(\[](k?)hz[)\]])?[\s:=]+([\d.,e+]+) ?(?:(k?)(?:hz|s/s))?", re.I
)
_START = re.compile(
    r"\W*(?:(?:start(?:ed)?|record(?:ed|ing)|acqui(?:red|sition)|measure(?:d|ment)|date|time|stamp|at|on)[\s/_:=]*)+(\d.*)",
    re.I,
)
_COMMON_UNIT = re.compile(r"(?:vertical|y) units?[\s:=]+(\S+)", re.I)

Row = list[str]


class NoTableError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"it has no rows of numbers in its first {LINES_SEARCHED} lines. "
            "Save a row for each sample and a column for each channel, or move the file away if it is no recording"
        )


@dataclass(frozen=True)
class Heading:
    separator: str
    decimal_comma: bool
    lines_above: int
    titles: Row | None
    units: Row
    columns: list[Row]  # the first cells of each, without the empty ones
    rate: float | None
    started: str


def is_stamp(cell: str) -> bool:
    return ":" in cell and bool(_STAMP.fullmatch(cell))


def is_numeric(cells: Row) -> bool:
    """Whether a column is meant to hold numbers, however badly some are written."""
    meant = sum(bool(_NUMBER.fullmatch(c) or _NO_VALUE.fullmatch(c) or _THOUSANDS.fullmatch(c)) for c in cells)
    return 5 * meant >= len(cells)


def mostly_rise(cells: Row) -> bool:
    numbers = [float(cell.replace(",", ".").replace("\u2212", "-")) for cell in cells if _NUMBER.fullmatch(cell)]
    return 5 * sum(later < earlier for earlier, later in pairwise(numbers)) <= len(numbers)


def single_spaced(text: str) -> str:
    """Columns that were lined up with spaces, with one space between them. A regular expression is far slower."""
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def find_heading(lines: list[str], separator: str | None = None) -> Heading:
    filled = list(islice((line for line in reversed(lines) if re.search(r"\d", line)), 10))
    separator = separator or max(SEPARATORS, key=lambda candidate: _evidence_for(candidate, filled))
    rows = _rows(lines, separator)
    start = _first_row_of_values(rows)
    above = {line: row for line, row in rows.items() if line < start}
    body = [row for line, row in rows.items() if line >= start]
    width = Counter(map(len, body)).most_common(1)[0][0]
    if separator == " ":  # names that are lined up with several spaces may hold single ones
        above |= {line: row for line in above if len(row := re.split(r"\s{2,}", lines[line].strip())) == width}
    titles, stated_units = _titles_and_units(above, width - (not any(row[-1] for row in body)), separator)
    if (
        separator == ","
        and width == 2
        and len(titles or ()) < 2
        and all(_NUMBER.fullmatch(",".join(row)) for row in body)
    ):
        if above:
            return find_heading(lines, ";")
        raise ValueError(f'"{",".join(body[0])}" may be one number or two. Add a first line that names the columns')
    width = max(width, len(titles or ()))
    columns = [[row[n] for row in body[:100] if n < len(row) and row[n]] for n in range(width)]
    if titles and any(columns[len(titles) :]):
        raise ValueError(
            f"its header has {len(titles)} columns, but line {start + 1} has {width}. "
            "Name every column, and separate them with semicolons if the numbers have decimal commas"
        )
    preamble = [re.sub(r'(?<!\d),|[;"]', " ", lines[line]).strip(", \t\n") for line in above]
    common_unit = next((match[1] for line in preamble if (match := _COMMON_UNIT.fullmatch(line))), "")
    titles = titles and (titles + [""] * width)[:width]
    stated_units = stated_units or ["" if names.is_time(title) else common_unit for title in titles or ()]
    return Heading(
        separator,
        _has_decimal_commas(columns, separator),
        start,
        titles,
        (stated_units + [""] * width)[:width],
        columns,
        _stated_rate(preamble),
        _stated_start(preamble),
    )


def _rows(lines: list[str], separator: str) -> dict[int, Row]:
    """The rows that hold anything, by the number of lines above them."""
    reader = csv.reader(map(single_spaced, lines) if separator == " " else lines, delimiter=separator)
    rows, line = {}, 0
    for cells in reader:
        if any(map(str.isalnum, "".join(cells))):
            rows[line] = [cell.strip().strip('"') if cell.startswith(" ") else cell.strip() for cell in cells]
        line = reader.line_num
    return rows


def _evidence_for(separator: str, lines: list[str]) -> int:
    """Score a separator by the digits that parse as numbers. Commas and spaces, common in text, count for less."""
    weight = 2 if separator not in ", " and all(separator in line for line in lines) else 1
    cells = (cell for line in lines for row in _rows([line], separator).values() for cell in row)
    numbers = (cell for cell in cells if _NUMBER.fullmatch(cell) or _THOUSANDS.fullmatch(cell))
    return weight * sum(map(str.isdigit, "".join(numbers)))


def _places_of_values(row: Row) -> frozenset[int]:
    return frozenset(n for n, c in enumerate(row) if _NUMBER.fullmatch(c) or _NO_VALUE.fullmatch(c) or is_stamp(c))


def _first_row_of_values(rows: dict[int, Row]) -> int:
    """Preambles hold numbers too, but not in all of the table's columns for three rows running."""
    lines = list(rows)
    last = list(islice(filter(None, map(_places_of_values, reversed(rows.values()))), 20))[::-1]
    if not last:
        raise NoTableError
    usual = max(last, key=lambda found: last.count(found) * len(found))

    def are_full(start: int, count: int) -> bool:
        return all(usual <= _places_of_values(rows[line]) for line in lines[start : start + count])

    first = next(n for count in (3, 1) for n in range(len(lines)) if are_full(n, count))
    # The first rows may have missing values.
    while first and _may_hold_values(rows[lines[first - 1]], usual):
        first -= 1
    row, following = rows[lines[first]], [rows[line] for line in lines[first + 1 : first + 2]]
    numbers = [cell for cell in row if cell]
    numbered_by_pandas = numbers == list(map(str, range(len(numbers)))) and len(row) > 1
    return lines[first + 1] if numbered_by_pandas and following and "." in following[0][-1] else lines[first]


def _may_hold_values(row: Row, places: frozenset[int]) -> bool:
    return bool(places & _places_of_values(list(map(names.tidy, row)))) and not _names_time(row)


def _names_time(row: Row) -> bool:
    return any(names.is_time(units.split_title(cell)[0]) for cell in row)


def _titles_and_units(above: dict[int, Row], width: int, separator: str) -> tuple[Row | None, Row]:
    if not above:
        return None, []
    *earlier, last = (_without_comment_mark(row, separator) for row in list(above.values())[-2:])
    if earlier and max(above) - 1 in above and len(earlier[0]) >= len(last) and _is_units_row(last, earlier[0]):
        return earlier[0], last
    is_title = width > 1 and (not any(last[1:]) or (separator == " " and len(last) != width and not _names_time(last)))
    if is_title or _RATE.fullmatch(" ".join(last).strip()) or all(not cell or cell.isdigit() for cell in last):
        return None, []
    if separator == " " and len(last) > width:
        raise ValueError(f"its header has {len(last)} words for {width} columns. Put names with spaces in quotes")
    return last, []


def _without_comment_mark(row: Row, separator: str) -> Row:
    if separator != " ":
        return [re.sub(r"^[#%]+ *(?=\w)", "", row[0]), *row[1:]]
    cells: Row = []
    for cell in row[row[0] in ("#", "%") :]:
        if cells and cell.startswith(("(", "[")) and not cells[-1].endswith((")", "]")):
            cells[-1] += f" {cell}"  # the unit of the name before it
        else:
            cells.append(cell.removeprefix("#"))
    return cells


def _is_units_row(row: Row, row_above: Row) -> bool:
    cells = [cell for cell in row if cell]
    if not all(title for title, cell in zip(row_above, row, strict=False) if cell):
        return False
    like_units = sum(bool(units.known(cell)) or cell[0] in "([-" or cell.lower() in ("unit", "units") for cell in cells)
    if like_units == len(cells) > 1 and _names_time(row):  # second, Volt
        return True
    if _names_time(row_above) and not _places_of_values(row_above):
        return like_units > 0 or not _names_time(row)
    return 2 * like_units >= len(cells) and not _names_time(row)


def _has_decimal_commas(columns: list[Row], separator: str) -> bool:
    numbers = [[cell for cell in column if _NUMBER.fullmatch(cell)] for column in columns]
    with_commas = [cell for column in numbers for cell in column if "," in cell]
    with_points = [found for column in numbers if (found := [cell for cell in column if "." in cell])]
    if not with_commas:
        return not with_points and separator != ","
    for cells in with_points + ([with_commas] if with_points or separator != ";" else []):
        if all(map(_THOUSANDS.fullmatch, cells)):
            raise ValueError(
                f'the mark in "{cells[0]}" may be for decimals or for thousands. '
                "Save it with decimal points and no thousands separators"
            )
    return True


def _stated_start(preamble: list[str]) -> str:
    """The date and the time of day may each have a line."""
    values = [" ".join(match[1].split()) for match in map(_START.fullmatch, preamble) if match]
    clock = next((value for value in values if re.match(TIME_OF_DAY, value)), "")
    return next((text for value in values for text in (f"{value} {clock}", value) if parse_time(text)), "")


def _stated_rate(preamble: list[str]) -> float | None:
    for match in filter(None, map(_RATE.fullmatch, preamble)):
        if not _THOUSANDS.fullmatch(match[2]):  # 1,000 and 1.000 are each two different rates
            with suppress(ValueError):
                return float(match[2].replace(",", ".")) * (1000 if match[1] or match[3] else 1)
    return None
