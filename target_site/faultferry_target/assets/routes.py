"""The REST routes for an asset, its recordings and its models."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import (
    PagingQuery,
    PathNumber,
    ThisSite,
    Transaction,
    Work,
)
from faultferry.site.http.downloads import FileDownload, saved_as
from faultferry.site.http.uploads import LabelledFiles
from faultferry_target.assets import models, recordings, rules
from faultferry_target.assets.forms import AssetFiles
from faultferry_target.fleet import rules as fleet

router = APIRouter(prefix="/assets", tags=["assets"])


@router.post("", status_code=201)
def create_asset(work: Work, new: target_schemas.NewAsset) -> target_schemas.Asset:
    """The asset has the pulled model as its model 1, so it can diagnose at once.

    If the pool of one of its tags has a trusted model, that is its model 2, and is active.
    """
    rules.create_asset(work, new)
    return fleet.get_asset(work.session, new.name)


@router.get("/{name}")
def get_asset(session: Transaction, name: str) -> target_schemas.Asset:
    return fleet.get_asset(session, name)


@router.patch("/{name}")
def change_asset(work: Work, name: str, changes: target_schemas.AssetChanges) -> target_schemas.Asset:
    """`tags` replaces all of its tags. The active model stays as it is."""
    rules.change_asset(work, name, changes)
    return fleet.get_asset(work.session, name)


@router.delete("/{name}")
def delete_asset(work: Work, name: str) -> target_schemas.Asset:
    """Deletes its recordings, its diagnoses and its adapted models too. A pool's models stay."""
    deleted = fleet.get_asset(work.session, name)
    rules.delete_asset(work, name)
    return deleted


@router.post("/{name}/recordings", status_code=201)
def upload_recordings(work: Work, name: str, form: Annotated[AssetFiles, Form()]) -> schemas.Upload:
    """Stores all the files or none. They must suit the asset's model. File and folder names are never labels.

    The asset remembers the form's speed and orders.
    """
    return recordings.upload_recordings(work, name, form)


@router.get("/{name}/recordings")
def list_recordings(
    site: ThisSite, session: Transaction, name: str, paging: PagingQuery
) -> schemas.Page[schemas.StoredRecording]:
    """In the order in which they were recorded."""
    return recordings.list_recordings(site, session, name, paging)


@router.patch("/{name}/recordings/{recording_id}")
def label_recording(
    work: Work, name: str, recording_id: PathNumber, anchor: target_schemas.Anchor
) -> schemas.StoredRecording:
    """Makes a stored recording an anchor of the next adaptation, or stops it being one."""
    return recordings.label_recording(work, name, recording_id, anchor)


@router.delete("/{name}/recordings/{recording_id}")
def remove_recording(work: Work, name: str, recording_id: PathNumber) -> schemas.StoredRecording:
    return recordings.remove_recording(work, name, recording_id)


@router.post("/{name}/source-recordings", status_code=201)
def upload_source_recordings(work: Work, name: str, form: Annotated[LabelledFiles, Form()]) -> schemas.Upload:
    """Labelled recordings that the source's owner handed over. Only a non-private job uses them."""
    return recordings.upload_source_recordings(work, name, form)


@router.get("/{name}/source-recordings")
def list_source_recordings(
    site: ThisSite, session: Transaction, name: str, paging: PagingQuery
) -> schemas.Page[schemas.StoredRecording]:
    return recordings.list_source_recordings(site, session, name, paging)


@router.delete("/{name}/source-recordings/{recording_id}")
def remove_source_recording(work: Work, name: str, recording_id: PathNumber) -> schemas.StoredRecording:
    return recordings.remove_source_recording(work, name, recording_id)


@router.get("/{name}/models")
def list_asset_models(session: Transaction, name: str, paging: PagingQuery) -> schemas.Page[target_schemas.AssetModel]:
    return models.list_asset_models(session, name, paging)


@router.get("/{name}/models/{number}")
def get_asset_model(session: Transaction, name: str, number: PathNumber) -> target_schemas.AssetModel:
    """With the report of its adaptation."""
    return models.get_asset_model(session, name, number)


@router.get("/{name}/models/{number}/weights", response_class=FileDownload)
def download_asset_model(work: Work, name: str, number: PathNumber) -> Response:
    """The model's safetensors file, which `faultferry predict` and `faultferry.load` open."""
    content = models.download_asset_model(work, name, number)
    return FileDownload(content, headers=saved_as(f"{name}-{number}.safetensors"))


@router.get("/{name}/models/{number}/onnx", response_class=FileDownload)
async def export_asset_model(work: Work, name: str, number: PathNumber) -> Response:
    """The model as one ONNX file, which takes raw windows. The site needs the `export` extra."""
    content = await models.export_asset_model(work, name, number)
    return FileDownload(content, headers=saved_as(f"{name}-{number}.onnx"))


@router.post("/{name}/models/{number}/activate")
def activate_asset_model(work: Work, name: str, number: PathNumber) -> target_schemas.AssetModel:
    """Diagnoses use this model from now on. Activating an earlier one rolls back."""
    return models.activate_asset_model(work, name, number)
