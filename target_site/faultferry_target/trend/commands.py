"""The command that shows an asset's trend."""

from faultferry.service import target_schemas, trend_schemas
from faultferry.service.target_client import TargetClient
from faultferry_target.trend import wording  # noqa: F401


def trend(site: TargetClient, period: target_schemas.Period, asset: str) -> trend_schemas.Trend:
    """Show how an asset's severity and indicators have changed, and its alarms, models and replacements."""
    return site.trend(asset, period.since, period.until)


COMMANDS = [trend]
