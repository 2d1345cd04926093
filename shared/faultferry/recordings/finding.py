"""Finding the recordings in a folder, a manifest or a zip archive."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from faultferry.errors import OptionError, RecordingError, map_all
from faultferry.recordings.formats import READERS, explaining_failure
from faultferry.recordings.limits import check_archive
from faultferry.recordings.manifests import ROTATION_TITLES, Entry, manifest_entries
from faultferry.recordings.notes import listed, tell
from faultferry.recordings.options import Excerpt

ARCHIVE = ".zip"
EXTENSIONS = (*READERS, ARCHIVE)
FLEA_NAMES = "lowChannel.txt"  # NASA's FLEA data names its columns in this file, above the recordings

_IGNORED = re.compile(r"(\.|~\$|__MACOSX$).*|(read_?me.*|licen[cs]e|notes?|changelog|description)\.txt", re.I)


@dataclass(frozen=True)
class RecordingFile:
    """Where a file is, and what users call it. The extension of `name` gives the format.

    With `label` empty, a label column or an archive's folders give the labels. With None, there are no labels.
    """

    path: Path
    name: str
    label: str | None = ""
    domain: str | None = None
    excerpt: Excerpt = field(default_factory=Excerpt)
    needs_label: bool = False

    @property
    def extension(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def recorded(self, at: datetime) -> "RecordingFile":
        """The same file, with the time of its first sample given."""
        return replace(self, excerpt=self.excerpt.model_copy(update={"recorded_at": at}))


def find_files(path: Path, name: str | None = None, *, confined: bool = False) -> list[RecordingFile]:
    """`name` is what users call `path`, if it is a copy. A `confined` manifest reaches nothing outside its folder."""
    name = name or path.as_posix()
    if not path.exists():
        raise RecordingError(f"{name} does not exist. Give a recording, a folder of recordings or a manifest.")
    if not path.is_dir():
        if path.name.endswith("_Low.data") and path.name.startswith("BatchProfile_"):
            tell(f"{path.name} is raw FLEA data, whose columns have no names. `faultferry convert-flea` names them.")
        return _from_manifest(path, name, confined) or [RecordingFile(path, name)]
    paths, skipped = _walk(path)
    found = []
    for file in paths:
        parts = file.relative_to(path).parts
        found.append(RecordingFile(file, PurePosixPath(name, *parts).as_posix(), parts[0] if len(parts) > 1 else ""))
    manifest = next((file for file in found if file.path.stem.lower() == "manifest" and not file.label), None)
    if manifest and (found := _from_manifest(manifest.path, manifest.name, confined) or found):
        used = {manifest.path.resolve(), *(file.path.resolve() for file in found)}
        skipped += [file for file in paths if file.resolve() not in used]
    elif any(file.name == FLEA_NAMES for file in paths):
        raise RecordingError(
            f"{name} is raw FLEA data. Run `faultferry convert-flea FOLDER -o flea`, and use flea/<profile>."
        )
    if skipped:
        tell(f"In {name}, passed over: {listed(sorted(file.relative_to(path).as_posix() for file in skipped))}.")
    if not found:
        raise RecordingError(f"{name} holds no recordings. Put them in it as <label>/<files>: {' '.join(EXTENSIONS)}.")
    return found


def subfolders(path: Path) -> list[Path]:
    """The folders of a folder that has one for each asset."""
    entries = sorted(entry for entry in path.iterdir() if not _IGNORED.fullmatch(entry.name)) if path.is_dir() else []
    if not (folders := [entry for entry in entries if entry.is_dir()]):
        raise RecordingError(f"{path} is no folder with subfolders. Lay it out as <asset>/<files>.")
    if loose := [entry.name for entry in entries if not entry.is_dir()]:
        tell(f"In {path}, passed over what is in no asset's subfolder: {listed(loose)}.")
    return folders


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[Path]:
    """The folder that a zip archive was made from."""
    with tempfile.TemporaryDirectory(prefix="faultferry-") as temporary:
        with explaining_failure(name), ZipFile(path) as archive:
            check_archive(archive)
            for member in archive.infolist():
                changed = time.mktime((*member.date_time, 0, 0, -1))
                os.utime(archive.extract(member, temporary), (changed, changed))
        folder = Path(temporary).resolve()
        top = [entry for entry in folder.iterdir() if not _IGNORED.fullmatch(entry.name)]
        # One folder around everything is the folder that was zipped, unless it is the only label.
        if len(top) == 1 and any(entry.is_dir() or entry.stem.lower() == "manifest" for entry in top[0].glob("*")):
            folder = top[0]
        yield folder


def _walk(path: Path) -> tuple[list[Path], list[Path]]:
    """The recordings under a folder, and the other paths, which are skipped."""

    def refuse(error: OSError) -> None:
        raise RecordingError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    paths: list[Path] = []
    skipped: list[Path] = []
    for folder, subfolders, names in os.walk(path, onerror=refuse, followlinks=True):
        skipped += [Path(folder, name) for name in subfolders if _IGNORED.fullmatch(name)]
        subfolders[:] = [name for name in subfolders if not _IGNORED.fullmatch(name)]
        for file in (Path(folder, name) for name in names):
            is_recording = file.suffix.lower() in EXTENSIONS and not _IGNORED.fullmatch(file.name)
            (paths if is_recording else skipped).append(file)
    return sorted(paths, key=Path.as_posix), skipped


def _from_manifest(path: Path, name: str, confined: bool) -> list[RecordingFile]:
    def listed_file(line_and_entry: tuple[int, Entry]) -> RecordingFile:
        line, entry = line_and_entry
        relative = entry.get("file", "").replace("\\", "/")
        # Checked first, or an upload could read the site's own files, or learn which there are.
        if confined and (Path(relative).anchor or ".." in Path(relative).parts):
            raise RecordingError(f"Line {line} of {name} names a file outside its folder. Put them in one folder.")
        if not os.path.isfile(path.parent / relative):  # noqa: PTH113  # Path's raises on a name that is too long
            raise RecordingError(
                f'Line {line} of {name} names "{relative}", which is no file. Give its path relative to the manifest.'
            )
        numbers = {title: entry[title].replace(",", ".") for title in ("start", "end", "rate") if title in entry}
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", entry.get("rate", "")):
            raise RecordingError(f'Line {line} of {name} has the rate "{entry["rate"]}". Write it without a comma.')
        if re.fullmatch(r"[1-9]\d?\.\d{3}(,\d+)?", speed := entry.get("speed", "")):
            raise RecordingError(
                f'Line {line} of {name} has the speed "{speed}". If that point marks thousands, leave it out. '
                'If it marks decimals, call the column "speed (rpm)".'
            )
        texts = {title: entry.get(title) for title in ("channels", *ROTATION_TITLES)}
        try:
            excerpt = Excerpt.parse(recorded_at=entry.get("recorded at"), **texts, **numbers)
        except OptionError as error:
            raise RecordingError(f"Line {line} of {name} is wrong. {error}") from None
        # A workbook gives the label 3 as 3.0.
        label, domain = (re.sub(r"^(\d+)\.0$", r"\1", entry.get(title, "")) for title in ("label", "domain"))
        shown = (PurePosixPath(name).parent / relative).as_posix()
        return RecordingFile(path.parent / relative, shown, label, domain or None, excerpt)

    with explaining_failure(name):
        entries = manifest_entries(path)
    return map_all(listed_file, (entries or {}).items())
