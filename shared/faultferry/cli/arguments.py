"""Arguments that several commands take."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Annotated

from typer import Option

from faultferry.errors import OptionError
from faultferry.recordings.finding import RecordingFile, find_files
from faultferry.recordings.options import Excerpt

Anchors = Annotated[Path | None, Option(help="Recordings whose class is known: <label>/<files>, or a manifest.")]
Label = Annotated[str | None, Option(help="The class of all these files, in place of folder names.")]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The .safetensors file to write.")]
RecordedAt = Annotated[
    list[str] | None,
    Option(
        help="When it was recorded, as in 2026-03-01T14:30: once, or once for each path. By default, the file says."
    ),
]
AssetModel = Annotated[int | None, Option(help="One of the asset's models. By default, the active one.")]
CsvOutput = Annotated[Path | None, Option("--output", "-o", help="Also write the diagnoses to this CSV file.")]


def files_under(paths: Sequence[Path], recorded_at: Sequence[str] | None = None) -> list[RecordingFile]:
    if not recorded_at:
        return [file for path in paths for file in find_files(path)]
    if not paths or len(recorded_at) not in (1, len(paths)):
        raise OptionError(f"There are {len(recorded_at)} times for {len(paths)} paths. Give one, or one each.")
    times = (Excerpt.parse(recorded_at=text).recorded_at for text in recorded_at)
    return [file.recorded(time) for path, time in zip(paths, cycle(times)) for file in find_files(path) if time]


def labelled_files(paths: Sequence[Path], label: str | None) -> list[RecordingFile]:
    return [replace(file, label=label or file.label) for file in files_under(paths)]


def anchor_files(path: Path | None) -> list[RecordingFile]:
    return [replace(file, needs_label=True) for file in find_files(path)] if path else []
