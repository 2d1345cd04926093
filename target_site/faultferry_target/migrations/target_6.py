"""Notifiers, their deliveries, and the address that messages link to."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import create_table, owned_by, required, unique

revision = "target_6"
down_revision = "target_5"


def upgrade() -> None:
    create_table(
        "notifiers",
        *(required(name, sa.String) for name in ("name", "url")),
        sa.Column("secret", sa.String),
        required("tags", sa.JSON),
        unique("notifiers", "name"),
        sqlite_autoincrement=True,
    )
    asset = sa.ForeignKey("assets.id", name="fk_deliveries_asset_id", ondelete="CASCADE")
    create_table(
        "deliveries",
        owned_by("deliveries", "notifier_id", "notifiers"),
        sa.Column("asset_id", sa.Integer, asset),
        *(required(name, sa.String) for name in ("key", "state")),
        required("message", sa.JSON),
        required("attempts", sa.Integer),
        sa.Column("attempted_at", sa.DateTime(timezone=True)),
        sa.Column("error", sa.String),
        unique("deliveries", "key"),
    )
    for columns in (["notifier_id", "state", "asset_id"], ["asset_id"], ["attempted_at"]):
        op.create_index(f"ix_deliveries_{columns[0]}", "deliveries", columns)
    create_table("public_url", required("url", sa.String))
