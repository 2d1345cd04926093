"""Where a command's results go: the terminal, in words or as JSON."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pydantic_core
import rich.progress
from rich.console import Console

from faultferry.cli.wording import in_words
from faultferry.progress import Progress


def show(result: object, *, as_json: bool) -> None:
    print(pydantic_core.to_json(result, indent=2).decode() if as_json else in_words(result))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On standard error, and only at a terminal, so that output can be piped."""
    with rich.progress.Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
