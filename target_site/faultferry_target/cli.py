"""The `faultferry-target` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faultferry import files
from faultferry.cli.arguments import (
    Anchors,
    CsvOutput,
    Label,
    ModelOutput,
    RecordedAt,
    anchor_files,
    files_under,
    labelled_files,
)
from faultferry.cli.commands import command, new_app
from faultferry.cli.output import progress_bar, write_csv
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import add_shared_commands
from faultferry.errors import OptionError
from faultferry.models.results import Diagnosis
from faultferry.recordings.options import ReadOptions
from faultferry.service import schemas, source_schemas, target_schemas
from faultferry.service.diagnoses_csv import stored_rows
from faultferry.service.target_client import TargetClient
from faultferry_target.fleet_commands import add_fleet_commands

AssetModel = Annotated[int | None, Option(help="One of the asset's models. By default, the active one.")]
OfSource = Annotated[bool, Option("--of-source", help="The recordings that upload-source stored.")]

app = new_app("The operator's site: pull a model, adapt it to each asset, and diagnose.")
add_server_commands(app, "target", "faultferry_target.app")


@command(app)
def add_source(
    site: TargetClient,
    name: str,
    invitation: Annotated[str, Argument(help="The invitation, or - to read it from standard input.")],
    new_key: Annotated[
        bool, Option("--new-key", help=target_schemas.NewSource.model_fields["new_key"].description)
    ] = False,
) -> target_schemas.Source:
    """Add a source site from its invitation, under a name of your choice."""
    return site.add_source(name, sys.stdin.read() if invitation == "-" else invitation, new_key=new_key)


@command(app)
def sources(site: TargetClient) -> list[target_schemas.Source]:
    """List the sources."""
    return site.sources()


@command(app)
def offered(site: TargetClient, source: str) -> list[source_schemas.ModelVersion]:
    """Ask a source which models this site may pull, and flag those that it has withdrawn."""
    return site.offered(source)


@command(app)
def pull(
    site: TargetClient,
    source: str,
    model: str,
    version: Annotated[int | None, Option(help="By default, the latest that is published.")] = None,
) -> target_schemas.PulledModel:
    """Download a model, and check its digest and signature."""
    return site.pull(source, model, version)


@command(app)
def import_(site: TargetClient, source: str, file: Path) -> target_schemas.PulledModel:
    """Take a source's published file that was carried here by hand, and check its digest and signature."""
    return site.import_model(source, file)


@command(app)
def models(
    site: TargetClient, asset: Annotated[str | None, Argument()] = None
) -> list[target_schemas.PulledModel] | list[target_schemas.AssetModel]:
    """List the pulled models, or one asset's."""
    return site.asset_models(asset) if asset else site.models()


@command(app)
def create_asset(
    site: TargetClient,
    name: str,
    model: Annotated[str, Option(help="The pulled model to diagnose it with.")],
    source: Annotated[str | None, Option(help=target_schemas.NewAsset.model_fields["source"].description)] = None,
    tag: Annotated[
        list[str] | None, Option(help="May be repeated. It starts from the model of the tag's pool.")
    ] = None,
) -> target_schemas.Asset:
    """Add one machine or sensor position."""
    return site.create_asset(name, model, source, tags=tag or [])


@command(app)
def change_asset(
    site: TargetClient,
    name: str,
    tag: Annotated[list[str] | None, Option(help="Add this tag. May be repeated.")] = None,
    untag: Annotated[list[str] | None, Option(help="Remove this tag. May be repeated.")] = None,
    silent_hours: Annotated[float | None, Option(help="Hours with no new recording until it is silent.")] = None,
    replaced_at: Annotated[
        str | None, Option(help="When its part was replaced, so that it starts afresh from then. never undoes that.")
    ] = None,
) -> target_schemas.Asset:
    """Change an asset's tags, when it counts as silent, or when it starts afresh."""
    changes: dict[str, object] = {}
    if tag or untag:
        changes["tags"] = [each for each in [*site.asset(name).tags, *(tag or [])] if each not in (untag or [])]
    if silent_hours is not None:
        changes["silent_hours"] = silent_hours
    if replaced_at is not None:
        changes["replaced_at"] = None if replaced_at == "never" else replaced_at
    return site.change_asset(name, **changes)


