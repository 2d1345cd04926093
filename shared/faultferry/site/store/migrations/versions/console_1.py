"""The consoles' sessions."""

import sqlalchemy as sa

from faultferry.site.store.migrations.columns import create_table, required, unique

revision = "console_1"
down_revision = "shared_1"


def upgrade() -> None:
    token = sa.ForeignKey("tokens.id", name="fk_sign_ins_token_id", ondelete="CASCADE")
    create_table(
        "sign_ins",
        sa.Column("token_id", sa.Integer, token, nullable=False),
        required("hash", sa.String),
        required("notice", sa.JSON),
        unique("sign_ins", "hash"),
    )
