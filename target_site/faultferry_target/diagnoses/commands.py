"""The commands that use an asset's models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from faultferry import files
from faultferry.cli.arguments import (
    CsvOutput,
    ModelOutput,
    RecordedAt,
    files_under,
)
from faultferry.cli.commands import command
from faultferry.cli.output import progress_bar
from faultferry.models.results import Diagnosis
from faultferry.recordings.options import ReadOptions
from faultferry.service import target_schemas
from faultferry.service.diagnoses_csv import stored_rows, write_csv
from faultferry.service.target_client import TargetClient

AssetModel = Annotated[int | None, Option(help="One of the asset's models. By default, the active one.")]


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


def diagnose(
    site: TargetClient,
    reading: ReadOptions,
    asset: str,
    paths: list[Path],
    model: AssetModel = None,
    recorded_at: RecordedAt = None,
    output: CsvOutput = None,
) -> list[Diagnosis]:
    """Diagnose recordings of an asset."""
    with progress_bar("Diagnosing") as progress:
        diagnoses = site.diagnose(asset, files_under(paths, recorded_at), reading, progress, model=model).diagnoses
    if output:
        write_csv(output, diagnoses)
    return diagnoses


def diagnoses(
    site: TargetClient, period: target_schemas.Period, asset: str, output: CsvOutput = None
) -> list[target_schemas.StoredDiagnosis]:
    """List the diagnoses that an asset's active models have made, in the order recorded."""
    stored = site.diagnoses(asset, period.since, period.until)
    if output:
        files.write_csv(output, stored_rows(stored))
    return stored


def add_model_commands(app: Typer) -> None:
    for function in (report, activate, download, export, diagnose, diagnoses):
        command(app)(function)
