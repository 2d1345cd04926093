"""A dataset's speed and orders."""

from faultferry.site.store.migrations.columns import add_rotation

revision = "source_2"
down_revision = "source_1"


def upgrade() -> None:
    add_rotation("datasets")
