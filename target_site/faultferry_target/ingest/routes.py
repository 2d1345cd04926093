"""The REST routes that take one recording from a device."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from faultferry.service import target_schemas
from faultferry.service.samples import recording_of
from faultferry.site.http.dependencies import IdempotencyKey, ThisSite
from faultferry_target.diagnoses.rules import diagnose_recording

router = APIRouter(prefix="/assets/{name}", tags=["assets"])


@router.post("/diagnose/samples")
async def diagnose_samples(
    site: ThisSite, name: str, body: target_schemas.Samples, idempotency_key: IdempotencyKey = None
) -> target_schemas.Diagnoses:
    """Diagnoses one recording that is sent as numbers, which is quicker than a file."""
    # A plain route with a `Transaction` would change threads four times.
    return await run_in_threadpool(lambda: diagnose_recording(site, name, recording_of(body), idempotency_key))
