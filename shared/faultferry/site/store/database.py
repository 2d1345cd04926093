"""Opening a site's database, and bringing its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Column, Connection, Engine, Select, bindparam, create_engine, event, select, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, object_mapper

from faultferry.errors import FaultFerryError, SiteError
from faultferry.site.store.tables import Columns

Row = TypeVar("Row")
MIGRATIONS = Path(__file__).parent / "migrations"
LOCK_WAIT_SECONDS = 30
LOCK_IDLE_SECONDS = 15  # after which PostgreSQL takes a lock away from a process that is frozen or cut off
WRITE_LOCK = int.from_bytes(b"fferry")
# The user's URL may override these. Without them, a server that has vanished holds requests up for minutes.
CONNECTING = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5", "keepalives_interval": "2"}


def open_database(url: URL, *, short_transactions: bool = False) -> Engine:
    """With `short_transactions`, PostgreSQL ends any that idles, and not only one that has the write lock."""
    # Without hide_parameters, a failed statement would log a source's token.
    options = {"pool_size": 10, "max_overflow": -1, "hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, **options)
        setup = [
            f"PRAGMA {each}" for each in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
        ]
    else:
        url = url.set(drivername="postgresql+psycopg", query=CONNECTING | dict(url.query))
        engine = create_engine(url, pool_pre_ping=True, **options)
        setup = ["SET TIME ZONE 'UTC'", f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'"]
        if short_transactions:
            setup.append(f"SET idle_in_transaction_session_timeout = '{LOCK_IDLE_SECONDS}s'")

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for statement in setup:
            connection.execute(statement)
        connection.commit()

    return engine


def migrate(engine: Engine, site_migrations: Path) -> None:
    """Apply the shared migrations and the site's own, all or none."""
    config = Config()
    config.set_main_option("path_separator", "newline")
    for option, value in {
        "script_location": str(MIGRATIONS),
        "version_locations": f"{MIGRATIONS / 'versions'}\n{site_migrations}",
    }.items():
        config.set_main_option(option, value.replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with _without_foreign_keys(engine) as connection, Session(connection) as session, session.begin():
        lock_for_writing(session)
        current = set(MigrationContext.configure(connection).get_current_heads())
        if unknown := current - {script.revision for script in scripts.walk_revisions()}:
            raise FaultFerryError(
                f"The database is at revision {', '.join(sorted(unknown))}, which a later release or another "
                "program made. Install that release of FaultFerry, or restore a backup from before the upgrade."
            )
        if current != set(scripts.get_heads()):
            config.attributes["connection"] = connection
            command.upgrade(config, "heads")
            _check_foreign_keys(connection)


@contextmanager
def _without_foreign_keys(engine: Engine) -> Iterator[Connection]:
    """SQLite alters a table by dropping it for a copy, at which its foreign keys would fail, or delete rows."""
    with engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")  # which does nothing within a transaction
            connection.commit()
        try:
            yield connection
        finally:
            connection.invalidate()  # so that it never serves a request


def _check_foreign_keys(connection: Connection) -> None:
    if connection.dialect.name == "sqlite" and (row := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise FaultFerryError(
            f"The upgrade was undone, since a row of {row.table} would refer to none in {row.parent}. "
            "Go on with the earlier release, and report this."
        )


def lock_for_writing(session: Session) -> None:
    """Take the site's one write lock until the transaction ends, so that what it reads still holds when it commits.

    It may be taken again, which shows PostgreSQL that its holder is alive, and fails if the lock was lost.
    """
    driver = session.connection().connection.driver_connection
    if not isinstance(driver, sqlite3.Connection):
        limit = f"set_config('idle_in_transaction_session_timeout', '{LOCK_IDLE_SECONDS}s', true)"
        session.execute(text(f"SELECT {limit}, pg_advisory_xact_lock({WRITE_LOCK})"))
    elif not driver.in_transaction:
        session.connection().exec_driver_sql("BEGIN IMMEDIATE")


def check_not_deleted(session: Session, row: Columns) -> None:
    """For a dataset or an asset that was found before the write lock was taken."""
    if not session.scalar(_id_in(object_mapper(row).c.id), {"number": row.id}):
        raise SiteError(404, "The dataset or asset was deleted in the meantime. Create it again.")


@cache
def _id_in(column: Column[int]) -> Select[int]:
    return select(column).where(column == bindparam("number"))


def find_one(session: Session, query: Select[Row], missing: str) -> Row:
    """The first row, or a 404 with the message `missing`."""
    row = session.scalar(query.limit(1))
    if row is None:
        raise SiteError(404, missing)
    return row


def insert_new(session: Session, taken: str) -> None:
    """Write the session's new rows, or give a 409 with the message `taken` if one is a duplicate."""
    try:
        session.flush()
    except IntegrityError as error:
        raise SiteError(409, taken) from error
