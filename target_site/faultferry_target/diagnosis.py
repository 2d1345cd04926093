"""Diagnosing an asset's recordings."""

from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import Field
from sqlalchemy import select

from faultferry.service import schemas, target_schemas
from faultferry.service.dependencies import Paging, ThisSite, Transaction
from faultferry.service.recordings import Shelf
from faultferry.service.uploads import FilesForm
from faultferry_target.activation import is_plainly_healthy
from faultferry_target.asset_models import find_asset_model
from faultferry_target.assets import find_asset
from faultferry_target.loading import load_model
from faultferry_target.tables import DiagnosisRow

RECORDINGS_KEPT = 200  # of an asset's that were not plainly healthy, to check its new models on

router = APIRouter(prefix="/assets/{name}", tags=["assets"])


class FilesToDiagnose(FilesForm):
    model: schemas.Number | None = Field(None, description="One of the asset's models. By default, the active one.")


@router.post("/diagnose")
def diagnose(
    site: ThisSite, session: Transaction, name: str, form: Annotated[FilesToDiagnose, Form()]
) -> target_schemas.Diagnoses:
    """One diagnosis for each recording, in order. The active model's are stored, and a trial of another is not."""
    row = find_asset_model(session, name, form.model)
    model, recordings = load_model(site, row.digest), form.read()
    diagnoses = model.predict(recordings)
    if row.number == row.asset.active_model:
        uncleared = [each for each, d in zip(recordings, diagnoses, strict=True) if not is_plainly_healthy(d, model)]
        Shelf(site, session, row.asset, "diagnosed").store_latest(uncleared, RECORDINGS_KEPT)
        session.add_all(
            DiagnosisRow(asset_id=row.asset_id, model=row.number, diagnosis=d.model_dump(mode="json"))
            for d in diagnoses
        )
    notes = [*form.notes, target_schemas.WITHDRAWN] if row.pulled.withdrawn else form.notes
    return target_schemas.Diagnoses(model=row.number, withdrawn=row.pulled.withdrawn, diagnoses=diagnoses, notes=notes)


@router.get("/diagnoses")
def list_diagnoses(session: Transaction, name: str, paging: Paging) -> schemas.Page[target_schemas.StoredDiagnosis]:
    """Oldest first."""
    query = select(DiagnosisRow).filter_by(asset_id=find_asset(session, name).id).order_by(DiagnosisRow.id)
    return paging.page(session, query, _describe)


def _describe(row: DiagnosisRow) -> target_schemas.StoredDiagnosis:
    return target_schemas.StoredDiagnosis.model_validate(
        row.diagnosis | {"model": row.model, "created_at": row.created_at}
    )
