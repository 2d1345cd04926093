"""An asset's own recordings, and the source's that a non-private method needs."""

from sqlalchemy.orm import Session

from faultferry.methods.anchors import anchor_classes, class_named
from faultferry.models.manifest import Manifest
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.recordings import Incoming, RecordingStore, with_usual
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms.conditions import note_arrival
from faultferry_target.assets.periods import assign_recording_times
from faultferry_target.assets.rules import find_asset
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetRow


def find_recording(site: Site, session: Session, asset: AssetRow, recording_id: int) -> RecordingRow:
    missing = f'The asset "{asset.name}" has no recording {recording_id}. List its recordings to see their ids.'
    return find_one(session, RecordingStore(site, session, asset).query.filter_by(id=recording_id), missing)


def latest_manifest(session: Session, asset: AssetRow) -> Manifest:
    """Of the version that the next adaptation starts from, whose classes may differ from the active model's."""
    return find_pulled(session, asset.model, asset.source.name).manifest


def upload_recordings(work: UnitOfWork, name: str, files: Incoming) -> schemas.Upload:
    asset = find_asset(work.session, name)
    return store_uploaded(work, asset, read_for_asset(work.session, asset, files), files)


def read_for_asset(session: Session, asset: AssetRow, files: Incoming) -> list[Recording]:
    """Checked against its model, and dated."""
    recordings = files.read(asset.speed)
    _checked_against_model(session, asset, with_usual(recordings, asset.speed, asset.orders, files.notes))
    assign_recording_times(recordings, files.notes)
    return recordings


def store_uploaded(work: UnitOfWork, asset: AssetRow, recordings: list[Recording], files: Incoming) -> schemas.Upload:
    store = RecordingStore(work.site, work.session, asset)
    upload = store.add(recordings, files.notes)
    store.remember_rotation(files.rotation)
    if upload.added:
        note_arrival(work.session, asset.id)
    work.audit("uploaded", f"asset {asset.name}", f"{len(recordings)} recordings")
    return upload


def list_recordings(site: Site, session: Session, name: str, paging: Paging) -> schemas.Page[schemas.StoredRecording]:
    return RecordingStore(site, session, find_asset(session, name)).page(paging)


def label_recording(
    work: UnitOfWork,
    name: str,
    recording_id: int,
    anchor: target_schemas.Anchor,
) -> schemas.StoredRecording:
    lock_for_writing(work.session)
    asset = find_asset(work.session, name)
    row = find_recording(work.site, work.session, asset, recording_id)
    row.label = anchor.label and class_named(anchor.label, latest_manifest(work.session, asset), row.name)
    work.audit(
        "labelled", f"recording {recording_id} of asset {name}", f"as {row.label}" if row.label else "as unknown"
    )
    return schemas.StoredRecording.model_validate(row)


def remove_recording(work: UnitOfWork, name: str, recording_id: int) -> schemas.StoredRecording:
    use_reserve(work.session)
    removed = RecordingStore(work.site, work.session, find_asset(work.session, name)).remove(recording_id)
    work.audit("deleted", f"recording {recording_id} of asset {name}")
    return removed


def upload_source_recordings(work: UnitOfWork, name: str, files: Incoming) -> schemas.Upload:
    asset = find_asset(work.session, name)
    uploaded = _checked_against_model(work.session, asset, files.read())
    upload = RecordingStore(work.site, work.session, asset, "source").add(uploaded, files.notes)
    work.audit("uploaded", f"asset {name}", f"{len(uploaded)} source recordings", non_private=True)
    return upload


def list_source_recordings(
    site: Site, session: Session, name: str, paging: Paging
) -> schemas.Page[schemas.StoredRecording]:
    return RecordingStore(site, session, find_asset(session, name), "source").page(paging)


def remove_source_recording(work: UnitOfWork, name: str, recording_id: int) -> schemas.StoredRecording:
    use_reserve(work.session)
    removed = RecordingStore(work.site, work.session, find_asset(work.session, name), "source").remove(recording_id)
    work.audit("deleted", f"source recording {recording_id} of asset {name}", non_private=True)
    return removed


def _checked_against_model(session: Session, asset: AssetRow, recordings: list[Recording]) -> list[Recording]:
    """Refuse channels, rates and labels that the asset's model does not have."""
    manifest = latest_manifest(session, asset)
    manifest.layout.conform(recordings)
    anchor_classes(recordings, manifest)
    return recordings
