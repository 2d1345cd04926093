"""The commands for an asset's models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faultferry import files
from faultferry.cli.arguments import (
    AssetModel,
    ModelOutput,
)
from faultferry.service import target_schemas
from faultferry.service.target_client import TargetClient


def report(
    site: TargetClient, asset: str, number: Annotated[int | None, Argument()] = None
) -> target_schemas.AssetModel:
    """Show the report on one of an asset's models, by default the newest."""
    return site.asset_model(asset, number) if number else site.asset_models(asset)[-1]


def activate(site: TargetClient, asset: str, number: int) -> target_schemas.AssetModel:
    """Diagnose with this model from now on. An earlier number rolls back."""
    return site.activate(asset, number)


def download(site: TargetClient, asset: str, output: ModelOutput, model: AssetModel = None) -> None:
    """Save one of an asset's models as a file, which `faultferry predict` opens."""
    files.write_atomically(output, site.weights(asset, model or site.asset(asset).active_model))


def export(
    site: TargetClient,
    asset: str,
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    model: AssetModel = None,
) -> None:
    """Save one of an asset's models as an ONNX file, which diagnoses raw windows without torch."""
    files.write_atomically(output, site.onnx(asset, model or site.asset(asset).active_model))


COMMANDS = [report, activate, download, export]
