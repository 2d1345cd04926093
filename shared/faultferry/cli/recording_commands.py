"""The commands that look at recordings, or convert them."""

from pathlib import Path
from typing import Annotated

from pydantic import RootModel
from typer import Argument, Option, Typer

import faultferry as ff
from faultferry.cli.commands import command
from faultferry.cli.wording import in_words
from faultferry.models.inspection import ModelSummary, RecordingSummary
from faultferry.recordings import flea
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.rotation_text import orders_as_text, speed_in_words


class Inspected(RootModel[list[RecordingSummary]]):
    pass


class Converted(RootModel[dict[str, dict[str, int]]]):
    """How many recordings each domain has of each label."""


def inspect(
    reading: ReadOptions,
    path: Path,
    plot: Annotated[Path | None, Option(help="Also draw the recordings in this .png, .svg or .pdf file.")] = None,
) -> ModelSummary | Inspected:
    """Show recordings as they were understood, or all that a model file holds."""
    found = ff.inspect(path, plot=plot, **reading.model_dump())
    return Inspected(found) if isinstance(found, list) else found


def convert_flea(
    folder: Annotated[Path, Argument(help="NASA's FLEA data, as it was downloaded and unpacked.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder, for <profile>/<label>/<files>.")],
) -> Converted:
    """Turn NASA's FLEA actuator data into an ordinary data set."""
    return Converted(flea.convert_flea(folder, output))


def add_recording_commands(app: Typer) -> None:
    command(app)(inspect)
    command(app)(convert_flea)


@in_words.register
def _inspected(inspected: Inspected) -> str:
    """Recordings that were understood alike are described once."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for found in inspected.root:
        channels = (f"{name} [{found.units[name]}]" if name in found.units else name for name in found.channels)
        left_out = ", ".join(f"{name} ({reason})" for name, reason in found.left_out.items())
        rotation = {"speed": speed_in_words(found.speed), "orders": orders_as_text(found.orders)}
        if isinstance(found.speed, str):
            rotation["speed"] = f"{rotation['speed']}, in {found.units.get(found.speed, 'rpm')}"
        facts = (
            f"  channels  {', '.join(channels)}",
            f"  rate      {found.rate:g} Hz",
            *(f"  {title:10}{text}" for title, text in rotation.items() if text),
            f"  left out  {left_out or '-'}",
            *(f"  warning   {warning}" for warning in found.warnings),
        )
        label = f", label {found.label}" if found.label else ""
        length = f"{found.samples} samples, {found.samples / found.rate:g} s"
        alike.setdefault(facts, []).append(f"{found.name}: {length}{label}")
    return "\n\n".join("\n".join([*names, *facts]) for facts, names in alike.items())


@in_words.register
def _converted(converted: Converted) -> str:
    return "\n".join(
        f"{domain}: {', '.join(f'{count} {label}' for label, count in counts.items())}"
        for domain, counts in converted.root.items()
    )
