"""The `faultferry-source` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, confirm, echo

from faultferry.cli.arguments import Label, ModelOutput, labelled_files
from faultferry.cli.commands import command, new_app
from faultferry.cli.output import progress_bar, worded
from faultferry.cli.server_commands import add_server_commands
from faultferry.cli.site_commands import Days, Wait, add_shared_commands
from faultferry.errors import FaultFerryError
from faultferry.files import write_atomically
from faultferry.options import TrainOptions
from faultferry.recordings.options import ReadOptions
from faultferry.service import schemas, source_schemas
from faultferry.service.source_client import SourceClient
from faultferry_source.versions import wording  # noqa: F401  # registers the words for a disclosure

app = new_app("The data owner's site: train on private recordings, and publish only signed weights.")
add_server_commands(app, "source", "faultferry_source.app")


@command(app)
def create_dataset(site: SourceClient, name: str) -> source_schemas.Dataset:
    """Start an empty dataset."""
    return site.create_dataset(name)


@command(app)
def delete_dataset(site: SourceClient, name: str) -> source_schemas.Dataset:
    """Delete a dataset and its recordings for good. The models trained on it stay."""
    return site.delete_dataset(name)


@command(app)
def datasets(site: SourceClient) -> list[source_schemas.Dataset]:
    """List the datasets."""
    return site.datasets()


@command(app)
def upload(
    site: SourceClient,
    reading: ReadOptions,
    dataset: str,
    paths: list[Path],
    label: Label = None,
) -> schemas.Upload:
    """Store labelled recordings, from folders laid out as <label>/<files> or from manifests."""
    with progress_bar("Uploading") as progress:
        return site.upload(dataset, labelled_files(paths, label), reading, progress)


@command(app)
def recordings(site: SourceClient, dataset: str) -> list[schemas.StoredRecording]:
    """List a dataset's recordings."""
    return site.recordings(dataset)


@command(app)
def remove_recording(site: SourceClient, dataset: str, recording_id: int) -> schemas.StoredRecording:
    """Delete one of a dataset's recordings."""
    return site.remove_recording(dataset, recording_id)


@command(app)
def train(
    site: SourceClient,
    options: TrainOptions,
    dataset: str,
    model: Annotated[str | None, Option(help="The model's name. By default, the dataset's.")] = None,
    wait: Wait = True,
) -> source_schemas.ModelVersion | schemas.Job:
    """Train a new version of a model. It stays private until published."""
    job = site.train(source_schemas.TrainingRequest.parse(dataset=dataset, model=model, **options.model_dump()))
    if not wait:
        return job
    with progress_bar("Training") as progress:
        return site.model(job.subject, site.wait(job.id, progress))


@command(app)
def models(site: SourceClient) -> list[source_schemas.ModelVersion]:
    """List the model versions."""
    return site.models()


@command(app)
def disclosure(site: SourceClient, model: str, version: int) -> source_schemas.Disclosure:
    """Show all that a version's file holds and reveals, with its membership audit."""
    return site.disclosure(model, version)


@command(app)
def publish(
    site: SourceClient,
    model: str,
    version: int,
    override: Annotated[
        str | None, Option(metavar="REASON", help="Publish although it has not passed its audit.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first. Only a terminal is asked.")] = False,
) -> source_schemas.ModelVersion:
    """Show a version's disclosure, sign the version, and let the partners invited to that model pull it."""
    shown = site.disclosure(model, version)
    echo(f"{worded(shown.model_copy(update={'refusal': None}))}\n", err=True)
    if shown.refusal and not override:
        raise FaultFerryError(shown.refusal)  # as the site would, but before the question below
    if sys.stdin.isatty() and not yes:
        confirm("A file that a partner has pulled cannot be recalled. Publish it?", abort=True, err=True)
    return site.publish(model, version, digest=shown.digest, override=override)


@command(app)
def withdraw(site: SourceClient, model: str, version: int) -> source_schemas.ModelVersion:
    """Stop further pulls of a version. Partners' sites flag their copies when they next ask."""
    return site.withdraw(model, version)


@command(app)
def download(site: SourceClient, model: str, version: int, output: ModelOutput) -> None:
    """Save a version's file. Once published, it can be carried to a partner by hand."""
    write_atomically(output, site.weights(model, version), mode=0o600)


@command(app)
def invite(
    site: SourceClient,
    partner: str,
    model: Annotated[list[str], Option(help="A model that the partner may pull. Repeat it for more.")],
    days: Days = None,
) -> source_schemas.InvitedPartner:
    """Print an invitation. It is a secret, and is shown only once."""
    return site.invite(partner, model, days)


@command(app)
def revoke_partner(site: SourceClient, partner: str) -> source_schemas.Partner:
    """Stop a partner's pulls at once. What it has pulled stays with it."""
    return site.revoke_partner(partner)


@command(app)
def partners(site: SourceClient) -> list[source_schemas.Partner]:
    """List the partners."""
    return site.partners()


add_shared_commands(app, SourceClient)
