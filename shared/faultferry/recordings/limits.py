"""How much one file may hold. An hour of three channels at 20 kHz is 216 million values, or about 3 GB of text."""

from pathlib import Path
from zipfile import ZipFile

MAX_BYTES = 16 * 2**30  # of a file, and of what an archive unpacks to
MAX_BYTES_READ_WHOLE = 2**29  # for formats whose libraries take many times the file's size in memory
MAX_MEMBERS = 100_000
MAX_COLUMNS = 1024
MAX_VALUES = 2**29
MAX_STRETCHES = 10_000
MAX_COMPRESSION = 200  # signals shrink a few times, and a zip bomb a thousand times
ALWAYS_UNPACKED = 2**26


class OverLimit(ValueError):
    """A file is over a limit. The caller puts the file's name before the message."""


def check_bytes(count: int, most: int = MAX_BYTES) -> None:
    if count > most:
        raise OverLimit(f"its {count >> 20:,} MiB are over the limit of {most >> 20:,} MiB. Split it into parts")


def check_shape(rows: int, columns: int = 1) -> None:
    if columns > MAX_COLUMNS:
        raise OverLimit(
            f"its {columns:,} columns are over the limit of {MAX_COLUMNS:,}. "
            "Save a row for each sample and a column for each channel"
        )
    if rows * columns > MAX_VALUES:
        raise OverLimit(f"it holds more than the limit of {MAX_VALUES:,} values. Split it into parts")


def check_archive(archive: ZipFile, most: int = MAX_BYTES) -> None:
    """The stated sizes can be trusted, since zipfile never unpacks more than a member states."""
    if len(archive.infolist()) > MAX_MEMBERS:
        raise OverLimit(f"it holds more than the limit of {MAX_MEMBERS:,} files. Split it into parts")
    size = sum(member.file_size for member in archive.infolist())
    if size > most:
        raise OverLimit(f"it unpacks to more than the limit of {most >> 20:,} MiB. Split it into parts")
    if size > max(ALWAYS_UNPACKED, MAX_COMPRESSION * Path(str(archive.filename)).stat().st_size):
        raise OverLimit(f"it unpacks to more than the limit of {MAX_COMPRESSION} times its size. Save it uncompressed")
