"""Finding the files under a folder that are new or changed, and have been written to their end.

It polls, since a network share sends no events. To bear years of files, a folder is listed only when it changes, and
of the files that are done only the newest are looked at each time.
"""

import heapq
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from faultferry.recordings.formats import READERS
from faultferry.recordings.formats.text import read_text
from faultferry.text import printable
from faultferry_target.ingest.state import State, Version

NEWEST_WATCHED = 3
COARSEST_CLOCK = 3.0  # seconds. On FAT and some shares, a second change within two leaves a folder's time as it was.
FULL_CHECK_SECONDS = 60  # and one more for each of the folder's files
MID_LINE_PATIENCE = 3  # times the usual wait, for text that does not end with a line break

_TEMPORARY = re.compile(r"[.~].*|.*(~|\.(tmp|temp|part|partial|filepart|crdownload)(\.\w+)?)", re.I | re.S)
_SYSTEM = re.compile(r"thumbs\.db|desktop\.ini|lost\+found|\$recycle\.bin|@eadir|system volume information", re.I)

log = logging.getLogger("faultferry")


@dataclass
class _Folder:
    """Times are this machine's monotonic ones, since a share's clock may be wrong."""

    modified: int = -1
    list_again_at: float | None = None
    full_check_at: float = 0
    subfolders: dict[str, "_Folder"] = field(default_factory=dict)
    watched: dict[str, Version | None] = field(default_factory=dict)  # with the version that is done
    unchanged_since: dict[str, tuple[Version, float]] = field(default_factory=dict)
    problem: str = ""


class Watcher:
    def __init__(self, root: Path, state: State, settle_seconds: float) -> None:
        self._root, self._state, self._settle_seconds, self._top = root, state, settle_seconds, _Folder()

    def settled_files(self, now: float | None = None) -> list[tuple[Path, Version]]:
        """Oldest first, and relative to the root. Each is given again until the state has it as diagnosed."""
        found = self._poll(Path(), self._top, time.monotonic() if now is None else now)
        return sorted(found, key=lambda each: (each[1].modified, each[0]))

    def _poll(self, path: Path, folder: _Folder, now: float) -> Iterator[tuple[Path, Version]]:
        try:
            self._list_if_due(path, folder, now)
        except OSError as error:
            if folder.problem != str(error) and (folder is self._top or not isinstance(error, FileNotFoundError)):
                log.warning("Waiting for %s: %s.", printable(str(self._root / path)), error.strerror)
            folder.problem = str(error)
            return
        folder.problem = ""
        for name in folder.watched:
            with suppress(OSError):  # it has gone
                if version := self._settled(path / name, folder, now):
                    yield path / name, version
        for name, subfolder in folder.subfolders.items():
            yield from self._poll(path / name, subfolder, now)

    def _settled(self, file: Path, folder: _Folder, now: float) -> Version | None:
        if (version := Version.of(self._root / file)) == folder.watched[file.name]:
            return None
        if (done := self._state.diagnosed(file)) and done.version == version:
            folder.watched[file.name], folder.list_again_at = version, folder.list_again_at or now
            folder.unchanged_since.pop(file.name, None)
            return None
        seen, since = folder.unchanged_since.get(file.name, (None, now))
        folder.unchanged_since[file.name] = version, (since := since if seen == version else now)
        if seen != version or now - since < self._settle_seconds:
            return None
        has_waited_long = now - since >= MID_LINE_PATIENCE * self._settle_seconds
        return version if has_waited_long or not _looks_unfinished(self._root / file, version) else None

    def _list_if_due(self, path: Path, folder: _Folder, now: float) -> None:
        modified, is_full = (self._root / path).stat().st_mtime_ns, now >= folder.full_check_at
        if not (is_full or modified != folder.modified or now >= (folder.list_again_at or now + 1)):
            return
        with os.scandir(self._root / path) as listing:
            entries = [
                each for each in listing if not (_TEMPORARY.fullmatch(each.name) or _SYSTEM.fullmatch(each.name))
            ]
        if modified != folder.modified:
            folder.modified, folder.list_again_at = modified, now + COARSEST_CLOCK
        elif folder.list_again_at and now >= folder.list_again_at:
            folder.list_again_at = None
        # Only an asset's own folder may be a link, so that no link leads round in a circle.
        inner = (each for each in entries if each.is_dir(follow_symlinks=folder is self._top))
        folder.subfolders = {
            each.name: folder.subfolders.get(each.name) or _Folder()
            for each in inner
            if Path(each.path) != self._state.folder
        }
        names, done = {each.name for each in entries if each.is_file()}, self._state.diagnosed_in(path)
        for name in done.keys() - names if names else ():  # a share that has dropped can look empty
            self._state.forget(path / name)
        old = names & done.keys()
        watched = names - old | names & folder.unchanged_since.keys()
        watched.update(heapq.nlargest(NEWEST_WATCHED, old, key=lambda name: done[name].modified))
        if is_full:
            folder.full_check_at = now + FULL_CHECK_SECONDS + len(names)
            watched.update(name for name in old if _has_changed(self._root / path / name, done[name]))
        folder.watched = {name: done.get(name) for name in watched}
        folder.unchanged_since = {name: each for name, each in folder.unchanged_since.items() if name in watched}


def _has_changed(file: Path, done: Version) -> bool:
    with suppress(OSError):
        return Version.of(file) != done
    return False


def _looks_unfinished(file: Path, version: Version) -> bool:
    if not version.size:
        return True
    if READERS.get(file.suffix.lower()) is read_text:
        with suppress(PermissionError), file.open("rb") as text:
            text.seek(max(version.size - 2, 0))
            return not text.read(2).rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 puts a zero last
    return False
