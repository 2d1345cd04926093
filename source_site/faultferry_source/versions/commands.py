"""The commands that train, review and publish models."""

import sys
from typing import Annotated

from typer import Option, confirm, echo

from faultferry.cli.arguments import ModelOutput
from faultferry.cli.output import progress_bar, worded
from faultferry.cli.site_commands import Wait
from faultferry.errors import FaultFerryError
from faultferry.files import write_atomically
from faultferry.options import TrainOptions
from faultferry.service import schemas, source_schemas
from faultferry.service.source_client import SourceClient
from faultferry_source.versions import wording  # noqa: F401  # registers the words for a disclosure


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


def models(site: SourceClient) -> list[source_schemas.ModelVersion]:
    """List the model versions."""
    return site.models()


def disclosure(site: SourceClient, model: str, version: int) -> source_schemas.Disclosure:
    """Show all that a version's file holds and reveals, with its membership audit."""
    return site.disclosure(model, version)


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


def withdraw(site: SourceClient, model: str, version: int) -> source_schemas.ModelVersion:
    """Stop further pulls of a version. Partners' sites flag their copies when they next ask."""
    return site.withdraw(model, version)


def download(site: SourceClient, model: str, version: int, output: ModelOutput) -> None:
    """Save a version's file. Once published, it can be carried to a partner by hand."""
    write_atomically(output, site.weights(model, version), mode=0o600)


COMMANDS = [train, models, disclosure, publish, withdraw, download]
