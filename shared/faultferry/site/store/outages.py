"""Telling a full disk or an absent server, which pass, from a fault in a request or a job."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, OperationalError

from faultferry.errors import SiteError

FULL, UNAVAILABLE = 507, 503
MAKE_ROOM = "Remove some recordings one by one, or make room on that disk."
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
DISK_FULL, TOO_LONG = "53100", "54000"  # PostgreSQL's codes
SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
SQLITE_UNAVAILABLE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)

log = logging.getLogger(__name__)


def outage_in(error: BaseException) -> SiteError | None:
    """What to tell the user, if an outage is what `error` comes from."""
    match error:
        case SiteError() if error.status in (FULL, UNAVAILABLE):
            return error
        case OSError() if error.errno in NO_ROOM:
            return _full()
        case DBAPIError():
            return _of_database(error)
    return outage_in(error.__cause__) if error.__cause__ else None


@contextmanager
def ignoring_outage(consequence: str) -> Iterator[None]:
    """For work that can be done later. An outage ends the block, and is logged."""
    try:
        yield
    except Exception as error:
        if not outage_in(error):
            raise
        log.warning("%s: %s", consequence, root_cause(error))


def root_cause(error: BaseException) -> str:
    """For the log. A database's further lines may quote a row."""
    while error.__cause__:
        error = error.__cause__
    return str(error).partition("\n")[0] or type(error).__name__


def sqlstate(error: DBAPIError) -> str | None:
    return getattr(error.orig, "sqlstate", None)


def _of_database(error: DBAPIError) -> SiteError | None:
    if isinstance(error.orig, sqlite3.Error):
        code = getattr(error.orig, "sqlite_errorcode", 0)
        is_full, is_unavailable = code in SQLITE_FULL, code & 0xFF in SQLITE_UNAVAILABLE
    else:
        is_full = sqlstate(error) == DISK_FULL
        is_unavailable = error.connection_invalidated or (
            isinstance(error, OperationalError) and sqlstate(error) != TOO_LONG
        )
    if is_full:
        return _full()
    if is_unavailable:
        return SiteError(UNAVAILABLE, "The site's database is unreachable or busy. Check it, and try again.")
    return None


def _full() -> SiteError:
    return SiteError(FULL, f"The site's disk is full, so nothing was changed. {MAKE_ROOM}")