@command(app)
def delete_asset(site: TargetClient, name: str) -> target_schemas.Asset:
    """Delete an asset for good, with its recordings, diagnoses and adapted models."""
    return site.delete_asset(name)


@command(app)
def assets(site: TargetClient, wanted: target_schemas.FleetFilter) -> list[target_schemas.Asset]:
    """List the fleet: each asset's active model, verdict and latest diagnosis, and whatever is amiss."""
    return site.assets(**dict(wanted))


@command(app)
def upload(
    site: TargetClient,
    reading: ReadOptions,
    asset: str,
    paths: Annotated[list[Path] | None, Argument()] = None,
    anchors: Anchors = None,
    recorded_at: RecordedAt = None,
) -> schemas.Upload:
    """Store an asset's recordings. Folder names are not taken as labels, except under --anchors."""
    with progress_bar("Uploading") as progress:
        return site.upload(
            asset, files_under(paths or [], recorded_at), reading, progress, anchors=anchor_files(anchors)
        )


@command(app)
def upload_source(
    site: TargetClient, reading: ReadOptions, asset: str, paths: list[Path], label: Label = None
) -> schemas.Upload:
    """Store the source's own labelled recordings, which only the non-private methods use."""
    with progress_bar("Uploading") as progress:
        return site.upload_source(asset, labelled_files(paths, label), reading, progress)


@command(app)
def recordings(site: TargetClient, asset: str, of_source: OfSource = False) -> list[schemas.StoredRecording]:
    """List an asset's recordings, in the order in which they were recorded."""
    return site.recordings(asset, of_source=of_source)


@command(app)
def label(
    site: TargetClient,
    asset: str,
    recording_id: int,
    label: Annotated[str | None, Argument(help="One of the model's classes.")] = None,
    clear: Annotated[bool, Option("--clear", help="Take its label away.")] = False,
) -> schemas.StoredRecording:
    """Make a stored recording an anchor of the next adaptation."""
    if clear == (label is not None):
        raise OptionError("Give either a class or --clear.")
    return site.label(asset, recording_id, label)


@command(app)
def remove_recording(
    site: TargetClient, asset: str, recording_id: int, of_source: OfSource = False
) -> schemas.StoredRecording:
    """Delete one of an asset's recordings."""
    return site.remove_recording(asset, recording_id, of_source=of_source)


add_fleet_commands(app)


@command(app)
def report(
    site: TargetClient, asset: str, number: Annotated[int | None, Argument()] = None
) -> target_schemas.AssetModel:
    """Show the report on one of an asset's models, by default the newest."""
    return site.asset_model(asset, number) if number else site.asset_models(asset)[-1]


@command(app)
def activate(site: TargetClient, asset: str, number: int) -> target_schemas.AssetModel:
    """Diagnose with this model from now on. An earlier number rolls back."""
    return site.activate(asset, number)


@command(app)
def download(site: TargetClient, asset: str, output: ModelOutput, model: AssetModel = None) -> None:
    """Save one of an asset's models as a file, which `faultferry predict` opens."""
    files.write_atomically(output, site.weights(asset, model or site.asset(asset).active_model))


@command(app)
def export(
    site: TargetClient,
    asset: str,
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    model: AssetModel = None,
) -> None:
    """Save one of an asset's models as an ONNX file, which diagnoses raw windows without torch."""
    files.write_atomically(output, site.onnx(asset, model or site.asset(asset).active_model))


@command(app)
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


@command(app)
def diagnoses(
    site: TargetClient, period: target_schemas.Period, asset: str, output: CsvOutput = None
) -> list[target_schemas.StoredDiagnosis]:
    """List the diagnoses that an asset's active models have made, in the order recorded."""
    stored = site.diagnoses(asset, period.since, period.until)
    if output:
        files.write_csv(output, stored_rows(stored))
    return stored


add_shared_commands(app, TargetClient)
