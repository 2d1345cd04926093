"""What reading each recording's file left out."""

import sqlalchemy as sa
from alembic import op

revision = "shared_3"
down_revision = "shared_2"


def upgrade() -> None:
    op.add_column("recordings", sa.Column("notes", sa.JSON, nullable=False, server_default="[]"))
