"""An embedded site as one zip file, and back."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine, inspect, select

from faultferry.errors import FaultFerryError
from faultferry.files import open_atomically, sync_folder
from faultferry.service.connection import TOKEN_FILE, SiteKind
from faultferry.site.definition import SiteDefinition
from faultferry.site.operations.starting import lock_home
from faultferry.site.settings import Places
from faultferry.site.store.identity import check_places
from faultferry.site.store.site import Site, database_file
from faultferry.site.store.storage import MARK_FILE, Storage
from faultferry.site.store.sweeping import naming_columns

SECRETS = (MARK_FILE, TOKEN_FILE, "signing.key", "tls.pem")


def back_up(definition: SiteDefinition, places: Places, path: Path) -> None:
    """The site may be running, and is never held up."""
    kind = definition.kind
    home = places.home_of(kind)
    if places.database_url or not database_file(kind, home).exists():
        raise FaultFerryError(
            f"{home} has no embedded {kind} site. Give its `home`. On PostgreSQL, use pg_dump and copy the storage."
        )
    if path.exists() or not path.parent.is_dir():
        raise FaultFerryError(f"{path} exists already, or its folder does not. Name a new file.")
    site = Site(definition, home, places)
    with site.sessions() as session:
        check_places(site, session)
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder,
        open_atomically(path, mode=0o600) as file,
        zipfile.ZipFile(file, "w", strict_timestamps=False) as archive,
    ):
        snapshot = database_file(kind, Path(folder))
        # A file that the snapshot names may be deleted before it is copied. A later snapshot does not name it.
        missing: set[str] = set()
        while absent := _add_files(site, _take_snapshot(site, snapshot), archive):
            if lost := absent & missing:
                raise FaultFerryError(f"The site's storage has lost {min(lost)}. Copy it from an earlier backup.")
            missing = absent
        for each in (snapshot, *(site.secrets / name for name in SECRETS)):
            if each.exists():
                archive.write(each, each.name)


def restore(kind: SiteKind, home: Path, path: Path) -> None:
    """Into a home that is absent or empty, so that nothing is ever overwritten."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock, is_free = lock_home(home)
    try:
        if not is_free or any(home.iterdir()):
            raise FaultFerryError(f"{home} is not empty. Give a new `home`, or stop the site and move its home aside.")
        home.chmod(0o700)
        with tempfile.TemporaryDirectory(dir=home, prefix=".") as folder:
            _unpack(kind, path, Path(folder))
            # The database comes last, since a site refuses to start on files that have none.
            for each in sorted(Path(folder).iterdir(), key=lambda each: (each.suffix == ".db", each.name != MARK_FILE)):
                each.rename(home / each.name)
        sync_folder(home)
    finally:
        os.close(lock)


def _take_snapshot(site: Site, path: Path) -> dict[Storage, set[str]]:
    """Gives the files that it names."""
    path.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(database_file(site.kind, site.home))) as live:
            live.execute("VACUUM INTO ?", [str(path)])
    except sqlite3.Error as error:
        raise FaultFerryError(f"The database cannot be copied: {error}. Check the space beside the backup.") from error
    with create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool).connect() as connection:
        # A database that is not migrated yet may lack a column.
        tables = inspect(connection).get_multi_columns()
        present = {(table, each["name"]) for (_, table), columns in tables.items() for each in columns}
        return {
            storage: {
                name
                for column in naming
                if (column.table.name, column.name) in present
                for name in connection.scalars(select(column))
                if name
            }
            for storage, naming in naming_columns(site).items()
        }


def _add_files(site: Site, named: dict[Storage, set[str]], archive: zipfile.ZipFile) -> set[str]:
    """Gives those that are not in the storage."""
    added, absent = set(archive.namelist()), set()
    for folder, storage in {"recordings": site.recordings, "models": site.models}.items():
        for name in named[storage]:
            if (entry := f"{folder}/{name}") not in added:
                try:
                    archive.writestr(entry, storage.get(name))
                except FileNotFoundError:
                    absent.add(entry)
    return absent


def _unpack(kind: SiteKind, path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if not {database_file(kind, folder).name, MARK_FILE} <= set(archive.namelist()):
                raise FaultFerryError(f"{path} is not the backup of a {kind} site. Give a file that backup made.")
            for entry in archive.infolist():
                name = Path(entry.filename)
                if entry.is_dir() or str(name.parent) not in (".", "recordings", "models") or name.name == "..":
                    continue
                (folder / name.parent).mkdir(mode=0o700, exist_ok=True)
                with archive.open(entry) as content, open_atomically(folder / name, mode=0o600) as file:
                    shutil.copyfileobj(content, file)
    except zipfile.BadZipFile as error:
        raise FaultFerryError(f"{path} is damaged, or is not a backup ({error}). Give another.") from error
