"""Assets, each one machine or sensor position, and their recordings."""

from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.methods.anchors import anchor_classes
from faultferry.models.manifest import Manifest
from faultferry.service import recordings, schemas
from faultferry.service.database import insert_new, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Paging, PathNumber, ThisSite, Transaction
from faultferry.service.tables import RecordingRow
from faultferry.service.uploads import FilesForm
from faultferry_target.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow

router = APIRouter(prefix="/assets", tags=["assets"], dependencies=ADMINISTRATOR_ONLY)


class AssetFiles(FilesForm):
    anchor: list[str] = Field(
        [],
        description="The class, where it is known: one for all the files, or one for each. "
        "* takes it from the label column, or from the folders in a zip.",
    )


def find_asset(session: Session, name: str) -> AssetRow:
    return one(session, select(AssetRow).filter_by(name=name), f'There is no asset "{name}". Create it first.')


@router.post("", status_code=201)
def create_asset(session: Transaction, new: schemas.NewAsset) -> schemas.Asset:
    """The asset starts with the pulled model as its model 1, so it can diagnose at once."""
    pulled = find_pulled(session, new.model, new.source)
    asset = AssetRow(name=new.name, source=pulled.source, model=pulled.name, active_model=1)
    session.add(AssetModelRow(asset=asset, pulled=pulled, number=1, digest=pulled.digest, manifest=pulled.manifest))
    insert_new(session, f'There is already an asset "{new.name}". Upload to it, or choose another name.')
    return _describe(session, asset)


@router.get("")
def list_assets(session: Transaction, paging: Paging) -> schemas.Page[schemas.Asset]:
    return paging.page(session, select(AssetRow).order_by(AssetRow.name), lambda row: _describe(session, row))


@router.get("/{name}")
def get_asset(session: Transaction, name: str) -> schemas.Asset:
    return _describe(session, find_asset(session, name))


@router.post("/{name}/recordings", status_code=201)
def upload_recordings(
    site: ThisSite, session: Transaction, name: str, form: Annotated[AssetFiles, Form()]
) -> schemas.Upload:
    """Stores all the files or none. They must suit the asset's model. File and folder names are never labels."""
    asset = find_asset(session, name)
    manifest = Manifest.model_validate_json(find_pulled(session, asset.model, asset.source.name).manifest)
    uploaded = form.read(form.anchor)
    manifest.layout.conform(uploaded)
    anchor_classes(uploaded, manifest)
    return recordings.store_recordings(site, session, asset.id, uploaded, form.notes)


@router.get("/{name}/recordings")
def list_recordings(session: Transaction, name: str, paging: Paging) -> schemas.Page[schemas.StoredRecording]:
    return paging.page(session, recordings.recordings_of(find_asset(session, name).id), recordings.describe)


@router.delete("/{name}/recordings/{recording_id}")
def remove_recording(
    site: ThisSite, session: Transaction, name: str, recording_id: PathNumber
) -> schemas.StoredRecording:
    return recordings.remove_recording(site, session, find_asset(session, name).id, recording_id)


def _describe(session: Session, asset: AssetRow) -> schemas.Asset:
    count = session.scalars(select(func.count(RecordingRow.id)).filter_by(owner=asset.id)).one()
    return schemas.Asset(
        name=asset.name, source=asset.source.name, model=asset.model, recordings=count, active_model=asset.active_model
    )
