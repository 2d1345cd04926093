"""Where a command's results go: the terminal, in words or as JSON."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pydantic_core
import rich.progress
from pydantic import BaseModel
from rich.console import Console

from faultferry.cli.wording import in_words
from faultferry.progress import Progress
from faultferry.text import printable, printable_json, printable_lines, respell_options


def show(result: object, *, as_json: bool) -> None:
    print(printable_json(pydantic_core.to_json(result, indent=2).decode()) if as_json else worded(result))


def show_error(error: Exception) -> None:
    print(f"Error: {with_flags(printable_lines(str(error)))}", file=sys.stderr)


def worded(result: object) -> str:
    """In words that are safe to print, so no wording need clean the names that it uses."""
    return with_flags(in_words(_cleaned(result)))


def with_flags(message: str) -> str:
    """With each option that it names as a flag."""
    return respell_options(message, lambda option: f"--{option.replace('_', '-')}")


@contextmanager
def notes_with_flags() -> Iterator[None]:
    """For the notes that the library logs while a command runs."""

    def respell(record: logging.LogRecord) -> bool:
        record.msg, record.args = with_flags(record.getMessage()), ()
        return True

    logging.getLogger("faultferry").addFilter(respell)
    try:
        yield
    finally:
        logging.getLogger("faultferry").removeFilter(respell)


def _cleaned(value: object) -> object:
    match value:
        case str() if not value.isprintable():
            return printable(value)
        case str() | int() | float():
            return value
        case BaseModel():
            fields = {name: _cleaned(field) for name, field in vars(value).items()}
            return value if fields == vars(value) else value.model_copy(update=fields)
        case dict():
            return {_cleaned(key): _cleaned(item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(map(_cleaned, value))
    return value


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On standard error, and only at a terminal, so that output can be piped."""
    with rich.progress.Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
