"""Where a command's results go: the terminal, JSON or CSV."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pydantic_core
import rich.progress
from rich.console import Console

from faultferry import files
from faultferry.cli.wording import in_words
from faultferry.models.results import Diagnosis
from faultferry.progress import Progress

CSV_COLUMNS = ("recording", "label", "confidence", "unfamiliar", "state", "problems")


def show(result: object, *, as_json: bool) -> None:
    print(pydantic_core.to_json(result, indent=2).decode() if as_json else in_words(result))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On standard error, and only at a terminal, so that output can be piped."""
    with rich.progress.Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def write_csv(path: Path, diagnoses: Sequence[Diagnosis]) -> None:
    rows = [
        (d.recording, d.label, round(d.confidence, 4), d.unfamiliar, d.state, " ".join(d.problems)) for d in diagnoses
    ]
    files.write_csv(path, [CSV_COLUMNS, *rows])
