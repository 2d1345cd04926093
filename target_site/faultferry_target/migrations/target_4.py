"""Stopped machines, the one diagnosis of each file that counts, and requests with an Idempotency-Key."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import create_table, reference, required, unique

revision = "target_4"
down_revision = "target_3"


def upgrade() -> None:
    op.add_column("diagnoses", sa.Column("stopped", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("diagnoses", sa.Column("suspect", sa.Boolean))
    op.execute(
        "UPDATE diagnoses SET suspect = NOT healthy "
        "WHERE id IN (SELECT max(id) FROM diagnoses GROUP BY asset_id, samples_hash, recorded_at)"
    )
    counted = sa.text("suspect IS NOT NULL")
    columns = ["asset_id", "recorded_at", "suspect", "id"]
    op.create_index("ix_diagnoses_counted", "diagnoses", columns, sqlite_where=counted, postgresql_where=counted)
    op.create_index("ix_diagnoses_samples", "diagnoses", ["asset_id", "samples_hash", "recorded_at"])
    create_table(
        "diagnosis_requests",
        reference("diagnosis_requests", "asset_id", "assets"),
        *(required(name, sa.String) for name in ("idempotency_key", "request_hash")),
        required("diagnoses", sa.JSON),
        unique("diagnosis_requests", "asset_id", "idempotency_key"),
    )
