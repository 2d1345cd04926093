"""A folder of files named by the digest of what they hold."""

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

    def delete(self, digest: str) -> None:
        (self._folder / digest).unlink(missing_ok=True)
