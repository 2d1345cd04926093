"""Diagnosing an asset's recordings."""

from contextlib import nullcontext
from operator import attrgetter
from threading import Lock
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Form
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import Integer, Row, bindparam, func, insert, select
from sqlalchemy.exc import IntegrityError, NoResultFound
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError, SiteError
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.service.dependencies import ThisSite, Transaction
from faultferry.service.metrics import count_diagnoses
from faultferry.service.recordings import Shelf, with_usual
from faultferry.service.site import Site
from faultferry.service.uploads import FilesForm
from faultferry_target.activation import is_plainly_healthy
from faultferry_target.asset_models import no_such_model
from faultferry_target.assets import find_asset
from faultferry_target.loading import load_model
from faultferry_target.periods import settle_times
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow, PulledRow

RECORDINGS_KEPT = 200  # of an asset's that were not plainly healthy, to check its new models on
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
_INSERT = insert(DiagnosisRow).returning(DiagnosisRow.id, sort_by_parameter_order=True)

router = APIRouter(prefix="/assets/{name}/diagnose", tags=["assets"])


class FilesToDiagnose(FilesForm):
    model: schemas.Number | None = Field(None, description="One of the asset's models. By default, the active one.")


@router.post("")
def diagnose(
    site: ThisSite, session: Transaction, name: str, form: Annotated[FilesToDiagnose, Form()]
) -> target_schemas.Diagnoses:
    """One diagnosis for each recording, in order. The active model's are stored, and a trial of another is not."""
    chosen = _choose_model(session, name, form.model)
    return _diagnose(site, session, chosen, form.read(usual_speed=chosen.speed), form.notes)


@router.post("/samples")
async def diagnose_samples(site: ThisSite, name: str, body: target_schemas.Samples) -> target_schemas.Diagnoses:
    """The same for one recording that is sent as numbers, which is quicker than a file."""

    def in_one_go() -> target_schemas.Diagnoses:  # a plain route with a `Transaction` changes threads four times
        with site.sessions() as session:
            return _diagnose(site, session, _choose_model(session, name, None), [_recording_of(body)], [])

    return await run_in_threadpool(in_one_go)


def _recording_of(body: target_schemas.Samples) -> Recording:
    try:
        samples = np.array(body.samples)
    except ValueError:
        raise RecordingError("The rows of samples differ in length. Give each a number for each channel.") from None
    return Recording(samples, orders=body.all_orders, **body.model_dump(exclude={"samples", "orders", "bearing"}))


def _choose_model(session: Session, name: str, number: int | None) -> Row[*tuple[Any, ...]]:
    if not (chosen := session.connection().execute(_MODEL, {"name": name, "number": number}).first()):
        find_asset(session, name)
        raise no_such_model(name, number)
    return chosen


def _diagnose(
    site: Site, session: Session, chosen: Row[*tuple[Any, ...]], recordings: list[Recording], notes: list[str]
) -> target_schemas.Diagnoses:
    model = load_model(site, chosen.digest)
    used = with_usual(recordings, chosen.speed, chosen.orders, notes)
    with _IN_TURN if sum(recording.samples.size for recording in recordings) <= SHORT else nullcontext():
        diagnoses, ids = model.predict(used), []
    if diagnoses and chosen.number == chosen.active_model:
        settle_times(recordings, notes)
        healthy = [is_plainly_healthy(diagnosis, model) for diagnosis in diagnoses]
        rows = [
            diagnosis.model_dump(exclude={"state"})
            | {"asset_id": chosen.asset_id, "model": chosen.number, "healthy": cleared}
            | {"recorded_at": recording.recorded_at, "samples_hash": recording.digest}
            for recording, diagnosis, cleared in zip(recordings, diagnoses, healthy, strict=True)
        ]
        uncleared = [recording for recording, cleared in zip(recordings, healthy, strict=True) if not cleared]
        ids = _store(site, session, chosen.asset_id, rows, uncleared)
        count_diagnoses("UNFAMILIAR" if each.unfamiliar else each.label for each in diagnoses)
    notes = [*notes, target_schemas.WITHDRAWN] if chosen.withdrawn else notes
    return target_schemas.Diagnoses(
        model=chosen.number, withdrawn=chosen.withdrawn, diagnoses=diagnoses, ids=ids, notes=notes
    )


def _store(
    site: Site, session: Session, asset_id: int, rows: list[dict[str, Any]], uncleared: list[Recording]
) -> list[int]:
    try:
        if uncleared:
            shelf = Shelf(site, session, session.get_one(AssetRow, asset_id), "diagnosed")
            shelf.store_latest(sorted(uncleared, key=attrgetter("recorded_at")), RECORDINGS_KEPT)
        ids = list(session.connection().scalars(_INSERT, rows))
    except (IntegrityError, NoResultFound) as error:
        raise SiteError(404, "The asset was deleted in the meantime. Create it again.") from error
    session.commit()  # at once, since other writers wait for it
    return ids
