"""The `faultferry-target` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faultferry.cli.arguments import Anchors, CsvOutput, Label, anchor_files, files_under, labelled_files
from faultferry.cli.commands import command, new_app
from faultferry.cli.output import progress_bar, write_csv
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import Wait, add_shared_commands
from faultferry.models.results import Diagnosis
from faultferry.options import AdaptOptions
from faultferry.recordings.options import ReadOptions
from faultferry.service import schemas, source_schemas, target_schemas
from faultferry.service.target_client import TargetClient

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
) -> target_schemas.Asset:
    """Add one machine or sensor position."""
    return site.create_asset(name, model, source)


@command(app)
def delete_asset(site: TargetClient, name: str) -> target_schemas.Asset:
    """Delete an asset for good, with its recordings, diagnoses and adapted models."""
    return site.delete_asset(name)


@command(app)
def assets(site: TargetClient) -> list[target_schemas.Asset]:
    """List the assets."""
    return site.assets()


@command(app)
def upload(
    site: TargetClient,
    reading: ReadOptions,
    asset: str,
    paths: Annotated[list[Path] | None, Argument()] = None,
    anchors: Anchors = None,
) -> schemas.Upload:
    """Store an asset's recordings. Folder names are not taken as labels, except under --anchors."""
    with progress_bar("Uploading") as progress:
        return site.upload(asset, files_under(paths or []), reading, progress, anchors=anchor_files(anchors))


@command(app)
def upload_source(
    site: TargetClient, reading: ReadOptions, asset: str, paths: list[Path], label: Label = None
) -> schemas.Upload:
    """Store the source's own labelled recordings, which only the non-private methods use."""
    with progress_bar("Uploading") as progress:
        return site.upload_source(asset, labelled_files(paths, label), reading, progress)


@command(app)
def recordings(site: TargetClient, asset: str, of_source: OfSource = False) -> list[schemas.StoredRecording]:
    """List an asset's recordings."""
    return site.recordings(asset, of_source=of_source)


@command(app)
def remove_recording(
    site: TargetClient, asset: str, recording_id: int, of_source: OfSource = False
) -> schemas.StoredRecording:
    """Delete one of an asset's recordings."""
    return site.remove_recording(asset, recording_id, of_source=of_source)


@command(app)
def adapt(
    site: TargetClient,
    options: AdaptOptions,
    asset: str,
    version: Annotated[
        int | None, Option(help=target_schemas.AdaptationRequest.model_fields["version"].description)
    ] = None,
    wait: Wait = True,
) -> target_schemas.AssetModel | schemas.Job:
    """Adapt the source model to an asset's recordings, and show the report."""
    job = site.adapt(target_schemas.AdaptationRequest.parse(asset=asset, version=version, **options.model_dump()))
    if not wait:
        return job
    with progress_bar("Adapting") as progress:
        return site.asset_model(asset, site.wait(job.id, progress))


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
def diagnose(
    site: TargetClient,
    reading: ReadOptions,
    asset: str,
    paths: list[Path],
    model: Annotated[int | None, Option(help="One of the asset's models. By default, the active one.")] = None,
    output: CsvOutput = None,
) -> list[Diagnosis]:
    """Diagnose recordings of an asset."""
    with progress_bar("Diagnosing") as progress:
        diagnoses = site.diagnose(asset, files_under(paths), reading, progress, model=model).diagnoses
    if output:
        write_csv(output, diagnoses)
    return diagnoses


@command(app)
def diagnoses(site: TargetClient, asset: str, output: CsvOutput = None) -> list[target_schemas.StoredDiagnosis]:
    """List the diagnoses that an asset's active models have made, oldest first."""
    stored = site.diagnoses(asset)
    if output:
        write_csv(output, stored)
    return stored


add_shared_commands(app, TargetClient)
