"""Getting a site's state ready. Any number of processes may do it at once."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS

from faultferry.errors import FaultFerryError
from faultferry.service import identity, leases
from faultferry.service.database import migrate
from faultferry.service.outages import outage_in, root_cause
from faultferry.service.settings import Places, SiteKind
from faultferry.service.site import Site
from faultferry.service.sweeping import sweep_all

UPLOADS = ".uploads-in-progress"


@contextmanager
def starting(kind: SiteKind, places: Places, migrations: Path) -> Iterator[Site]:
    """The site, migrated and tidied. An outage until the block ends is an error that gives its cause."""
    os.umask(0o077)  # all that a site writes is for its own user only
    try:
        site = Site(kind, places.home_of(kind), places)
        _move_in(site)
        identity.check_kind(site)
        migrate(site.engine, migrations)
        identity.claim_places(site)
        DBOS.migrate(site.engine.url.render_as_string(hide_password=False))
        if site.is_embedded:  # so no other process is at work, and whatever a crash left can go at once
            leases.expire(site, after=-1)
            sweep_all(site, older_than=0)
        yield site
    except Exception as error:
        if outage := outage_in(error):
            raise FaultFerryError(f"{outage} The cause: {root_cause(error)}") from None
        raise


def lock_home(home: Path) -> tuple[int, bool]:
    """Gives the lock, which lasts until it is closed or the process ends, and whether the home was free."""
    lock = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return lock, False
    return lock, True


def _move_in(site: Site) -> None:
    lock, is_free = lock_home(site.home)
    if is_free:
        shutil.rmtree(site.home / UPLOADS, ignore_errors=True)
    elif site.is_embedded:
        raise FaultFerryError(
            f"A site is already running in {site.home}. Stop it first, or give another --home. "
            "For several processes to share one site, give each the same --database-url."
        )
    if not site.is_embedded:
        fcntl.flock(lock, fcntl.LOCK_SH)
    (site.home / UPLOADS).mkdir(exist_ok=True)
    tempfile.tempdir = str(site.home / UPLOADS)  # or uploads would leave recordings outside the home
