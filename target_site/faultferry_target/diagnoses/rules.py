"""Diagnosing an asset's recordings."""

from contextlib import nullcontext
from threading import Lock
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Form
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import Integer, Row, bindparam, func, select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.models.results import Diagnosis
from faultferry.recordings.origin import Origin
from faultferry.recordings.overloads import Overloads, hold_overloads
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import ThisSite, Transaction
from faultferry.site.http.uploads import FilesForm
from faultferry.site.jobs.queue import IdempotencyKey
from faultferry.site.store.recordings import with_usual
from faultferry.site.store.site import Site
from faultferry_target.adaptation.activation import is_plainly_healthy
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.models import no_such_model
from faultferry_target.assets.periods import settle_times
from faultferry_target.assets.rules import find_asset
from faultferry_target.diagnoses.storing import Finding, store_diagnoses
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow, PulledRow

SHORT = 2**17  # samples, which take milliseconds
# Each torch call lets go of the GIL. Short diagnoses that run side by side spend half of their time passing it round.
_IN_TURN = Lock()

# Built once, and with no objects to load, since a busy site runs them hundreds of times a second.
_MODEL = (
    select(AssetModelRow.asset_id, AssetModelRow.number, AssetModelRow.digest, PulledRow.withdrawn)
    .add_columns(AssetRow.active_model, AssetRow.speed, AssetRow.orders)
    .join(AssetModelRow.asset)
    .join(AssetModelRow.pulled)
    .where(AssetRow.name == bindparam("name"))
    .where(AssetModelRow.number == func.coalesce(bindparam("number", type_=Integer), AssetRow.active_model))
)

router = APIRouter(prefix="/assets/{name}/diagnose", tags=["assets"])


class FilesToDiagnose(FilesForm):
    model: schemas.Number | None = Field(None, description="One of the asset's models. By default, the active one.")


@router.post("")
def diagnose(
    site: ThisSite,
    session: Transaction,
    name: str,
    form: Annotated[FilesToDiagnose, Form()],
    idempotency_key: IdempotencyKey = None,
) -> target_schemas.Diagnoses:
    """One diagnosis for each recording, in order. The active model's are stored, and a trial of another is not.

    The same samples with the same time, or with none, are the same diagnosis, and keep their id.
    """
    chosen = _choose_model(session, name, form.model)
    return _diagnose(site, session, chosen, form.read(usual_speed=chosen.speed), form.notes, idempotency_key)


@router.post("/samples")
async def diagnose_samples(
    site: ThisSite, name: str, body: target_schemas.Samples, idempotency_key: IdempotencyKey = None
) -> target_schemas.Diagnoses:
    """The same for one recording that is sent as numbers, which is quicker than a file."""

    def in_one_go() -> target_schemas.Diagnoses:  # a plain route with a `Transaction` changes threads four times
        with site.sessions() as session:
            chosen = _choose_model(session, name, None)
            return _diagnose(site, session, chosen, [_recording_of(body)], [], idempotency_key)

    return await run_in_threadpool(in_one_go)


def _recording_of(body: target_schemas.Samples) -> Recording:
    try:
        samples = np.array(body.samples)
    except ValueError:
        raise RecordingError("The rows of samples differ in length. Give each a number for each channel.") from None
    overloads = dict(hold_overloads(samples.reshape(len(samples), -1))) if samples.size else {}
    recording = Recording(samples, orders=body.all_orders, **body.model_dump(exclude={"samples", "orders", "bearing"}))
    by_channel = {recording.channels[column]: Overloads.at(rows) for column, rows in overloads.items()}
    recording.origin = Origin((len(recording),), overloads=by_channel)
    return recording


def _choose_model(session: Session, name: str, number: int | None) -> Row[*tuple[Any, ...]]:
    if not (chosen := session.connection().execute(_MODEL, {"name": name, "number": number}).first()):
        find_asset(session, name)
        raise no_such_model(name, number)
    return chosen


def _diagnose(
    site: Site,
    session: Session,
    chosen: Row[*tuple[Any, ...]],
    recordings: list[Recording],
    notes: list[str],
    idempotency_key: str | None = None,
) -> target_schemas.Diagnoses:
    model, number = load_model(site, chosen.digest), chosen.number
    recordings = model.manifest.layout.without_scraps(recordings)
    used = with_usual(recordings, chosen.speed, chosen.orders, notes)
    with _IN_TURN if sum(recording.samples.size for recording in recordings) <= SHORT else nullcontext():
        diagnoses, ids = model.predict(used), list[int]()
    if diagnoses and chosen.number == chosen.active_model:
        findings = [
            Finding(recording, recording.digest, time, diagnosis, is_plainly_healthy(diagnosis, model))
            for recording, time, diagnosis in zip(recordings, settle_times(recordings, notes), diagnoses, strict=True)
        ]
        ids, is_retry = store_diagnoses(site, session, chosen.asset_id, number, findings, idempotency_key)
        if is_retry:  # another model may be active by now
            rows = [session.get_one(DiagnosisRow, each) for each in ids]
            number, diagnoses = rows[0].model, [Diagnosis.model_validate(row, from_attributes=True) for row in rows]
    notes = [*notes, target_schemas.WITHDRAWN] if chosen.withdrawn else notes
    return target_schemas.Diagnoses(model=number, withdrawn=chosen.withdrawn, diagnoses=diagnoses, ids=ids, notes=notes)
