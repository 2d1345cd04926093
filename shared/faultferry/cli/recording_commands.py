"""The commands that look at recordings."""

from pathlib import Path

from typer import Typer

import faultferry as ff
from faultferry.cli.commands import command
from faultferry.models.inspection import ModelSummary, RecordingSummary
from faultferry.recordings.options import ReadOptions


def inspect(reading: ReadOptions, path: Path) -> ModelSummary | list[RecordingSummary]:
    """Show recordings as they were understood, or all that a model file holds."""
    return ff.inspect(path, **reading.model_dump())


def add_recording_commands(app: Typer) -> None:
    command(app)(inspect)
