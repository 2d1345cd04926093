"""Sources, pulled models, assets with their tags, models and diagnoses, pools and batches."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import create_table, reference, required, unique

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
        required("silent_hours", sa.Double),
        sa.Column("replaced_at", sa.DateTime(timezone=True)),
        unique("assets", "name"),
        sqlite_autoincrement=True,
    )
    create_table(
        "asset_tags",
        reference("asset_tags", "asset_id", "assets"),
        required("tag", sa.String),
        unique("asset_tags", "asset_id", "tag"),
    )
    create_table(
        "asset_models",
        reference("asset_models", "asset_id", "assets"),
        reference("asset_models", "pulled_id", "pulled_models"),
        required("number", sa.Integer),
        sa.Column("trusted", sa.Boolean),
        *(sa.Column(name, sa.String) for name in ("waiting", "pool")),
        required("to_label", sa.JSON),
        *(required(name, sa.String) for name in ("digest", "manifest")),
        unique("asset_models", "asset_id", "number"),
    )
    create_table(
        "pool_models",
        reference("pool_models", "pulled_id", "pulled_models"),
        required("number", sa.Integer),
        required("trusted", sa.Boolean),
        *(required(name, sa.String) for name in ("tag", "digest", "manifest")),
        unique("pool_models", "tag", "number"),
    )
    create_table(
        "batches",
        required("key", sa.String),
        sa.Column("idempotency_key", sa.String),
        required("request", sa.JSON),
        unique("batches", "key"),
        unique("batches", "idempotency_key"),
    )
    op.create_table(
        "diagnoses",
        required("id", sa.BigInteger().with_variant(sa.Integer, "sqlite")),  # a fleet can make over 2**31
        *(required(name, sa.DateTime(timezone=True)) for name in ("created_at", "recorded_at")),
        reference("diagnoses", "asset_id", "assets"),
        required("model", sa.Integer),
        *(required(name, sa.Boolean) for name in ("healthy", "unfamiliar")),
        *(required(name, sa.String) for name in ("samples_hash", "recording", "label")),
        required("confidence", sa.Double),
        *(required(name, sa.JSON) for name in ("problems", "timeline")),
        sa.PrimaryKeyConstraint("id", name="pk_diagnoses"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_diagnoses_asset_id", "diagnoses", ["asset_id", "recorded_at", "id", "healthy"])
