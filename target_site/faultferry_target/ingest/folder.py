"""Diagnosing the files that appear in FOLDER/<asset>/. They are only ever read."""

import hashlib
import math
import os
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import NamedTuple

from faultferry.errors import RecordingError
from faultferry.recordings.finding import EXTENSIONS, RecordingFile
from faultferry.recordings.options import Excerpt, ReadOptions
from faultferry.recordings.reading import read_files
from faultferry.service.connection import Connection
from faultferry.text import printable
from faultferry_target.ingest.sending import Sender, is_believable
from faultferry_target.ingest.set_aside import SetAside, give_reason, safe_name
from faultferry_target.ingest.state import Diagnosed, Digests, State, Version
from faultferry_target.ingest.watching import Watcher

HEADER_BYTES = 4096  # which a logger may write again as the file grows, as for WAV and TDMS
SHORTEST_POLL, LONGEST_POLL = 0.1, 1.0
COPY_AGAIN_SECONDS = 60


class _CannotCopy(RecordingError):
    """This may pass by itself, as when a logger has locked the file or a share has faltered."""


class _Refusal(NamedTuple):
    version: Version
    reason: Path
    until: float


def ingest_folder(
    root: Path, reading: ReadOptions, settle_seconds: float, connection: Connection, state: State, stop: Event
) -> None:
    with closing(Sender(connection, stop)) as sender:
        files, watcher = Files(root, reading, sender, state), Watcher(root, state, settle_seconds)
        pause = min(max(settle_seconds / 2, SHORTEST_POLL), LONGEST_POLL)
        while not stop.is_set():
            start = time.monotonic()
            settled, spent = watcher.settled_files(), time.monotonic() - start
            for file, version in settled:
                files.take(file, version)
            stop.wait(max(pause, 4 * spent))  # so that a huge or slow share is not kept busy


class Files:
    """Each `file` is relative to the root, so that the root can move."""

    def __init__(self, root: Path, reading: ReadOptions, sender: Sender, state: State) -> None:
        self._root, self._reading, self._sender, self._state = root, reading, sender, state
        self._set_aside, self._copy = SetAside(state.folder), state.folder / "sending"
        self._refused: dict[Path, _Refusal] = {}
        self._set_aside.retry_all()

    def take(self, file: Path, version: Version) -> None:
        """Diagnose it, or set it aside until it changes or its reason is deleted."""
        if earlier := self._refused.get(file):
            if earlier.version == version and time.monotonic() < earlier.until and earlier.reason.exists():
                return
            self._refused.pop(file).reason.unlink(missing_ok=True)
        asset = file.parts[0] if len(file.parts) > 1 else ""
        try:
            if not asset:
                raise RecordingError("It is in no asset's folder. Move it to a subfolder that has its asset's name.")
            if file.suffix.lower() not in EXTENSIONS:
                raise RecordingError(f"It is in no format that can be read. Save it as one of: {' '.join(EXTENSIONS)}.")
            if self._make_copy(file, version):
                self._diagnose_copy(asset, file, version)
        except RecordingError as error:
            place = self._set_aside.place(asset, safe_name(Path(*file.parts[bool(asset) :]).as_posix()))
            until = time.monotonic() + COPY_AGAIN_SECONDS if isinstance(error, _CannotCopy) else math.inf
            self._refused[file] = _Refusal(version, give_reason(place, str(self._root / file), str(error)), until)
        finally:
            self._copy.unlink(missing_ok=True)

    def _make_copy(self, file: Path, version: Version) -> bool:
        """So that what is sent cannot change on the way. False if the file has changed, or is out of reach."""
        try:
            shutil.copyfile(self._root / file, self._copy)
            os.utime(self._copy, ns=(version.modified, version.modified))  # which dates a file that states no time
            return Version.of(self._root / file) == version and self._copy.stat().st_size == version.size
        except OSError as error:
            if not os.path.exists(self._root / file):  # noqa: PTH110  # Path's raises if a share is down
                return False
            raise _CannotCopy(f"It cannot be copied: {error.strerror}. Check permissions and space.") from error

    def _diagnose_copy(self, asset: str, file: Path, version: Version) -> None:
        digests, name = _digests(self._copy, version.size), printable(file.as_posix())
        earlier = self._state.diagnosed(file)
        if not earlier or earlier.digests != digests:
            start = self._seconds_in_first(earlier.version.size, name) if earlier and self._extends(earlier) else None
            sent = RecordingFile(self._copy, name, excerpt=Excerpt(start=start))
            key = hashlib.sha256(repr((name, version, start)).encode() + digests.whole).hexdigest()
            needed = None if is_believable(version.modified / 1e9 + (start or 0)) else key
            try:
                self._sender.send(
                    asset, lambda site: site.diagnose(asset, [sent], self._reading, idempotency_key=needed)
                )
            except RecordingError as error:
                if start is None:
                    raise
                raise RecordingError(f"Its first {start:g} s were diagnosed, but not what was added: {error}") from None
        self._state.note_diagnosed(file, Diagnosed(version, digests))

    def _extends(self, earlier: Diagnosed) -> bool:
        size = earlier.version.size
        return self._copy.stat().st_size > size and _digests(self._copy, size).body == earlier.digests.body

    def _seconds_in_first(self, size: int, name: str) -> float | None:
        """Where the new samples of a file that has grown begin. None if this machine cannot read its format."""
        head, zero = self._copy.with_name("head"), datetime(2000, 1, 1, tzinfo=UTC)
        try:
            shutil.copyfile(self._copy, head)
            os.truncate(head, size)
            last = read_files([RecordingFile(head, name, None).recorded(zero)], self._reading, quietly=True)[-1]
        except RecordingError:
            return None
        finally:
            head.unlink(missing_ok=True)
        return ((last.recorded_at or zero) - zero).total_seconds() + len(last) / last.rate


def _digests(path: Path, size: int) -> Digests:
    """Of the first `size` bytes."""
    body = hashlib.sha256()
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES if size >= 4 * HEADER_BYTES else 0)
        while chunk := file.read(min(size - file.tell(), 2**20)):
            body.update(chunk)
    return Digests(hashlib.sha256(header + body.digest()).digest()[:16], body.digest()[:16])
