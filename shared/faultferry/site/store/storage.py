"""Where a site keeps files: a folder, or an S3 bucket."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from faultferry.errors import SiteError
from faultferry.files import sync_folder, write_atomically
from faultferry.site.store.outages import UNAVAILABLE, outage_in, root_cause
from faultferry.site.store.reserve import has_room

MARK_FILE = "site.id"  # says which site a place belongs to
# So that a request learns of an outage in seconds.
S3_OPTIONS = {"connect_timeout": 3, "read_timeout": 10, "retries": {"total_max_attempts": 1}}
S3_ATTEMPTS = 2

log = logging.getLogger(__name__)


class Storage:
    """Files by name, in one folder of the place at `url`. Each is whole or absent, and on the disk once it is put."""

    def __init__(self, url: str, folder: str = "") -> None:
        self.url, self._is_local = url, not url.startswith("s3://")
        if self._is_local:
            self._files = fsspec.filesystem("file")
            self._root = str(Path(url.removeprefix("file://")).expanduser().absolute())
        else:
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False, config_kwargs=S3_OPTIONS)
            self._files.retries = S3_ATTEMPTS
        self._folder = f"{self._root}/{folder}".rstrip("/")

    def create(self) -> None:
        """Only at the start. Later, a missing folder is a volume that has gone, and must not be made again."""
        if self._is_local:
            Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            sync_folder(Path(self._folder).parent)

    def check(self) -> None:
        with _reaching():
            self._files.cat_file(f"{self._root}/{MARK_FILE}")

    def has_room(self) -> bool:
        return not self._is_local or has_room(Path(self._root))

    def put(self, name: str, content: bytes | memoryview) -> None:
        with _reaching():
            if self._is_local:
                write_atomically(Path(self._folder, name), content, mode=0o600)
            else:
                self._files.pipe_file(f"{self._folder}/{name}", bytes(content))

    def get(self, name: str) -> bytes:
        """An OSError means that the storage answers, so this one file is at fault, and waiting would not help."""
        path = f"{self._folder}/{name}"
        with suppress(Exception):
            return bytes(self._files.cat_file(path))
        self.check()
        try:
            return bytes(self._files.cat_file(path))  # in case an outage has just passed
        except Exception as error:
            self.check()
            if isinstance(error, FileNotFoundError):
                raise FileNotFoundError(errno.ENOENT, "it is not in the site's storage", path) from None
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise OSError(errno.EIO, f"it cannot be read ({cause})", path) from error

    def __contains__(self, name: str) -> bool:
        with _reaching(), suppress(FileNotFoundError):
            return bool(self._files.info(f"{self._folder}/{name}"))
        return False

    def delete(self, name: str) -> None:
        try:
            with suppress(FileNotFoundError):
                self._files.rm_file(f"{self._folder}/{name}")
        except Exception as error:
            self.check()
            log.warning("A file that is no longer needed cannot be deleted: %s", root_cause(error))

    def written_at(self) -> dict[str, float]:
        """Every file's name, with the time that it was put."""
        with _reaching(), suppress(FileNotFoundError):  # S3 has no empty folders
            return {
                Path(file["name"]).name: file["mtime"] if self._is_local else file["LastModified"].timestamp()
                for file in self._files.ls(self._folder, detail=True)
                if file["type"] == "file"
            }
        return {}


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # S3's client has no one class for its failures
        message = "The site's storage is unreachable, or refuses it. Check it, and try again."
        raise outage_in(error) or SiteError(UNAVAILABLE, message) from error
