"""Diagnosing an asset's recordings."""

import hashlib
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form
from pydantic import Field
from sqlalchemy import insert
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.service.dependencies import ThisSite, Transaction
from faultferry.service.metrics import count_diagnoses
from faultferry.service.recordings import Shelf
from faultferry.service.site import Site
from faultferry.service.uploads import FilesForm
from faultferry_target.activation import is_plainly_healthy
from faultferry_target.asset_models import find_asset_model
from faultferry_target.loading import load_model
from faultferry_target.periods import settle_times
from faultferry_target.tables import AssetModelRow, DiagnosisRow

RECORDINGS_KEPT = 200  # of an asset's that were not plainly healthy, to check its new models on

router = APIRouter(prefix="/assets/{name}/diagnose", tags=["assets"])


class FilesToDiagnose(FilesForm):
    model: schemas.Number | None = Field(None, description="One of the asset's models. By default, the active one.")


@router.post("")
def diagnose(
    site: ThisSite, session: Transaction, name: str, form: Annotated[FilesToDiagnose, Form()]
) -> target_schemas.Diagnoses:
    """One diagnosis for each recording, in order. The active model's are stored, and a trial of another is not."""
    return _diagnose(site, session, find_asset_model(session, name, form.model), form.read(), form.notes)


@router.post("/samples")
def diagnose_samples(
    site: ThisSite, session: Transaction, name: str, body: target_schemas.Samples
) -> target_schemas.Diagnoses:
    """The same for one recording that is sent as numbers, which is quicker than a file."""
    row = find_asset_model(session, name, None)
    try:
        samples = np.array(body.samples)
    except ValueError:
        raise RecordingError("The rows of samples differ in length. Give each a number for each channel.") from None
    return _diagnose(site, session, row, [Recording(samples, **body.model_dump(exclude={"samples"}))], [])


def _diagnose(
    site: Site, session: Session, row: AssetModelRow, recordings: list[Recording], notes: list[str]
) -> target_schemas.Diagnoses:
    model, withdrawn, ids = load_model(site, row.digest), row.pulled.withdrawn, []
    diagnoses = model.predict(recordings)
    if diagnoses and row.number == row.asset.active_model:
        times = settle_times(recordings, notes)
        healthy = [is_plainly_healthy(diagnosis, model) for diagnosis in diagnoses]
        if uncleared := [recordings[n] for n in sorted(range(len(times)), key=times.__getitem__) if not healthy[n]]:
            Shelf(site, session, row.asset, "diagnosed").store_latest(uncleared, RECORDINGS_KEPT)
        values = [
            diagnosis.model_dump(exclude={"state"})
            | {"asset_id": row.asset_id, "model": row.number, "healthy": cleared}
            | {"recorded_at": recording.recorded_at, "samples_hash": _digest(recording)}
            for recording, diagnosis, cleared in zip(recordings, diagnoses, healthy, strict=True)
        ]
        ids = list(
            session.scalars(insert(DiagnosisRow).returning(DiagnosisRow.id, sort_by_parameter_order=True), values)
        )
        count_diagnoses(diagnosis.label for diagnosis in diagnoses)
    notes = [*notes, target_schemas.WITHDRAWN] if withdrawn else notes
    return target_schemas.Diagnoses(model=row.number, withdrawn=withdrawn, diagnoses=diagnoses, ids=ids, notes=notes)


def _digest(recording: Recording) -> str:
    return hashlib.sha256(np.ascontiguousarray(recording.samples).data).hexdigest()
