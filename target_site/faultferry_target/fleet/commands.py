"""The command that lists the fleet."""

from faultferry.service import target_schemas
from faultferry.service.target_client import TargetClient


def assets(site: TargetClient, wanted: target_schemas.FleetFilter) -> list[target_schemas.Asset]:
    """List the fleet: each asset's active model, verdict and latest diagnosis, and whatever is amiss."""
    return site.assets(**dict(wanted))


COMMANDS = [assets]
