"""What ingestion remembers across restarts, in a SQLite file of its own."""

import os
import secrets
import sqlite3
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from faultferry.errors import FaultFerryError

KEYS_KEPT = 5000  # more than a broker has in flight, and far fewer than there are packet ids

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (
        folder BLOB, name BLOB, size INTEGER, modified INTEGER, whole BLOB, body BLOB, PRIMARY KEY (folder, name)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS keys (id INTEGER PRIMARY KEY, packet INTEGER UNIQUE, digest BLOB, key TEXT);
    CREATE TABLE IF NOT EXISTS client (id TEXT);
    INSERT INTO client SELECT 'faultferry' || hex(randomblob(6)) WHERE NOT EXISTS (SELECT 1 FROM client);
    COMMIT;
"""


class Version(NamedTuple):
    """Of a file. It changes when the file is written."""

    size: int
    modified: int  # nanoseconds since 1970

    @classmethod
    def of(cls, path: Path) -> "Version":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns)


class Digests(NamedTuple):
    whole: bytes
    body: bytes  # without the header


class Diagnosed(NamedTuple):
    """A file as it was when it was last diagnosed."""

    version: Version
    digests: Digests


class State:
    """It locks its file, so that no two processes ingest with one state. Paths are kept as bytes, as any name fits."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder, self._lock = folder, Lock()
        self._database = sqlite3.connect(folder / "state.db", 1, isolation_level=None, check_same_thread=False)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self.close()
            raise FaultFerryError(
                f"{folder} cannot be used ({error}). Stop any other ingest that uses it, or give another `state`."
            ) from None

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @property
    def client_id(self) -> str:
        return str(self._run("SELECT id FROM client")[0][0])

    def diagnosed_in(self, folder: Path) -> dict[str, Version]:
        rows = self._run("SELECT name, size, modified FROM files WHERE folder = ?", bytes(folder))
        return {os.fsdecode(name): Version(size, modified) for name, size, modified in rows}

    def diagnosed(self, file: Path) -> Diagnosed | None:
        rows = self._run("SELECT size, modified, whole, body FROM files WHERE folder = ? AND name = ?", *_parts(file))
        return Diagnosed(Version(*rows[0][:2]), Digests(*rows[0][2:])) if rows else None

    def note_diagnosed(self, file: Path, done: Diagnosed) -> None:
        self._run("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", *_parts(file), *done.version, *done.digests)

    def forget(self, file: Path) -> None:
        self._run("DELETE FROM files WHERE folder = ? AND name = ?", *_parts(file))

    def key_for(self, packet: int, digest: bytes, *, is_redelivery: bool) -> str:
        """An idempotency key, which is an earlier one only for the same packet, delivered again."""
        earlier = self._run("SELECT key FROM keys WHERE packet = ? AND digest = ?", packet, digest)
        if is_redelivery and earlier:
            return str(earlier[0][0])
        key = secrets.token_hex(16)
        self._run("REPLACE INTO keys (packet, digest, key) VALUES (?, ?, ?)", packet, digest, key)
        self._run("DELETE FROM keys WHERE id <= (SELECT max(id) FROM keys) - ?", KEYS_KEPT)
        return key

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise FaultFerryError(f"{self.folder} cannot be written ({error}). Check its disk.") from error


def _parts(file: Path) -> tuple[bytes, bytes]:
    return bytes(file.parent), os.fsencode(file.name)
