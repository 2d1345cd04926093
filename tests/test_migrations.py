from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from faultferry.errors import FaultFerryError
from faultferry.service import tables
from faultferry.service.database import migrate
from faultferry.service.site import Site


@pytest.mark.parametrize("kind", ["source", "target"])
def test_the_migrations_build_exactly_the_declared_tables(kind, tmp_path):
    site = Site(kind, tmp_path / "100% odd: home")
    for _ in range(2):
        migrate(site.engine, import_module(f"faultferry_{kind}.app").MIGRATIONS)
    declared = [tables.Base.metadata, import_module(f"faultferry_{kind}.tables").Base.metadata]
    with site.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), declared) == []


def test_the_sites_never_share_a_home(source):
    with pytest.raises(FaultFerryError, match="its own --home"):
        Site("target", source.home)
