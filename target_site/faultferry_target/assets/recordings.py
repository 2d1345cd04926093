"""An asset's own recordings, and the source's that a non-private method needs."""

from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import Field
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.methods.anchors import anchor_classes
from faultferry.models.manifest import Manifest
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import Audit, Paging, PathNumber, ThisSite, Transaction
from faultferry.site.http.uploads import FilesForm, LabelledFiles
from faultferry.site.store.database import lock_for_writing, one
from faultferry.site.store.recordings import Shelf, with_usual
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets.periods import settle_times
from faultferry_target.assets.rules import find_asset
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetRow

router = APIRouter(prefix="/assets/{name}", tags=["assets"])


class AssetFiles(FilesForm):
    anchor: list[str] = Field(
        [],
        description="The class, where it is known: one for all the files, or one for each. "
        "* takes it from the label column, or from the folders in a zip.",
    )


def find_recording(site: Site, session: Session, asset: AssetRow, recording_id: int) -> RecordingRow:
    missing = f'The asset "{asset.name}" has no recording {recording_id}. List its recordings to see their ids.'
    return one(session, Shelf(site, session, asset).query.filter_by(id=recording_id), missing)


def latest_manifest(session: Session, asset: AssetRow) -> Manifest:
    """Of the version that the next adaptation starts from, whose classes may differ from the active model's."""
    return Manifest.model_validate_json(find_pulled(session, asset.model, asset.source.name).manifest)


@router.post("/recordings", status_code=201)
def upload_recordings(
    site: ThisSite, session: Transaction, audit: Audit, name: str, form: Annotated[AssetFiles, Form()]
) -> schemas.Upload:
    """Stores all the files or none. They must suit the asset's model. File and folder names are never labels.

    The asset remembers the form's speed and orders.
    """
    shelf = Shelf(site, session, asset := find_asset(session, name))
    uploaded = form.read(form.anchor, asset.speed)
    _suited(session, asset, with_usual(uploaded, asset.speed, asset.orders, form.notes))
    settle_times(uploaded, form.notes)
    upload = shelf.store(uploaded, form.notes)
    shelf.remember(form)
    audit.add("uploaded", f"asset {name}", f"{len(uploaded)} recordings")
    return upload


@router.get("/recordings")
def list_recordings(
    site: ThisSite, session: Transaction, name: str, paging: Paging
) -> schemas.Page[schemas.StoredRecording]:
    """In the order in which they were recorded."""
    shelf = Shelf(site, session, find_asset(session, name))
    return paging.page(session, shelf.query, schemas.StoredRecording.model_validate)


@router.patch("/recordings/{recording_id}")
def label_recording(
    site: ThisSite,
    session: Transaction,
    audit: Audit,
    name: str,
    recording_id: PathNumber,
    anchor: target_schemas.Anchor,
) -> schemas.StoredRecording:
    """Makes a stored recording an anchor of the next adaptation, or stops it being one."""
    lock_for_writing(session)
    asset = find_asset(session, name)
    row = find_recording(site, session, asset, recording_id)
    row.label = anchor.label and _class_called(anchor.label, latest_manifest(session, asset))
    audit.add("labelled", f"recording {recording_id} of asset {name}", f"as {row.label}" if row.label else "as unknown")
    return schemas.StoredRecording.model_validate(row)


@router.delete("/recordings/{recording_id}")
def remove_recording(
    site: ThisSite, session: Transaction, audit: Audit, name: str, recording_id: PathNumber
) -> schemas.StoredRecording:
    use_reserve(session)
    removed = Shelf(site, session, find_asset(session, name)).remove(recording_id)
    audit.add("deleted", f"recording {recording_id} of asset {name}")
    return removed


@router.post("/source-recordings", status_code=201)
def upload_source_recordings(
    site: ThisSite, session: Transaction, audit: Audit, name: str, form: Annotated[LabelledFiles, Form()]
) -> schemas.Upload:
    """Labelled recordings that the source's owner handed over. Only a non-private job uses them."""
    asset = find_asset(session, name)
    uploaded = _suited(session, asset, form.read_labelled())
    upload = Shelf(site, session, asset, "source").store(uploaded, form.notes)
    audit.add("uploaded", f"asset {name}", f"{len(uploaded)} source recordings", non_private=True)
    return upload


@router.get("/source-recordings")
def list_source_recordings(
    site: ThisSite, session: Transaction, name: str, paging: Paging
) -> schemas.Page[schemas.StoredRecording]:
    shelf = Shelf(site, session, find_asset(session, name), "source")
    return paging.page(session, shelf.query, schemas.StoredRecording.model_validate)


@router.delete("/source-recordings/{recording_id}")
def remove_source_recording(
    site: ThisSite, session: Transaction, audit: Audit, name: str, recording_id: PathNumber
) -> schemas.StoredRecording:
    use_reserve(session)
    removed = Shelf(site, session, find_asset(session, name), "source").remove(recording_id)
    audit.add("deleted", f"source recording {recording_id} of asset {name}", non_private=True)
    return removed


def _suited(session: Session, asset: AssetRow, recordings: list[Recording]) -> list[Recording]:
    """Refuse channels, rates and labels that the asset's model does not have."""
    manifest = latest_manifest(session, asset)
    manifest.layout.conform(recordings)
    anchor_classes(recordings, manifest)
    return recordings


def _class_called(label: str, manifest: Manifest) -> str:
    if not (found := next((each for each in manifest.classes if key(each) == key(label)), None)):
        raise RecordingError(f'The model has no class "{label}". Give one of: {", ".join(manifest.classes)}.')
    return found
