"""Arguments that several commands take."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from faultferry.recordings.finding import RecordingFile, find_files

Anchors = Annotated[Path | None, Option(help="Recordings whose class is known: <label>/<files>, or a manifest.")]
CsvOutput = Annotated[Path | None, Option("--output", "-o", help="Also write the diagnoses to this CSV file.")]


def files_under(paths: Sequence[Path]) -> list[RecordingFile]:
    return [file for path in paths for file in find_files(path)]


def anchor_files(path: Path | None) -> list[RecordingFile]:
    return [replace(file, needs_label=True) for file in find_files(path)] if path else []
