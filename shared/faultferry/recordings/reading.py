"""From files and folders to recordings."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.channels import pick_channels
from faultferry.recordings.formats import READERS
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.recording import Recording


@dataclass(frozen=True)
class RecordingFile:
    """Where a file is, and what users call it. The extension of `name` gives the format."""

    path: Path
    name: str
    label: str | None = None


def read(path: str | os.PathLike[str], *, rate: float | None = None, channels: str | None = None) -> list[Recording]:
    """Read one file, or every recording under a folder. Files in `<label>/` subfolders get that label."""
    return read_files(find_files(Path(path)), ReadOptions.parse(rate=rate, channels=channels))


def read_domains(path: Path, options: ReadOptions) -> dict[str, list[Recording]]:
    """The labelled recordings of each domain, from `<domain>/<label>/<files>`."""
    domains = sorted({file.label for file in find_files(path) if file.label})
    return {domain: read_files(find_files(path / domain), options) for domain in domains}


def find_files(path: Path) -> list[RecordingFile]:
    if not path.exists():
        raise RecordingError(f"{path} does not exist. Give a recording, or a folder of recordings.")
    if not path.is_dir():
        return [RecordingFile(path, str(path))]
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in READERS:
                parts = file.relative_to(path).parts
                found.append(RecordingFile(file, file.as_posix(), parts[0] if len(parts) > 1 else None))
    if not found:
        raise RecordingError(f"{path} holds no recordings. Put {' or '.join(READERS)} files in it, as <label>/<files>.")
    return sorted(found, key=lambda file: file.name)


def read_files(files: list[RecordingFile], options: ReadOptions) -> list[Recording]:
    return map_all(lambda file: _read_file(file, options), files)


def _read_file(file: RecordingFile, options: ReadOptions) -> Recording:
    reader = READERS.get(PurePosixPath(file.name).suffix.lower())
    if reader is None:
        raise RecordingError(f"{file.name} is in no format that can be read. Save it as {' or '.join(READERS)}.")
    try:
        table = reader(file.path)
    except (ValueError, OSError) as error:
        raise RecordingError(f"{file.name} cannot be read: {error}.") from error
    if options.rate is None:
        raise RecordingError(f"{file.name} needs a sampling rate. Give it with --rate.")
    if options.channels:
        table = pick_channels(table, options.channels, file.name)
    return Recording(table.values, options.rate, label=file.label, channels=table.names, name=file.name)
