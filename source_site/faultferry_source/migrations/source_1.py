"""Datasets and model versions."""

import sqlalchemy as sa

from faultferry.service.migrations.columns import create_table, reference, required, unique

revision = "source_1"
down_revision = None


def upgrade() -> None:
    create_table("datasets", required("name", sa.String), unique("datasets", "name"))
    create_table(
        "model_versions",
        reference("model_versions", "dataset_id", "datasets"),
        required("name", sa.String),
        required("version", sa.Integer),
        required("digest", sa.String),
        required("manifest", sa.String),
        required("published", sa.Boolean),
        unique("model_versions", "name", "version"),
    )
