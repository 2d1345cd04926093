"""Each recording's speed and orders."""

from faultferry.site.store.migrations.columns import add_rotation

revision = "shared_2"
down_revision = "console_1"


def upgrade() -> None:
    add_rotation("recordings")
