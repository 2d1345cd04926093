"""Datasets and model versions."""

import sqlalchemy as sa

from faultferry.site.store.migrations.columns import create_table, required, unique

revision = "source_1"
down_revision = None


def upgrade() -> None:
    create_table("datasets", required("name", sa.String), unique("datasets", "name"), sqlite_autoincrement=True)
    create_table(
        "model_versions",
        required("name", sa.String),
        required("version", sa.Integer),
        required("digest", sa.String),
        required("manifest", sa.String),
        required("examination", sa.String),
        required("membership", sa.String),
        required("recordings", sa.JSON),
        required("published", sa.Boolean),
        required("withdrawn", sa.Boolean),
        unique("model_versions", "name", "version"),
    )
