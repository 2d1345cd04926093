"""Datasets of labelled recordings. Samples go in, and no route gives them back."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form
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
from faultferry.site.http.dependencies import Audit, Paging, PathNumber, ThisSite, Transaction
from faultferry.site.http.uploads import LabelledFiles
from faultferry.site.store.database import insert_new, lock_for_writing, one
from faultferry.site.store.recordings import Shelf, delete_owner, with_usual
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import RecordingRow
from faultferry_source.tables import DatasetRow

COMPARED = 100  # of the stored recordings, whose usual channels an upload must have

router = APIRouter(prefix="/datasets", tags=["datasets"])


def find_dataset(session: Session, name: str) -> DatasetRow:
    return one(session, select(DatasetRow).filter_by(name=name), f'There is no dataset "{name}". Create it first.')


@router.post("", status_code=201)
def create_dataset(session: Transaction, audit: Audit, new: source_schemas.NewDataset) -> source_schemas.Dataset:
    session.add(dataset := DatasetRow(name=new.name))
    insert_new(session, f'There is already a dataset "{new.name}". Upload to it, or choose another name.')
    audit.add("created", f"dataset {new.name}")
    return _describe(session, dataset)


@router.get("")
def list_datasets(session: Transaction, paging: Paging) -> schemas.Page[source_schemas.Dataset]:
    return paging.page(session, select(DatasetRow).order_by(DatasetRow.name), lambda row: _describe(session, row))


@router.get("/{name}")
def get_dataset(session: Transaction, name: str) -> source_schemas.Dataset:
    return _describe(session, find_dataset(session, name))


@router.delete("/{name}")
def delete_dataset(site: ThisSite, session: Transaction, audit: Audit, name: str) -> source_schemas.Dataset:
    """Deletes its recordings too. The models trained on it stay."""
    use_reserve(session)
    lock_for_writing(session)
    described = _describe(session, dataset := find_dataset(session, name))
    delete_owner(site, session, dataset)
    audit.add("deleted", f"dataset {name}", f"{sum(described.recordings.values())} recordings")
    return described


@router.post("/{name}/recordings", status_code=201)
def upload_recordings(
    site: ThisSite, session: Transaction, audit: Audit, name: str, form: Annotated[LabelledFiles, Form()]
) -> schemas.Upload:
    """Stores all the files or none. The dataset remembers the form's speed and orders."""
    shelf = Shelf(site, session, find_dataset(session, name))
    usual_speed = form.speed or shelf.owner.speed
    uploaded = form.read_labelled(usual_speed)
    used = with_usual(uploaded, usual_speed, shelf.owner.orders, form.notes)
    known: Sequence[RecordingRow | Recording] = session.scalars(shelf.query.limit(COMPARED)).all() or used
    of_each = [_signal_channels(each.channels, each.speed or usual_speed) for each in known]
    first = known[of_each.index(signals := usual_channels(of_each))]
    Layout(signals, min(recording.rate for recording in used), MIN_WINDOW, first.units).conform(used)
    upload = shelf.store(uploaded, form.notes)
    shelf.remember(form)
    audit.add("uploaded", f"dataset {name}", f"{len(uploaded)} recordings")
    return upload


@router.get("/{name}/recordings")
def list_recordings(
    site: ThisSite, session: Transaction, name: str, paging: Paging
) -> schemas.Page[schemas.StoredRecording]:
    """Names and sizes only."""
    shelf = Shelf(site, session, find_dataset(session, name))
    return paging.page(session, shelf.query, schemas.StoredRecording.model_validate)


@router.delete("/{name}/recordings/{recording_id}")
def remove_recording(
    site: ThisSite, session: Transaction, audit: Audit, name: str, recording_id: PathNumber
) -> schemas.StoredRecording:
    use_reserve(session)
    removed = Shelf(site, session, find_dataset(session, name)).remove(recording_id)
    audit.add("deleted", f"recording {recording_id} of dataset {name}")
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
