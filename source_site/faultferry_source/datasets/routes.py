"""The REST routes for datasets."""

from typing import Annotated

from fastapi import APIRouter, Form

from faultferry.service import schemas, source_schemas
from faultferry.site.http.dependencies import (
    PagingQuery,
    PathNumber,
    ThisSite,
    Transaction,
    Work,
)
from faultferry.site.http.uploads import LabelledFiles
from faultferry_source.datasets import rules

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.post("", status_code=201)
def create_dataset(work: Work, new: source_schemas.NewDataset) -> source_schemas.Dataset:
    return rules.create_dataset(work, new)


@router.get("")
def list_datasets(session: Transaction, paging: PagingQuery) -> schemas.Page[source_schemas.Dataset]:
    return rules.list_datasets(session, paging)


@router.get("/{name}")
def get_dataset(session: Transaction, name: str) -> source_schemas.Dataset:
    return rules.get_dataset(session, name)


@router.delete("/{name}")
def delete_dataset(work: Work, name: str) -> source_schemas.Dataset:
    """Deletes its recordings too. The models trained on it stay."""
    return rules.delete_dataset(work, name)


@router.post("/{name}/recordings", status_code=201)
def upload_recordings(work: Work, name: str, form: Annotated[LabelledFiles, Form()]) -> schemas.Upload:
    """Stores all the files or none. The dataset remembers the form's speed and orders."""
    return rules.upload_recordings(work, name, form)


@router.get("/{name}/recordings")
def list_recordings(
    site: ThisSite, session: Transaction, name: str, paging: PagingQuery
) -> schemas.Page[schemas.StoredRecording]:
    """Names and sizes only."""
    return rules.list_recordings(site, session, name, paging)


@router.delete("/{name}/recordings/{recording_id}")
def remove_recording(work: Work, name: str, recording_id: PathNumber) -> schemas.StoredRecording:
    return rules.remove_recording(work, name, recording_id)
