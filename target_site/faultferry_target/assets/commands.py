"""The commands that manage assets and their recordings."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from typer import Argument, Option

from faultferry.cli.arguments import (
    Anchors,
    Label,
    RecordedAt,
    anchor_files,
    files_under,
    labelled_files,
)
from faultferry.cli.output import progress_bar
from faultferry.errors import OptionError, SiteError
from faultferry.options import Options
from faultferry.recordings.options import ReadOptions, RotationOptions
from faultferry.service import schemas, target_schemas
from faultferry.service.alarm_schemas import SENSITIVITY
from faultferry.service.target_client import TargetClient

OfSource = Annotated[bool, Option("--of-source", help="The recordings that upload-source stored.")]


class NewAssets(Options):
    model: schemas.Name | None = Field(None, description="The pulled model for a new asset. By default, the only one.")
    source: schemas.Name | None = Field(None, description=target_schemas.NewAsset.model_fields["source"].description)
    tag: schemas.Name | None = Field(None, description="Give each asset this tag.")


def create_asset(
    site: TargetClient,
    rotation: RotationOptions,
    name: str,
    model: Annotated[str | None, Option(help="The pulled model to diagnose it with. By default, the only one.")] = None,
    source: Annotated[str | None, Option(help=target_schemas.NewAsset.model_fields["source"].description)] = None,
    tag: Annotated[
        list[str] | None, Option(help="May be repeated. It starts from the model of the tag's pool.")
    ] = None,
) -> target_schemas.Asset:
    """Add one machine or sensor position."""
    return site.create_asset(name, model or only_model(site), source, tags=tag or [], **dict(rotation))


def change_asset(
    site: TargetClient,
    rotation: RotationOptions,
    name: str,
    tag: Annotated[list[str] | None, Option(help="Add this tag. May be repeated.")] = None,
    untag: Annotated[list[str] | None, Option(help="Remove this tag. May be repeated.")] = None,
    silent_hours: Annotated[float | None, Option(help="Hours with no new recording until it is silent.")] = None,
    sensitivity: Annotated[Literal["low", "normal", "high", "default"] | None, Option(help=SENSITIVITY)] = None,
    replaced_at: Annotated[
        str | None, Option(help="When its part was replaced, so that it starts afresh from then. never undoes that.")
    ] = None,
    clear_speed: Annotated[bool, Option("--clear-speed", help="Forget its speed.")] = False,
    clear_orders: Annotated[bool, Option("--clear-orders", help="Forget its orders.")] = False,
) -> target_schemas.Asset:
    """Change an asset's tags, sensitivity, speed or orders, when it counts as silent, or when it starts afresh."""
    changes: dict[str, object] = {}
    if clear_speed or rotation.speed:
        changes["speed"] = rotation.speed
    if clear_orders or rotation.all_orders:
        changes["orders"] = rotation.all_orders
    if tag or untag:
        changes["tags"] = [each for each in [*site.asset(name).tags, *(tag or [])] if each not in (untag or [])]
    if silent_hours is not None:
        changes["silent_hours"] = silent_hours
    if sensitivity:
        changes["sensitivity"] = None if sensitivity == "default" else sensitivity
    if replaced_at is not None:
        changes["replaced_at"] = None if replaced_at == "never" else replaced_at
    return site.change_asset(name, **changes)


def delete_asset(site: TargetClient, name: str) -> target_schemas.Asset:
    """Delete an asset for good, with its recordings, diagnoses and adapted models."""
    return site.delete_asset(name)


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


def upload_source(
    site: TargetClient, reading: ReadOptions, asset: str, paths: list[Path], label: Label = None
) -> schemas.Upload:
    """Store the source's own labelled recordings, which only the non-private methods use."""
    with progress_bar("Uploading") as progress:
        return site.upload_source(asset, labelled_files(paths, label), reading, progress)


def recordings(site: TargetClient, asset: str, of_source: OfSource = False) -> list[schemas.StoredRecording]:
    """List an asset's recordings, in the order in which they were recorded."""
    return site.recordings(asset, of_source=of_source)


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


def remove_recording(
    site: TargetClient, asset: str, recording_id: int, of_source: OfSource = False
) -> schemas.StoredRecording:
    """Delete one of an asset's recordings."""
    return site.remove_recording(asset, recording_id, of_source=of_source)


def ensure_asset(site: TargetClient, name: str, new: NewAssets) -> None:
    """Create it if it is new, and give it the tag."""
    try:
        tags = site.asset(name).tags
    except SiteError as error:
        if error.status != 404:
            raise
        site.create_asset(name, new.model or only_model(site), new.source, tags=[new.tag] if new.tag else [])
    else:
        if new.tag and new.tag not in tags:
            site.change_asset(name, tags=[*tags, new.tag])


def only_model(site: TargetClient) -> str:
    if len(names := sorted({pulled.name for pulled in site.models()})) != 1:
        raise SiteError(422, f"Say with --model which model a new asset uses. Pulled: {', '.join(names) or 'none'}.")
    return names[0]


COMMANDS = [create_asset, change_asset, delete_asset, upload, upload_source, recordings, label, remove_recording]
