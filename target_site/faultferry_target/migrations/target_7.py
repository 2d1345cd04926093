"""Each new diagnosis's indicators and spectra, and the indexes that its trend and its thinning read."""

import sqlalchemy as sa
from alembic import op

revision = "target_7"
down_revision = "target_6"


def upgrade() -> None:
    op.add_column("diagnoses", sa.Column("channels", sa.JSON))
    op.add_column("diagnoses", sa.Column("channels_hash", sa.Integer))
    op.add_column("diagnoses", sa.Column("indicators", sa.LargeBinary))
    op.add_column("diagnoses", sa.Column("spectra", sa.String))
    op.drop_index("ix_diagnoses_asset_id", "diagnoses")
    charted = ["asset_id", "recorded_at", "id", "healthy", "stopped", "severity", "channels_hash", "indicators"]
    op.create_index("ix_diagnoses_asset_id", "diagnoses", charted)
    whole = sa.text("spectra IS NOT NULL AND feedback IS NULL")
    columns = ["asset_id", "recorded_at", "id"]
    op.create_index("ix_diagnoses_to_thin", "diagnoses", columns, sqlite_where=whole, postgresql_where=whole)
