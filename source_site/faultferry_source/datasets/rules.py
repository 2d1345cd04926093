"""Datasets of labelled recordings. Samples go in, and no route gives them back."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.methods.training_layout import usual_channels
from faultferry.options import MIN_WINDOW
from faultferry.recordings.layout import Layout
from faultferry.recordings.names import key
from faultferry.recordings.reading import each_note_once
from faultferry.recordings.recording import Recording
from faultferry.recordings.rotation import Speed
from faultferry.service import schemas, source_schemas
from faultferry.site.store.database import find_one, insert_new, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.recordings import Incoming, RecordingStore, delete_owner, with_usual
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.tables import DatasetRow

COMPARED = 100  # of the stored recordings, whose usual channels an upload must have


def find_dataset(session: Session, name: str) -> DatasetRow:
    return find_one(session, select(DatasetRow).filter_by(name=name), f'There is no dataset "{name}". Create it first.')


def create_dataset(work: UnitOfWork, new: source_schemas.NewDataset) -> source_schemas.Dataset:
    work.session.add(dataset := DatasetRow(name=new.name))
    insert_new(work.session, f'There is already a dataset "{new.name}". Upload to it, or choose another name.')
    work.audit("created", f"dataset {new.name}")
    return _describe(work.session, dataset)


def list_datasets(session: Session, paging: Paging) -> schemas.Page[source_schemas.Dataset]:
    return paging.page(session, select(DatasetRow).order_by(DatasetRow.name), lambda row: _describe(session, row))


def get_dataset(session: Session, name: str) -> source_schemas.Dataset:
    return _describe(session, find_dataset(session, name))


def delete_dataset(work: UnitOfWork, name: str) -> source_schemas.Dataset:
    use_reserve(work.session)
    lock_for_writing(work.session)
    described = _describe(work.session, dataset := find_dataset(work.session, name))
    delete_owner(work.site, work.session, dataset)
    work.audit("deleted", f"dataset {name}", f"{sum(described.recordings.values())} recordings")
    return described


def upload_recordings(work: UnitOfWork, name: str, files: Incoming) -> schemas.Upload:
    store = RecordingStore(work.site, work.session, find_dataset(work.session, name))
    usual_speed = files.rotation.speed or store.owner.speed
    uploaded = files.read(usual_speed)
    used = with_usual(uploaded, usual_speed, store.owner.orders, files.notes)
    known: Sequence[RecordingRow | Recording] = work.session.scalars(store.query.limit(COMPARED)).all() or used
    of_each = [_signal_channels(each.channels, each.speed or usual_speed) for each in known]
    first = known[of_each.index(signals := usual_channels(of_each))]
    Layout(signals, min(recording.rate for recording in used), MIN_WINDOW, first.units).conform(used)
    upload = store.add(uploaded, files.notes)
    store.remember_rotation(files.rotation)
    work.audit("uploaded", f"dataset {name}", f"{len(uploaded)} recordings")
    return upload


def list_recordings(site: Site, session: Session, name: str, paging: Paging) -> schemas.Page[schemas.StoredRecording]:
    return RecordingStore(site, session, find_dataset(session, name)).page(paging)


def remove_recording(work: UnitOfWork, name: str, recording_id: int) -> schemas.StoredRecording:
    use_reserve(work.session)
    removed = RecordingStore(work.site, work.session, find_dataset(work.session, name)).remove(recording_id)
    work.audit("deleted", f"recording {recording_id} of dataset {name}")
    return removed


def _signal_channels(channels: Sequence[str], speed: Speed | None) -> tuple[str, ...]:
    return tuple(each for each in channels if not (isinstance(speed, str) and key(each) == key(speed)))


def _describe(session: Session, dataset: DatasetRow) -> source_schemas.Dataset:
    counts = select(RecordingRow.label, func.count()).filter_by(owner=dataset.id).group_by(RecordingRow.label)
    by_label = {str(label): count for label, count in session.execute(counts)}
    named = select(RecordingRow.name, RecordingRow.notes).filter_by(owner=dataset.id).order_by(RecordingRow.id)
    notes = each_note_once(session.execute(named.where(func.json_array_length(RecordingRow.notes) > 0)))
    return source_schemas.Dataset(
        name=dataset.name, recordings=by_label, speed=dataset.speed, orders=dataset.orders, notes=notes
    )
