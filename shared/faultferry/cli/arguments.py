"""Arguments that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from faultferry.errors import RecordingError
from faultferry.recordings.reading import RecordingFile, find_files

Anchors = Annotated[Path | None, Option(help="Recordings whose class is known, as <label>/<files>.")]
CsvOutput = Annotated[Path | None, Option("--output", "-o", help="Also write the diagnoses to this CSV file.")]


def files_under(paths: Sequence[Path]) -> list[RecordingFile]:
    return [file for path in paths for file in find_files(path)]


def anchor_files(path: Path | None) -> list[RecordingFile]:
    files = find_files(path) if path else []
    for file in files:
        if file.label is None:
            raise RecordingError(f"{file.name} has no label. Give --anchors a folder laid out as <label>/<files>.")
    return files
