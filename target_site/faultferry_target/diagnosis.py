"""Diagnosing an asset's recordings."""

from typing import Annotated

from fastapi import APIRouter, Form
from pydantic import Field

from faultferry.service import schemas
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, ThisSite, Transaction
from faultferry.service.uploads import FilesForm
from faultferry_target.asset_models import find_asset_model
from faultferry_target.loading import load_model

router = APIRouter(prefix="/assets/{name}", tags=["assets"], dependencies=ADMINISTRATOR_ONLY)


class FilesToDiagnose(FilesForm):
    model: schemas.Number | None = Field(None, description="One of the asset's models. By default, the active one.")


@router.post("/diagnose")
def diagnose(
    site: ThisSite, session: Transaction, name: str, form: Annotated[FilesToDiagnose, Form()]
) -> schemas.Diagnoses:
    """One diagnosis for each file, in order."""
    row = find_asset_model(session, name, form.model)
    return schemas.Diagnoses(model=row.number, diagnoses=load_model(site, row.digest).predict(form.read()))
