"""Diagnosing an asset's recordings."""

from typing import Any

from sqlalchemy import Integer, Row, bindparam, func, select
from sqlalchemy.orm import Session

from faultferry.models.results import Diagnosis
from faultferry.recordings.recording import Recording
from faultferry.service import target_schemas
from faultferry.site.store.recordings import Incoming, with_usual
from faultferry.site.store.site import Site
from faultferry_target.assets.faults import faults_of
from faultferry_target.assets.loading import is_plainly_healthy, load_model
from faultferry_target.assets.models import no_such_model
from faultferry_target.assets.periods import assign_recording_times
from faultferry_target.assets.rules import find_asset
from faultferry_target.diagnoses.examining import Examination, examine
from faultferry_target.diagnoses.history import stored_diagnoses
from faultferry_target.diagnoses.storing import Finding, store_diagnoses
from faultferry_target.tables import AssetModelRow, AssetRow, PulledRow

# Built once, and with no objects to load, since a busy site runs them hundreds of times a second.
_MODEL = (
    select(AssetModelRow.asset_id, AssetModelRow.number, AssetModelRow.digest, PulledRow.withdrawn)
    .add_columns(AssetRow.active_model, AssetRow.speed, AssetRow.orders)
    .join(AssetModelRow.asset)
    .join(AssetModelRow.pulled)
    .where(AssetRow.name == bindparam("name"))
    .where(AssetModelRow.number == func.coalesce(bindparam("number", type_=Integer), AssetRow.active_model))
)


def diagnose_files(
    site: Site,
    session: Session,
    name: str,
    files: Incoming,
    model: int | None = None,
    idempotency_key: str | None = None,
) -> target_schemas.Diagnoses:
    """With the asset's model of that number. Only the active one's diagnoses are stored."""
    chosen = _choose_model(session, name, model)
    return _diagnose(site, session, chosen, files.read(chosen.speed), files.notes, idempotency_key)


def diagnose_recording(
    site: Site, name: str, recording: Recording, idempotency_key: str | None = None
) -> target_schemas.Diagnoses:
    with site.sessions() as session:
        return _diagnose(site, session, _choose_model(session, name, None), [recording], [], idempotency_key)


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
    results = examine(site, Examination(chosen.digest, used, faults_of(session, chosen.asset_id)))
    diagnoses, ids = [diagnosis for diagnosis, _ in results], list[int]()
    if diagnoses and chosen.number == chosen.active_model:
        times = assign_recording_times(recordings, notes)
        findings = [
            Finding(recording, recording.digest, time, diagnosis, is_plainly_healthy(diagnosis, model), measurements)
            for recording, time, (diagnosis, measurements) in zip(recordings, times, results, strict=True)
        ]
        ids, is_retry = store_diagnoses(site, session, chosen.asset_id, number, findings, idempotency_key)
        if is_retry:  # another model may be active by now
            stored = stored_diagnoses(session, ids)
            number, diagnoses = stored[0].model, [Diagnosis.model_validate(dict(each)) for each in stored]
    notes = [*notes, target_schemas.WITHDRAWN] if chosen.withdrawn else notes
    return target_schemas.Diagnoses(model=number, withdrawn=chosen.withdrawn, diagnoses=diagnoses, ids=ids, notes=notes)
