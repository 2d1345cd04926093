"""Room on the disk. SQLite has to write in order to delete, so a reserve beside its file keeps room for that."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session, SessionTransaction

from faultferry.site.store.database import lock_for_writing

RESERVE_FILE = "reserve"
RESERVE_MIB = 8
_MIB = os.urandom(2**20)  # zeros would take no room on a disk that compresses


def has_room(folder: Path, mib: int = 1) -> bool:
    """By writing, since the disk's own figure knows nothing of quotas."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines([_MIB] * mib)
    except OSError:
        return False
    return True


def release_reserve(home: Path) -> None:
    (home / RESERVE_FILE).unlink(missing_ok=True)


def fill_reserve(engine: Engine) -> None:
    """As far as there is room. It takes the write lock, so that it never takes the room from a deletion."""
    path, size = _home_of(engine) / RESERVE_FILE, RESERVE_MIB * len(_MIB)
    with suppress(FileNotFoundError):
        if path.stat().st_size >= size:
            return
    with suppress(OSError, OperationalError), Session(engine) as session:  # the next use tries again
        lock_for_writing(session)
        with path.open("ab") as file:
            while (lacking := size - file.tell()) > 0:
                file.write(_MIB[:lacking])


def use_reserve(session: Session) -> None:
    """Let this transaction commit on a full disk. Only for those that delete or revoke, or that lead up to it."""
    engine = session.get_bind().engine
    if engine.dialect.name != "sqlite":
        return
    lock_for_writing(session)
    if not has_room(_home_of(engine), RESERVE_MIB):
        release_reserve(_home_of(engine))

    @event.listens_for(session, "after_transaction_end")
    def refill(_: Session, transaction: SessionTransaction) -> None:
        if transaction.parent is None:
            fill_reserve(engine)


def _home_of(engine: Engine) -> Path:
    return Path(str(engine.url.database)).parent
