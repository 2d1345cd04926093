"""Storing diagnoses, so that a file counts once however it is split and however often it is sent."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.models.results import Diagnosis
from faultferry.recordings.recording import Recording
from faultferry.recordings.signals import never_changes
from faultferry.site.jobs.queue import KEY_IS_USED
from faultferry.site.metrics import count_diagnoses
from faultferry.site.store.site import Site
from faultferry_target.alarms.conditions import note_arrival
from faultferry_target.alarms.states import lock_asset
from faultferry_target.diagnoses.keeping import keep_samples
from faultferry_target.diagnoses.measuring import Measurements
from faultferry_target.tables import DetailRow, DiagnosisRequestRow, DiagnosisRow

VERDICT = ("model", "label", "unfamiliar", "stopped")
DETAILS = ("asset_id", "recorded_at", "timeline")

# Built once, since a busy site runs them hundreds of times a second.
_SAME_SAMPLES = (
    select(DiagnosisRow.id, DiagnosisRow.recorded_at, *(getattr(DiagnosisRow, name) for name in VERDICT))
    .where(DiagnosisRow.asset_id == bindparam("asset"), DiagnosisRow.samples_hash == bindparam("digest"))
    .order_by(DiagnosisRow.recorded_at.desc(), DiagnosisRow.id.desc())
    .limit(1)
)
_SAME_SAMPLES_AND_TIME = _SAME_SAMPLES.where(DiagnosisRow.recorded_at == bindparam("time"))
_NO_LONGER_COUNTS = update(DiagnosisRow).where(DiagnosisRow.id == bindparam("number")).values(suspect=None)
_INSERT = insert(DiagnosisRow).returning(DiagnosisRow.id, sort_by_parameter_order=True)
_INSERT_DETAILS = insert(DetailRow)
_SAME_KEY = select(DiagnosisRequestRow.request_hash, DiagnosisRequestRow.diagnoses).filter_by(
    asset_id=bindparam("asset_id"), idempotency_key=bindparam("idempotency_key")
)
_INSERT_REQUEST = insert(DiagnosisRequestRow)


class Finding(NamedTuple):
    recording: Recording  # with its time settled
    digest: str
    stated_time: datetime | None
    diagnosis: Diagnosis
    healthy: bool
    measured: Measurements

    @property
    def is_suspect(self) -> bool:
        return not (self.healthy or self.diagnosis.stopped)

    @property
    def name(self) -> str | None:
        return None if self.diagnosis.unfamiliar else self.diagnosis.label


def store_diagnoses(
    site: Site, session: Session, asset_id: int, model: int, findings: Sequence[Finding], idempotency_key: str | None
) -> tuple[list[int], bool]:
    """The ids of the findings, and whether they are those of an earlier request with this key."""
    suspect = {each.digest: each.recording.with_label(each.name) for each in findings if each.is_suspect}
    keep_samples(site, session, asset_id, suspect, {each.digest: each.recording for each in findings if each.healthy})
    if not lock_asset(session, asset_id):  # so that repeats are stored one at a time
        raise SiteError(404, "The asset was deleted in the meantime. Create it again.")
    sent = [(each.digest, each.recording.rate, each.stated_time) for each in findings]
    request = {"asset_id": asset_id, "idempotency_key": idempotency_key}
    request_hash = hashlib.sha256(repr(sent).encode()).hexdigest()
    if idempotency_key and (earlier := session.connection().execute(_SAME_KEY, request).first()):
        if earlier.request_hash != request_hash:
            raise SiteError(422, KEY_IS_USED)
        ids = earlier.diagnoses
        session.rollback()
        return ids, True
    files = defaultdict(list)
    for each in findings:
        files[each.recording.origin].append(each)
    # In the order recorded, so that a fault in the middle of a batch raises its alarm.
    in_order = sorted(files, key=lambda origin: files[origin][0].recording.recorded_at or 0)
    stored = {origin: _store_file(session, asset_id, model, files[origin]) for origin in in_order}
    ids = [number for origin in files for number in stored[origin]]
    if idempotency_key:
        session.connection().execute(_INSERT_REQUEST, request | {"request_hash": request_hash, "diagnoses": ids})
    session.commit()  # at once, since other writers wait for it
    return ids, False


def _store_file(session: Session, asset_id: int, model: int, parts: Sequence[Finding]) -> list[int]:
    connection = session.connection()
    rows: list[dict[str, Any]] = [
        part.diagnosis.model_dump(exclude={"state"})
        | {"asset_id": asset_id, "model": model, "healthy": part.healthy, "suspect": None}
        | {"recorded_at": part.recording.recorded_at, "samples_hash": part.digest}
        | part.measured.columns
        for part in parts
    ]
    earlier = [found for part in parts if (found := _earlier(connection, asset_id, part))]
    if len(earlier) == len(rows):
        pairs = [*zip(rows, earlier, strict=True)]
        if all(row[name] == getattr(found, name) for row, found in pairs for name in VERDICT):
            return [found.id for found in earlier]
        for row, found in pairs:
            row["recorded_at"] = found.recorded_at
    if earlier:
        connection.execute(_NO_LONGER_COUNTS, [{"number": found.id} for found in earlier])
    if running := [number for number, part in enumerate(parts) if not part.diagnosis.stopped]:
        worst = max(running, key=lambda n: (parts[n].is_suspect, not parts[n].diagnosis.unfamiliar, n))
        rows[worst]["suspect"] = parts[worst].is_suspect
    count_diagnoses(_kind_of(part.diagnosis) for part in parts)
    ids = list(connection.scalars(_INSERT, [row | {"timeline": _joined(row["timeline"])} for row in rows]))
    details = [
        {"id": number, "spectra": part.measured.spectra} | {name: row[name] for name in DETAILS}
        for number, row, part in zip(ids, rows, parts, strict=True)
    ]
    connection.execute(_INSERT_DETAILS, details)
    note_arrival(session, asset_id, is_suspect=any(part.is_suspect for part in parts))
    return ids


def _earlier(connection: Connection, asset_id: int, part: Finding) -> Row[*tuple[Any, ...]] | None:
    """With no time stated, the samples alone tell a repeat, unless they are a dead sensor's, which are always alike."""
    wanted = {"asset": asset_id, "digest": part.digest}
    if part.stated_time:
        return connection.execute(_SAME_SAMPLES_AND_TIME, wanted | {"time": part.stated_time}).first()
    is_flat = all(map(never_changes, part.recording.samples.T))
    return None if is_flat else connection.execute(_SAME_SAMPLES, wanted).first()


def _joined(timeline: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One entry for each run of windows that agree, which is what is left once the diagnosis is old."""
    runs = [[*run] for _, run in groupby(timeline, lambda each: (each["label"], each["unfamiliar"], each["stopped"]))]
    return [
        run[0] | {"end": run[-1]["end"], "confidence": sum(each["confidence"] for each in run) / len(run)}
        for run in runs
    ]


def _kind_of(diagnosis: Diagnosis) -> str:
    return "STOPPED" if diagnosis.stopped else "UNFAMILIAR" if diagnosis.unfamiliar else diagnosis.label
