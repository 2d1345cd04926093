"""Sources, pulled models, assets, their models and their diagnoses."""

import sqlalchemy as sa

from faultferry.service.migrations.columns import create_table, reference, required, unique

revision = "target_1"
down_revision = None


def upgrade() -> None:
    create_table(
        "sources",
        *(required(name, sa.String) for name in ("name", "url", "token", "public_key")),
        sa.Column("certificate", sa.String),
        unique("sources", "name"),
    )
    create_table(
        "pulled_models",
        reference("pulled_models", "source_id", "sources"),
        *(required(name, sa.String) for name in ("name", "digest", "manifest")),
        *(required(name, sa.Integer) for name in ("version", "size")),
        required("withdrawn", sa.Boolean),
        unique("pulled_models", "source_id", "name", "version"),
    )
    create_table(
        "assets",
        reference("assets", "source_id", "sources"),
        *(required(name, sa.String) for name in ("name", "model")),
        required("active_model", sa.Integer),
        unique("assets", "name"),
        sqlite_autoincrement=True,
    )
    create_table(
        "asset_models",
        reference("asset_models", "asset_id", "assets"),
        reference("asset_models", "pulled_id", "pulled_models"),
        required("number", sa.Integer),
        *(required(name, sa.String) for name in ("digest", "manifest")),
        sa.Column("waiting", sa.String),
        unique("asset_models", "asset_id", "number"),
    )
    create_table(
        "diagnoses",
        reference("diagnoses", "asset_id", "assets"),
        required("model", sa.Integer),
        required("diagnosis", sa.JSON),
    )
