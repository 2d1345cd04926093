"""What each version's training left out."""

import sqlalchemy as sa
from alembic import op

revision = "source_3"
down_revision = "source_2"


def upgrade() -> None:
    op.add_column("model_versions", sa.Column("notes", sa.JSON, nullable=False, server_default="[]"))
