"""Opening a site's database, and bringing its schema up to date."""

import sqlite3
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Engine, Select, create_engine, event, select, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service.tables import Columns

Row = TypeVar("Row")
MIGRATIONS = Path(__file__).parent / "migrations"


def open_database(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30},
        max_overflow=-1,
        hide_parameters=True,  # or a failed statement would log a source's token
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")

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
    with Session(engine) as session, session.begin():
        lock_for_writing(session)
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "heads")


def lock_for_writing(session: Session) -> None:
    """Start the transaction with the write lock, so that what it reads still holds when it commits."""
    session.execute(text("BEGIN IMMEDIATE"))


def still_there(session: Session, row: Columns) -> None:
    """For a dataset or an asset that was found before the write lock was taken."""
    gone = "The dataset or asset was deleted in the meantime. Create it again."
    one(session, select(type(row)).filter_by(id=row.id), gone)


def one(session: Session, query: Select[Row], missing: str) -> Row:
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
