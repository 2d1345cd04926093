"""Deleting the files that no row names. A file is put before its row commits, and deleted after its row is gone."""

import pkgutil
import re
import time
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Column, Select, bindparam, event, select
from sqlalchemy.orm import Session, SessionTransaction

from faultferry.site.store.database import lock_for_writing
from faultferry.site.store.outages import ignoring_outage
from faultferry.site.store.site import Site
from faultferry.site.store.storage import Storage
from faultferry.site.store.tables import FILE_FOLDER, Base

BATCH = 100
HOUR = 3600
WAITING = "samples to sweep"
LEFT_FOR_LATER = "Files that are no longer needed are left for a later sweep"
OWN_FILES = re.compile(r"[0-9a-f]{64}|\.[0-9a-f]+\.partial")

Naming = Sequence[Column[Any]]


def sweep_afterwards(site: Site, session: Session, digests: Collection[str]) -> None:
    """Once the transaction commits or fails, delete those of these samples that no recording has."""
    if WAITING not in session.info:  # one sweep serves all that a transaction asks for
        session.info[WAITING] = waiting = set[str]()

        @event.listens_for(session, "after_transaction_end")
        def sweep(_: Session, transaction: SessionTransaction) -> None:
            if waiting and transaction.parent is None:
                with ignoring_outage(LEFT_FOR_LATER):
                    _sweep(site, site.recordings, naming_columns(site)[site.recordings], waiting)
                waiting.clear()

    session.info[WAITING].update(digests)


def sweep_models(site: Site, digests: Iterable[str]) -> None:
    """Delete those of these model files that no row names."""
    _sweep(site, site.models, naming_columns(site)[site.models], digests)


def sweep_all(site: Site, older_than: float) -> None:
    """For what a crash or an outage left behind. Younger files may belong to a request that is under way."""
    for storage, naming in naming_columns(site).items():
        written_at, limit = storage.written_at(), time.time() - older_than
        _sweep(
            site,
            storage,
            naming,
            [name for name, at in written_at.items() if at <= limit and OWN_FILES.fullmatch(name)],
        )


def keep_sweeping(site: Site) -> None:
    while True:
        with ignoring_outage(LEFT_FOR_LATER):
            sweep_all(site, older_than=HOUR)
        time.sleep(HOUR)


def naming_columns(site: Site) -> dict[Storage, Naming]:
    """The columns that are declared to name each store's files."""
    own = site.definition.tables
    return {site.recordings: _declared(own, "recordings"), site.models: _declared(own, "models")}


@cache
def _declared(own_tables: str, folder: str) -> Naming:
    own = pkgutil.resolve_name(own_tables)
    tables = [*Base.metadata.tables.values(), *own.metadata.tables.values()]
    return [column for table in tables for column in table.columns if column.info.get(FILE_FOLDER) == folder]


def batches(names: Iterable[str]) -> list[list[str]]:
    listed = list(names)
    return [listed[start : start + BATCH] for start in range(0, len(listed), BATCH)]


def _sweep(site: Site, storage: Storage, naming: Naming, names: Iterable[str]) -> None:
    for batch in batches(names):
        with site.sessions.begin() as session:
            if _unnamed(session, naming, batch):
                lock_for_writing(session)
                for name in _unnamed(session, naming, batch):
                    lock_for_writing(session)  # which fails if the lock was lost to slow storage
                    storage.delete(name)


def _unnamed(session: Session, naming: Naming, names: list[str]) -> set[str]:
    return set(names).difference(*(session.connection().scalars(_named(each), {"names": names}) for each in naming))


@cache
def _named(column: Column[Any]) -> Select[Any]:
    return select(column).where(column.in_(bindparam("names", expanding=True)))
