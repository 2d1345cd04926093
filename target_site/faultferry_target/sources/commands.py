"""The commands that bring models from a source site."""

import os.path
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faultferry.service import source_schemas, target_schemas
from faultferry.service.target_client import TargetClient


def add_source(
    site: TargetClient,
    name: str,
    invitation: Annotated[str, Argument(help="A file that holds the invitation, its text, or - for standard input.")],
    new_key: Annotated[
        bool, Option("--new-key", help=target_schemas.NewSource.model_fields["new_key"].description)
    ] = False,
) -> target_schemas.Source:
    """Add a source site from its invitation, under a name of your choice."""
    return site.add_source(name, _text_of(invitation), new_key=new_key)


def sources(site: TargetClient) -> list[target_schemas.Source]:
    """List the sources."""
    return site.sources()


def offered(site: TargetClient, source: str) -> list[source_schemas.ModelVersion]:
    """Ask a source which models this site may pull, and flag those that it has withdrawn."""
    return site.offered(source)


def pull(
    site: TargetClient,
    source: str,
    model: str,
    version: Annotated[int | None, Option(help="By default, the latest that is published.")] = None,
) -> target_schemas.PulledModel:
    """Download a model, and check its digest and signature."""
    return site.pull(source, model, version)


def import_(site: TargetClient, source: str, file: Path) -> target_schemas.PulledModel:
    """Take a source's published file that was carried here by hand, and check its digest and signature."""
    return site.import_model(source, file)


def models(
    site: TargetClient, asset: Annotated[str | None, Argument()] = None
) -> list[target_schemas.PulledModel] | list[target_schemas.AssetModel]:
    """List the pulled models, or one asset's."""
    return site.asset_models(asset) if asset else site.models()


def _text_of(invitation: str) -> str:
    if invitation == "-":
        return sys.stdin.read()
    if os.path.isfile(invitation):  # noqa: PTH113  # Path raises on text that is too long for a name, and quotes it
        return Path(invitation).read_text(encoding="utf-8-sig", errors="replace")
    return invitation


COMMANDS = [add_source, sources, offered, pull, import_, models]
