import shutil
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from faultferry.errors import FaultFerryError
from faultferry.site.settings import Places
from faultferry.site.store import database, tables
from faultferry.site.store.database import migrate
from faultferry.site.store.site import Site
from faultferry.site.store.sweeping import naming_columns
from support.states import SITES, migrations_of

STORED = sorted((Path(__file__).parents[1] / "stored").iterdir())
REBUILD = """
for table in ("assets", "tokens", "diagnoses", "recordings"):
        with op.batch_alter_table(table, recreate="always") as batch:
            batch.alter_column("created_at", nullable=True)
"""


def declared_by(kind):
    import_module(f"faultferry_{kind}.app")  # and so the tables of every feature
    return [tables.Base.metadata, import_module(f"faultferry_{kind}.tables").Base.metadata]


def populated(kind, stored, home):
    zipfile.ZipFile(stored / f"{kind}.zip").extract(f"{kind}.db", home)
    return Site(SITES[kind], home).engine


def tables_in(engine, kind):
    own, found = {name for each in declared_by(kind) for name in each.tables}, sa.MetaData()
    found.reflect(engine, only=lambda name, _: name in own)
    return found.sorted_tables


def rows_in(engine, of_tables):
    with engine.connect() as connection:
        return {table.name: connection.execute(table.select().order_by(table.c.id)).all() for table in of_tables}


def copied_to(url, engine, kind, home, monkeypatch):
    """The same rows at the same revisions, in PostgreSQL."""
    copy, upgrade = Site(SITES[kind], home, Places(database_url=url)).engine, database.command.upgrade
    with engine.connect() as connection, monkeypatch.context() as patch:
        heads = MigrationContext.configure(connection).get_current_heads()
        patch.setattr(database.command, "upgrade", lambda config, _: [upgrade(config, head) for head in heads])
        migrate(copy, migrations_of(kind))
    rows = rows_in(engine, tables_in(engine, kind))
    with copy.begin() as connection:
        for table in tables_in(copy, kind):
            for row in rows[table.name]:
                connection.execute(table.insert(), row._asdict())
    return copy


def with_one_more(statement, folder):
    """The target's migrations, and one after them."""
    shutil.copytree(migrations_of("target"), folder)
    head = ScriptDirectory(folder, version_locations=[folder]).get_current_head()
    header = f"from alembic import op\nrevision, down_revision = 'next', '{head}'\n"
    (folder / "next.py").write_text(f"{header}def upgrade():\n    {statement.strip()}\n")
    return folder


@pytest.mark.parametrize("on_postgres", [False, True])
@pytest.mark.parametrize("kind", ["source", "target"])
@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_the_migrations_keep_every_row_of_a_populated_home(request, stored, kind, on_postgres, tmp_path, monkeypatch):
    engine = populated(kind, stored, tmp_path)
    if on_postgres:
        url = request.getfixturevalue("postgres").new_database()
        engine = copied_to(url, engine, kind, tmp_path / "shared", monkeypatch)
    earlier = tables_in(engine, kind)
    rows = rows_in(engine, earlier)
    migrate(engine, migrations_of(kind))
    assert rows["recordings"]
    assert rows_in(engine, earlier) == rows
    names = {table.name for table in tables_in(engine, kind)}
    own = {"include_name": lambda name, what, _: what != "table" or name in names}  # the job queue has tables too
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=own), declared_by(kind)) == []


@pytest.mark.parametrize("kind", ["source", "target"])
def test_every_column_that_names_a_stored_file_is_declared(kind, tmp_path):
    zipfile.ZipFile(STORED[-1] / f"{kind}.zip").extractall(tmp_path)
    migrate((site := Site(SITES[kind], tmp_path)).engine, migrations_of(kind))
    with site.engine.connect() as connection:
        for storage, declared in naming_columns(site).items():
            files = storage.written_at().keys()
            columns = (
                column for metadata in declared_by(kind) for table in metadata.tables.values() for column in table.c
            )
            naming = {str(each) for each in columns if files & set(map(str, connection.scalars(sa.select(each))))}
            assert naming - {"diagnoses.samples_hash"} == set(map(str, declared))  # which keeps no file


def test_rebuilding_a_table_keeps_the_rows_that_refer_to_it_and_never_gives_an_id_again(tmp_path):
    engine = populated("target", STORED[0], tmp_path)
    migrate(engine, migrations_of("target"))
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO sign_ins VALUES (1, '2026-01-01 00:00:00', 1, 'hash', '[]')")
        connection.exec_driver_sql("DELETE FROM diagnoses")
        connection.exec_driver_sql("DELETE FROM recordings WHERE id > 3")

    def state():
        with engine.connect() as connection:
            counters = set(connection.exec_driver_sql("SELECT * FROM sqlite_sequence"))
            counted = set(connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"))
            keys = sa.inspect(connection).get_multi_foreign_keys()
        return rows_in(engine, tables_in(engine, "target")), counters, counted, keys

    before = state()
    migrate(engine, with_one_more(REBUILD, tmp_path / "migrations"))
    assert state() == before
    assert {("assets",), ("diagnoses",), ("recordings",)} <= before[2]
    assert all(table.c.created_at.nullable for table in tables_in(engine, "target") if table.name == "assets")
    with engine.connect() as connection, pytest.raises(sa.exc.IntegrityError, match="FOREIGN KEY"):
        connection.exec_driver_sql("DELETE FROM assets")


def test_a_migration_that_breaks_a_reference_is_undone(tmp_path):
    engine = populated("target", STORED[0], tmp_path)
    rows = rows_in(engine, tables_in(engine, "target"))
    with pytest.raises(FaultFerryError, match="would refer to none in assets"):
        migrate(engine, with_one_more('op.execute("DELETE FROM assets")', tmp_path / "migrations"))
    assert rows_in(engine, tables_in(engine, "target")) == rows


@pytest.mark.parametrize("on_postgres", [False, True])
@pytest.mark.parametrize("kind", ["source", "target"])
def test_the_migrations_build_exactly_the_declared_tables(request, kind, on_postgres, tmp_path):
    places = Places(database_url=request.getfixturevalue("postgres").new_database()) if on_postgres else None
    site = Site(SITES[kind], tmp_path / "100% odd: home", places)
    for _ in range(2):
        migrate(site.engine, migrations_of(kind))
    with site.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), declared_by(kind)) == []


def test_a_later_releases_database_is_refused(tmp_path):
    site, migrations = Site(SITES["source"], tmp_path), migrations_of("source")
    migrate(site.engine, migrations)
    with site.engine.begin() as connection:
        connection.exec_driver_sql(
            "UPDATE alembic_version SET version_num = 'source_99' WHERE version_num LIKE 'source%'"
        )
    with pytest.raises(FaultFerryError, match="source_99, which a later release"):
        migrate(site.engine, migrations)


def test_the_sites_never_share_a_home(tmp_path):
    Site(SITES["source"], tmp_path).engine.connect().close()
    with pytest.raises(FaultFerryError, match="its own `home`"):
        Site(SITES["target"], tmp_path)
