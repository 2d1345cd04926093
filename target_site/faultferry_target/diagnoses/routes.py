"""The REST routes that diagnose, and list diagnoses."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.concurrency import run_in_threadpool

from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import (
    IdempotencyKey,
    ThisSite,
    Transaction,
)
from faultferry.site.http.downloads import saved_as
from faultferry_target.diagnoses import history, rules
from faultferry_target.diagnoses.forms import DiagnosisId, FilesToDiagnose

router = APIRouter(prefix="/assets/{name}", tags=["assets"])


@router.post("/diagnose")
async def diagnose(
    site: ThisSite,
    name: str,
    form: Annotated[FilesToDiagnose, Form()],
    idempotency_key: IdempotencyKey = None,
) -> target_schemas.Diagnoses:
    """One diagnosis for each recording, in order. The active model's are stored, and a trial of another is not.

    The same samples with the same time, or with none, are the same diagnosis, and keep their id.
    """

    def in_one_thread() -> target_schemas.Diagnoses:  # a plain route with a `Transaction` would change four times
        with site.sessions() as session:
            return rules.diagnose_files(site, session, name, form, form.model, idempotency_key)

    return await run_in_threadpool(in_one_thread)


@router.get(
    "/diagnoses",
    response_model=schemas.Page[target_schemas.StoredDiagnosis],
    responses={200: {"content": {"text/csv": {}}}},
)
def list_diagnoses(
    session: Transaction, name: str, query: Annotated[history.DiagnosesPage, Query()]
) -> schemas.Page[target_schemas.StoredDiagnosis] | Response:
    if query.format == "json":
        return history.diagnoses_of(session, name, query)
    content = history.as_csv(session, name, query)
    return Response(content, media_type="text/csv", headers=saved_as(f"{name}-diagnoses.csv"))


@router.get("/diagnoses/{diagnosis_id}")
def get_diagnosis(session: Transaction, name: str, diagnosis_id: DiagnosisId) -> target_schemas.StoredDiagnosis:
    return history.get_diagnosis(session, name, diagnosis_id)
