"""An asset's speed and orders."""

from faultferry.site.store.migrations.columns import add_rotation

revision = "target_2"
down_revision = "target_1"


def upgrade() -> None:
    add_rotation("assets")
