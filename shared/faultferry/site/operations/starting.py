"""Getting a site's state ready. Any number of processes may do it at once."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS
from sqlalchemy.exc import DBAPIError

from faultferry.errors import FaultFerryError
from faultferry.site.definition import SiteDefinition
from faultferry.site.jobs import leases
from faultferry.site.settings import Places
from faultferry.site.store import identity
from faultferry.site.store.database import migrate
from faultferry.site.store.outages import outage_in, root_cause
from faultferry.site.store.reserve import release_reserve
from faultferry.site.store.site import Site, database_file
from faultferry.site.store.sweeping import sweep_all

UPLOADS = ".uploads-in-progress"
OLDEST_SQLITE = (3, 35)  # the first with RETURNING, which the queue uses
SQLITE_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def starting(definition: SiteDefinition, places: Places) -> Iterator[Site]:
    """The site, migrated and tidied. An outage until the block ends is an error that gives its cause."""
    kind = definition.kind
    _check_sqlite(places)
    os.umask(0o077)  # all that a site writes is for its own user only
    try:
        site = Site(definition, places.home_of(kind), places)
        _occupy_home(site)
        identity.check_kind(site)
        migrate(site.engine, definition.folder / "migrations")
        identity.claim_places(site)
        DBOS.migrate(site.engine.url.render_as_string(hide_password=False))
        if site.is_embedded:  # so no other process is at work, and whatever a crash left can go at once
            leases.expire(site, after=-1)
            sweep_all(site, older_than=0)
        yield site
    except Exception as error:
        if outage := outage_in(error):
            raise FaultFerryError(f"{outage} The cause: {root_cause(error)}") from None
        if isinstance(error, DBAPIError) and getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in SQLITE_DAMAGED:
            raise FaultFerryError(
                f"{database_file(kind, places.home_of(kind))} is damaged ({error.orig}). "
                f"Make a new home from a backup, with `faultferry-{kind} restore`."
            ) from None
        raise


def lock_home(home: Path) -> tuple[int, bool]:
    """Gives the lock, which lasts until it is closed or the process ends, and whether the home was free."""
    lock = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return lock, False
    return lock, True


def _check_sqlite(places: Places) -> None:
    if not places.database_url and sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise FaultFerryError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and a site needs {'.'.join(map(str, OLDEST_SQLITE))} or "
            "newer. Install FaultFerry in a Python from conda-forge or uv, or give a PostgreSQL `database_url`."
        )


def _occupy_home(site: Site) -> None:
    lock, is_free = lock_home(site.home)
    if is_free:
        shutil.rmtree(site.home / UPLOADS, ignore_errors=True)
        release_reserve(site.home)  # so that it starts on a full disk
    elif site.is_embedded:
        raise FaultFerryError(
            f"A site is already running in {site.home}. Stop it first, or give another `home`. "
            "For several processes to share one site, give each the same `database_url`."
        )
    if not site.is_embedded:
        fcntl.flock(lock, fcntl.LOCK_SH)
    (site.home / UPLOADS).mkdir(exist_ok=True)
    tempfile.tempdir = str(site.home / UPLOADS)  # or uploads would leave recordings outside the home
