"""Each new diagnosis's indicators and spectra, and the index that its trend is read from."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import required

revision = "target_7"
down_revision = "target_6"


def upgrade() -> None:
    op.add_column("diagnoses", sa.Column("channels", sa.JSON))
    op.add_column("diagnoses", sa.Column("channels_hash", sa.Integer))
    op.add_column("diagnoses", sa.Column("indicators", sa.LargeBinary))
    op.drop_index("ix_diagnoses_asset_id", "diagnoses")
    charted = ["asset_id", "recorded_at", "id", "healthy", "stopped", "severity", "channels_hash", "indicators"]
    op.create_index("ix_diagnoses_asset_id", "diagnoses", charted)
    time = sa.DateTime(timezone=True)
    op.create_table(
        "diagnosis_details",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False, autoincrement=False),
        required("created_at", time),
        required("asset_id", sa.Integer),
        sa.Column("recorded_at", time),
        required("timeline", sa.JSON),
        required("spectra", sa.String),
        sa.PrimaryKeyConstraint("id", name="pk_diagnosis_details"),
        sa.ForeignKeyConstraint(["id"], ["diagnoses.id"], name="fk_diagnosis_details_id", ondelete="CASCADE"),
    )
    op.create_index("ix_diagnosis_details_asset_id", "diagnosis_details", ["asset_id", "recorded_at"])
