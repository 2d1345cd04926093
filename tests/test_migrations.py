from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from faultferry.errors import FaultFerryError
from faultferry.service import tables
from faultferry.service.database import migrate
from faultferry.service.settings import Places
from faultferry.service.site import Site


@pytest.mark.parametrize("on_postgres", [False, True])
@pytest.mark.parametrize("kind", ["source", "target"])
def test_the_migrations_build_exactly_the_declared_tables(request, kind, on_postgres, tmp_path):
    places = Places(database_url=request.getfixturevalue("postgres").new_database()) if on_postgres else None
    site = Site(kind, tmp_path / "100% odd: home", places)
    for _ in range(2):
        migrate(site.engine, import_module(f"faultferry_{kind}.app").MIGRATIONS)
    declared = [tables.Base.metadata, import_module(f"faultferry_{kind}.tables").Base.metadata]
    with site.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), declared) == []


def test_a_later_releases_database_is_refused(tmp_path):
    site, migrations = Site("source", tmp_path), import_module("faultferry_source.app").MIGRATIONS
    migrate(site.engine, migrations)
    with site.engine.begin() as connection:
        connection.exec_driver_sql(
            "UPDATE alembic_version SET version_num = 'source_99' WHERE version_num = 'source_1'"
        )
    with pytest.raises(FaultFerryError, match="source_99, which a later release"):
        migrate(site.engine, migrations)


def test_the_sites_never_share_a_home(tmp_path):
    Site("source", tmp_path).engine.connect().close()
    with pytest.raises(FaultFerryError, match="its own --home"):
        Site("target", tmp_path)
