"""Each diagnosis's severity and evidence."""

import sqlalchemy as sa
from alembic import op

revision = "target_3"
down_revision = "target_2"


def upgrade() -> None:
    op.add_column("diagnoses", sa.Column("severity", sa.Double))
    op.add_column("diagnoses", sa.Column("evidence", sa.JSON, nullable=False, server_default="[]"))
