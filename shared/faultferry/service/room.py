"""Room on the disk. SQLite has to write in order to delete, so a reserve beside its file keeps room for that."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.orm import Session, SessionTransaction

from faultferry.service.database import lock_for_writing
from faultferry.service.outages import outage_in

RESERVE_FILE = "reserve"
RESERVE_MIB = 8
_MIB = os.urandom(2**20)  # zeros would take no room on a disk that compresses


def has_room(folder: Path, mib: int = 1) -> bool:
    """By writing, since the disk's own figure knows nothing of quotas."""
    with _unless_outage():
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines([_MIB] * mib)
        return True
    return False


def release_reserve(home: Path) -> None:
    (home / RESERVE_FILE).unlink(missing_ok=True)


def fill_reserve(engine: Engine) -> None:
    """As far as there is room. It takes the write lock, so that it never takes the room from a deletion."""
    path = _home_of(engine) / RESERVE_FILE
    with _unless_outage(), Session(engine) as session:
        lock_for_writing(session)
        with path.open("ab") as file:
            while (lacking := RESERVE_MIB * len(_MIB) - file.tell()) > 0:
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


@contextmanager
def _unless_outage() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not outage_in(error):
            raise
