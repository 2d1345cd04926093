"""The commands that diagnose, and list diagnoses."""

from pathlib import Path

from faultferry import files
from faultferry.cli.arguments import (
    AssetModel,
    CsvOutput,
    RecordedAt,
    files_under,
)
from faultferry.cli.output import progress_bar
from faultferry.models.results import Diagnosis
from faultferry.recordings.options import ReadOptions
from faultferry.service import target_schemas
from faultferry.service.diagnoses_csv import stored_rows, write_csv
from faultferry.service.target_client import TargetClient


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


COMMANDS = [diagnose, diagnoses]
