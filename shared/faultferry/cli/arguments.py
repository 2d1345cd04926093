"""Arguments that several commands take."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from faultferry.recordings.finding import RecordingFile, find_files

Anchors = Annotated[Path | None, Option(help="Recordings whose class is known: <label>/<files>, or a manifest.")]
Label = Annotated[str | None, Option(help="The class of all these files, in place of folder names.")]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The .safetensors file to write.")]
CsvOutput = Annotated[Path | None, Option("--output", "-o", help="Also write the diagnoses to this CSV file.")]


def files_under(paths: Sequence[Path]) -> list[RecordingFile]:
    return [file for path in paths for file in find_files(path)]


def labelled_files(paths: Sequence[Path], label: str | None) -> list[RecordingFile]:
    return [replace(file, label=label or file.label) for file in files_under(paths)]


def anchor_files(path: Path | None) -> list[RecordingFile]:
    return [replace(file, needs_label=True) for file in find_files(path)] if path else []
