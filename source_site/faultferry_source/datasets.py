"""Datasets of labelled recordings. Samples go in, and no route gives them back."""

from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.errors import map_all
from faultferry.methods.training_set import required_label
from faultferry.options import MIN_WINDOW
from faultferry.recordings.layout import Layout
from faultferry.service import recordings, schemas
from faultferry.service.database import insert_new, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Paging, PathNumber, ThisSite, Transaction
from faultferry.service.tables import RecordingRow
from faultferry.service.uploads import FilesForm
from faultferry_source.tables import DatasetRow

router = APIRouter(prefix="/datasets", tags=["datasets"], dependencies=ADMINISTRATOR_ONLY)


class LabelledFiles(FilesForm):
    label: list[str] = Field(
        [],
        description="One for all the files, or one for each in order. A zip or a label column needs none.",
    )


def find_dataset(session: Session, name: str) -> DatasetRow:
    return one(session, select(DatasetRow).filter_by(name=name), f'There is no dataset "{name}". Create it first.')


@router.post("", status_code=201)
def create_dataset(session: Transaction, new: schemas.NewDataset) -> schemas.Dataset:
    session.add(dataset := DatasetRow(name=new.name))
    insert_new(session, f'There is already a dataset "{new.name}". Upload to it, or choose another name.')
    return _describe(session, dataset)


@router.get("")
def list_datasets(session: Transaction, paging: Paging) -> schemas.Page[schemas.Dataset]:
    return paging.page(session, select(DatasetRow).order_by(DatasetRow.name), lambda row: _describe(session, row))


@router.get("/{name}")
def get_dataset(session: Transaction, name: str) -> schemas.Dataset:
    return _describe(session, find_dataset(session, name))


@router.post("/{name}/recordings", status_code=201)
def upload_recordings(
    site: ThisSite, session: Transaction, name: str, form: Annotated[LabelledFiles, Form()]
) -> schemas.Upload:
    """Stores all the files or none."""
    dataset = find_dataset(session, name)
    uploaded = form.read([label or schemas.OWN_LABELS for label in form.label or [""]])
    map_all(required_label, uploaded)
    first = session.scalar(recordings.recordings_of(dataset.id).limit(1)) or uploaded[0]
    Layout(tuple(first.channels), min(recording.rate for recording in uploaded), MIN_WINDOW, first.units).conform(
        uploaded
    )
    return recordings.store_recordings(site, session, dataset.id, uploaded, form.notes)


@router.get("/{name}/recordings")
def list_recordings(session: Transaction, name: str, paging: Paging) -> schemas.Page[schemas.StoredRecording]:
    """Names and sizes only."""
    return paging.page(session, recordings.recordings_of(find_dataset(session, name).id), recordings.describe)


@router.delete("/{name}/recordings/{recording_id}")
def remove_recording(
    site: ThisSite, session: Transaction, name: str, recording_id: PathNumber
) -> schemas.StoredRecording:
    return recordings.remove_recording(site, session, find_dataset(session, name).id, recording_id)


def _describe(session: Session, dataset: DatasetRow) -> schemas.Dataset:
    counts = select(RecordingRow.label, func.count()).filter_by(owner=dataset.id).group_by(RecordingRow.label)
    return schemas.Dataset(name=dataset.name, recordings={str(label): n for label, n in session.execute(counts)})
