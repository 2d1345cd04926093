"""The REST routes that take one recording from a device."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.concurrency import run_in_threadpool

from faultferry.recordings.recording import Recording
from faultferry.recordings.times import Time
from faultferry.service.samples import Samples, from_binary, recording_of
from faultferry.service.target_schemas import Diagnoses
from faultferry.site.http.dependencies import IdempotencyKey, ThisSite
from faultferry.site.store.site import Site
from faultferry_target.diagnoses.rules import diagnose_recording

ReceivedAt = Annotated[Time | None, Query(description="When a gateway got it. It dates one that states no time.")]

router = APIRouter(prefix="/assets/{name}", tags=["assets"])


@router.post("/diagnose/samples")
async def diagnose_samples(
    site: ThisSite, name: str, body: Samples, received_at: ReceivedAt = None, idempotency_key: IdempotencyKey = None
) -> Diagnoses:
    """Diagnoses one recording that is sent as numbers, which is quicker than a file."""
    # A plain route with a `Transaction` would change threads four times.
    return await run_in_threadpool(_diagnose, site, name, lambda: recording_of(body), received_at, idempotency_key)


@router.post("/diagnose/binary")
async def diagnose_binary(
    site: ThisSite,
    name: str,
    body: Annotated[bytes, Body(media_type="application/octet-stream")],
    received_at: ReceivedAt = None,
    idempotency_key: IdempotencyKey = None,
) -> Diagnoses:
    """Diagnoses one recording in the binary form: a header of 32 bytes, any JSON, and rows of float32 or int16."""
    return await run_in_threadpool(_diagnose, site, name, lambda: from_binary(body), received_at, idempotency_key)


def _diagnose(
    site: Site, name: str, read: Callable[[], Recording], received_at: datetime | None, idempotency_key: str | None
) -> Diagnoses:
    recording = read()
    recording.recorded_at = recording.recorded_at or received_at
    return diagnose_recording(site, name, recording, idempotency_key)
