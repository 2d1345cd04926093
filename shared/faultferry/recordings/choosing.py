"""Choosing a file's table and channels, by `group` and `channels` or by what the columns hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from faultferry.errors import RecordingError
from faultferry.recordings.names import key
from faultferry.recordings.notes import listed
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.roles import COUNTER, EMPTY, LABEL, TEXT, TIME, other_roles
from faultferry.recordings.table import Column, Table
from faultferry.recordings.units import split_title


@dataclass(frozen=True)
class Choice:
    signals: list[Column]
    left_out: dict[Column, str]  # with the reason
    label: Column | None


def choose_table(tables: list[Table], options: ReadOptions, file_name: str) -> Table:
    if not tables:
        raise RecordingError(f"{file_name} holds no samples. Export it again, or move it away.")
    chosen = tables
    if options.group and tables[0].group:
        chosen = [tables[n] for n in _matches([table.group for table in tables], options.group)]
    if len(chosen) > 1 and options.channels:
        wanted = [pattern for _, pattern in _items(options.channels)]
        chosen = [t for t in chosen if all(_matches([c.name or "ch*" for c in t.columns], name) for name in wanted)]
    if len(chosen) != 1:
        how = "`group` NAME (a pattern will do) or `channels`" if tables[0].group else "`channels`"
        raise RecordingError(
            f"{file_name} holds these sets of signals, and one must be chosen with {how}: "
            f"{'; '.join(map(_described, tables[:20]))}."
        )
    return chosen[0]


def choose_columns(columns: list[Column], options: ReadOptions, file_name: str) -> Choice:
    """Also gives the columns their final names."""
    items = _items(options.channels) if options.channels else []
    plain_names = [pattern for new, pattern in items if not new and not _is_number_or_pattern(pattern)]
    is_naming = items and len(plain_names) == len(items) and not any(column.name for column in columns)
    if is_naming and len(items) == len(columns):
        _rename(columns, plain_names)
    roles = other_roles(columns)
    if is_naming and len(items) != len(columns):
        unnamed = [column for column in columns if column not in roles]
        if len(unnamed) != len(items):
            raise RecordingError(
                f"{file_name} has {len(unnamed)} unnamed channels, but `channels` names {len(items)}. "
                "Name them all in order, or pick some as in NAME=ch2."
            )
        _rename(unnamed, plain_names)
    _number_unnamed(columns, roles)
    _tell_apart_by_unit(columns)
    label = _label_column(columns, options.label_column, file_name)
    if label:
        roles[label] = LABEL
    signals = [column for column in columns if column not in roles]
    if items and not is_naming:
        signals = _pick(columns, roles, items, file_name)
    if signals and isinstance(options.speed, str):
        signals = _with_speed(signals, columns, roles, options.speed)
    left_out = {column: roles.get(column, "not chosen") for column in columns if column not in signals}
    if not signals:
        held = listed([f"{column.name} ({role})" for column, role in left_out.items()])
        raise RecordingError(f"{file_name} holds no signal, only: {held}. Export it again, or choose with `channels`.")
    return Choice(signals, left_out, label)


def _items(choice: str) -> list[tuple[str, str]]:
    """Each new name, which may be empty, and the name or pattern that it is for."""
    parts = [item.partition("=") for item in choice.split(",") if item.strip()]
    return [(first.strip(), rest.strip()) if rest else ("", first.strip()) for first, _, rest in parts]


def _is_number_or_pattern(name: str) -> bool:
    return "*" in name or "?" in name or (key(name).startswith("ch") and name[2:].isdigit())


def _matches(present: Sequence[str], pattern: str) -> list[int]:
    exact = [n for n, name in enumerate(present) if key(name) in (key(pattern), key(split_title(pattern)[0]))]
    return exact or [n for n, name in enumerate(present) if fnmatchcase(key(name), key(pattern))]


def _rename(columns: Sequence[Column], titles: Sequence[str]) -> None:
    for column, title in zip(columns, titles, strict=True):
        column.name, unit = split_title(title)
        column.unit = unit or column.unit


def _number_unnamed(columns: list[Column], roles: dict[Column, str]) -> None:
    """Empty channels are counted and times are not, so that a channel has the same number in every file."""
    channels = [column for column in columns if column.name is None and roles.get(column) not in (TIME, COUNTER, TEXT)]
    _rename(channels, [f"ch{number}" for number in range(1, len(channels) + 1)])
    for number, column in enumerate(columns, 1):
        column.name = column.name or f"column {number}"


def _tell_apart_by_unit(columns: list[Column]) -> None:
    """As in `pressure (bar)` beside `pressure (psi)`, or `phase (A)` beside `phase (C)`."""
    spellings = Counter(name for name, _ in {(column.name, column.unit) for column in columns})
    for column in columns:
        if spellings[column.name] > 1 and column.unit:
            column.name = f"{column.name} ({column.unit})"


def _label_column(columns: list[Column], name: str | None, file_name: str) -> Column | None:
    if name is None:
        return None
    present = [str(column.name) for column in columns]
    if len(found := _matches(present, name)) != 1:
        raise RecordingError(
            f'{file_name} has no one column "{name}" (it has: {listed(present)}). Correct `label_column`.'
        )
    return columns[found[0]]


def _pick(
    columns: list[Column], roles: dict[Column, str], items: list[tuple[str, str]], file_name: str
) -> list[Column]:
    picked: dict[Column, str] = {}
    for new, pattern in items:
        # A pattern matches only signals. A name also matches a numeric column that would be left out.
        barred = set(roles.values()) if "*" in pattern or "?" in pattern else {TIME, TEXT, LABEL}
        free = [column for column in columns if column not in picked and roles.get(column) not in barred]
        present = [str(column.name) for column in free]
        found = _matches(present, pattern) or (_matches(present, new) if new else [])
        if not found:
            held = listed([f"{c.name} ({roles[c]})" if c in roles else str(c.name) for c in columns])
            raise RecordingError(f'{file_name} has no channel "{pattern}" (it has: {held}). Correct `channels`.')
        if new and len(found) > 1:
            raise RecordingError(
                f'In {file_name}, "{pattern}" matches {listed([present[n] for n in found])}. '
                f'Make it match the one channel that is to be "{new}".'
            )
        picked |= {free[n]: new for n in found}
    renamed = {column: new for column, new in picked.items() if new}
    _rename(list(renamed), list(renamed.values()))
    return list(picked)


def _with_speed(signals: list[Column], columns: list[Column], roles: dict[Column, str], speed: str) -> list[Column]:
    """Keep the speed column, even if it was not picked or a run-up makes it look like a counter."""
    usable = [*signals, *(column for column in columns if roles.get(column) not in (TIME, TEXT, LABEL, EMPTY))]
    found = next((column for column in usable if key(str(column.name)) == key(speed)), None)
    return [*signals, found] if found and found not in signals else signals


def _described(table: Table) -> str:
    group = f'"{table.group}" with ' if table.group else ""
    rate = f" at {table.rate:g} Hz" if table.rate else ""
    rows = max(len(column.values) for column in table.columns)
    return f"{group}{listed([column.name or 'unnamed' for column in table.columns])} ({rows} samples{rate})"
