"""The commands for partners."""

from typing import Annotated

from typer import Option

from faultferry.cli.site_commands import Days
from faultferry.service import source_schemas
from faultferry.service.source_client import SourceClient


def invite(
    site: SourceClient,
    partner: str,
    model: Annotated[list[str], Option(help="A model that the partner may pull. Repeat it for more.")],
    days: Days = None,
) -> source_schemas.InvitedPartner:
    """Print an invitation. It is a secret, and is shown only once."""
    return site.invite(partner, model, days)


def revoke_partner(site: SourceClient, partner: str) -> source_schemas.Partner:
    """Stop a partner's pulls at once. What it has pulled stays with it."""
    return site.revoke_partner(partner)


def partners(site: SourceClient) -> list[source_schemas.Partner]:
    """List the partners."""
    return site.partners()


COMMANDS = [invite, revoke_partner, partners]
