"""From files to recordings: the one path for the library, the command line and uploads."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.choosing import choose_table
from faultferry.recordings.finding import ARCHIVE, EXTENSIONS, RecordingFile, find_files, unpacked
from faultferry.recordings.formats import READERS, explaining_failure
from faultferry.recordings.limits import check_bytes
from faultferry.recordings.notes import listed, tell
from faultferry.recordings.options import Excerpt, ReadOptions, RotationOptions
from faultferry.recordings.recording import Recording, file_name_in
from faultferry.recordings.roles import TIME
from faultferry.recordings.rotation import Speed
from faultferry.recordings.signals import Signals, signals_of
from faultferry.recordings.stretches import recordings_of

__all__ = ["RecordingFile", "each_note_once", "find_files", "notes_on", "read", "read_domains", "read_files"]

OnRead = Callable[[Recording], None]


def read(path: str | os.PathLike[str], **options: object) -> list[Recording]:
    """Read a file, a folder, a zip archive or a manifest. Files in `<label>/` subfolders get that label.

    Takes the options `rate`, `channels`, `label_column`, `group`, `time_zone`, `speed`, `orders` and `bearing`.
    Returns a recording for each file, or several for a file with gaps.
    Raises `OptionError` for a bad option, and `RecordingError`, naming the files, if any cannot be read.
    """
    return read_files(find_files(Path(path)), ReadOptions.parse(**options))


def read_domains(path: Path, options: ReadOptions, name: str | None = None) -> dict[str, list[Recording]]:
    """The labelled recordings of each domain, from `<domain>/<label>/<files>` or a manifest with a domain column."""
    name = name or path.as_posix()
    if path.suffix.lower() == ARCHIVE and path.is_file():
        with unpacked(path, name) as folder:
            return read_domains(folder, options, name)
    domains: dict[str, list[RecordingFile]] = {}
    for file in find_files(path, name):
        folders = file.path.relative_to(path).parts[:-1] if file.path.is_relative_to(path) else ()
        if not file.domain and folders and file.label == folders[0]:
            file = replace(file, domain=folders[0], label=folders[1] if len(folders) > 1 else "")
        if not file.domain:
            raise RecordingError(
                f"{file.name} is in no domain. Lay the folder out as <domain>/<label>/<files>, "
                "or give a manifest with a domain column."
            )
        domains.setdefault(file.domain, []).append(file)
    return {domain: read_files(domains[domain], options) for domain in sorted(domains)}


def read_files(
    files: Sequence[RecordingFile],
    options: ReadOptions,
    *,
    quietly: bool = False,
    on_read: OnRead = lambda _: None,
    usual_speed: Speed | None = None,
) -> list[Recording]:
    """All of the files' recordings, or an error that names every bad file. Notes what was left out.

    `usual_speed` is the dataset's or asset's default speed. If it names a channel, that channel is kept.
    """
    uses, remembered = Counter(file.path for file in files), cache(_read_signals)

    def read_file(file: RecordingFile) -> list[Recording]:
        chosen = _options_for(file.excerpt, options)
        if file.extension == ARCHIVE:
            return _read_archive(file, chosen, on_read, usual_speed)
        speed = chosen.speed or usual_speed
        table = {field: value for field, value in chosen if field not in RotationOptions.model_fields}
        signals = remembered if uses[file.path] > 1 else _read_signals  # a manifest may list many spans of one file
        found = recordings_of(
            signals(file.path, file.name, **table, speed=speed if isinstance(speed, str) else None), file, chosen
        )
        for recording in found:
            on_read(recording)
        return found

    recordings = [recording for of_file in map_all(read_file, files) for recording in of_file]
    if not quietly:
        for note in each_note_once((recording.name, notes_on(recording)) for recording in recordings):
            tell(note)
    return recordings


def _options_for(row: Excerpt, options: ReadOptions) -> ReadOptions:
    """A row's own values come first. Its orders replace all of the options', which may be another machine's."""
    own = row.model_dump(include={"rate", "channels", "speed"}, exclude_none=True)
    own |= {"orders": row.all_orders or options.all_orders, "bearing": None}
    return ReadOptions.parse(**{field: getattr(options, field) for field in ReadOptions.model_fields} | own)


def _read_signals(path: Path, name: str, **chosen: object) -> Signals:
    file, options = RecordingFile(path, name), ReadOptions.parse(**chosen)
    if file.extension not in READERS:
        raise RecordingError(
            f"{file.name} is in no format that can be read. Save it as one of: {' '.join(EXTENSIONS)}."
        )
    with explaining_failure(file.name):
        check_bytes(file.path.stat().st_size)
        tables = READERS[file.extension](file.path)
    return signals_of(choose_table(tables, options, file.name), options, file.name)


def _read_archive(
    archive: RecordingFile, options: ReadOptions, on_read: OnRead, usual_speed: Speed | None
) -> list[Recording]:
    with unpacked(archive.path, archive.name) as folder:
        files = find_files(folder, archive.name, confined=True)
        for file in files:
            if file.extension == ARCHIVE:
                raise RecordingError(f"{file.name} is an archive within an archive. Unpack it first.")
        if archive.label != "":
            files = [replace(file, label=archive.label) for file in files]
        if given := archive.excerpt.recorded_at:
            files = [file.recorded(given) for file in files]
        files = [replace(file, needs_label=archive.needs_label) for file in files]
        return read_files(files, options, quietly=True, on_read=on_read, usual_speed=usual_speed)


def notes_on(recording: Recording) -> list[str]:
    """Notes on what was left out of the recording's file, and where the file was split."""
    notes = list(recording.warnings)
    if set(recording.left_out.values()) - {TIME, "not chosen"}:
        left_out = listed([f"{name} ({reason})" for name, reason in recording.left_out.items()])
        notes.insert(0, f"Used {listed(recording.channels)}. Left out {left_out}.")
    return notes


def each_note_once(of_recordings: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """Merge the notes of several recordings, given with their names, so that none repeats."""
    files: dict[str, dict[str, None]] = {}
    for name, notes in of_recordings:
        for note in notes:
            files.setdefault(note, {})[file_name_in(name)] = None
    return [
        f"{first} and {len(others)} more: {note}" if others else f"{first}: {note}"
        for note, (first, *others) in files.items()
    ]
