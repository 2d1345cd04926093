"""The file formats: one function each, and a table of them. Each imports its library only when it is called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from faultferry.errors import RecordingError, TooLargeError
from faultferry.recordings.formats.arrays import read_mat, read_npy, read_npz
from faultferry.recordings.formats.instruments import read_lvm, read_tdms, read_uff, read_wav
from faultferry.recordings.formats.parquet import read_parquet
from faultferry.recordings.formats.text import read_text
from faultferry.recordings.formats.workbook import read_workbook
from faultferry.recordings.limits import OverLimit
from faultferry.recordings.table import Table

READERS: dict[str, Callable[[Path], list[Table]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".data"], read_text),
    ".xlsx": read_workbook,
    ".npy": read_npy,
    ".npz": read_npz,
    ".parquet": read_parquet,
    ".mat": read_mat,
    ".tdms": read_tdms,
    ".lvm": read_lvm,
    **dict.fromkeys([".uff", ".unv"], read_uff),
    ".wav": read_wav,
}


@contextmanager
def explaining_failure(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in a file into a message. On damaged files, the libraries raise errors of every kind."""
    try:
        yield
    except RecordingError:
        raise
    except OverLimit as error:
        raise TooLargeError(f"{name} cannot be read: {error}.") from error
    except ModuleNotFoundError as error:
        raise RecordingError(f"{name} needs {error.name}. Run: pip install 'faultferry[instruments]'") from error
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        names_a_fix = type(error) is ValueError and ". " in cause
        fix = "" if names_a_fix else " Check that it is whole and of the format that its name says, or export it again."
        raise RecordingError(f"{name} cannot be read: {cause}.{fix}") from error
