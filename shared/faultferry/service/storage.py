"""A folder of files named by the digest of what they hold."""

from collections.abc import Container
from pathlib import Path

from faultferry.files import write_atomically


class Storage:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder

    def put(self, digest: str, content: bytes) -> None:
        write_atomically(self._folder / digest, content, mode=0o600)

    def get(self, digest: str) -> bytes:
        return (self._folder / digest).read_bytes()

    def keep_only(self, digests: Container[str]) -> None:
        """Call it under the database's write lock, as `put` is."""
        for path in self._folder.iterdir():
            if path.name not in digests:
                path.unlink()
