"""Storing diagnoses, so that a file counts once however it is split and however often it is sent."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.models.results import Diagnosis
from faultferry.recordings.recording import Recording
from faultferry.recordings.signals import never_changes
from faultferry.site.jobs.queue import KEY_IS_USED
from faultferry.site.metrics import count_diagnoses
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.site import Site
from faultferry_target.tables import AssetRow, DiagnosisRequestRow, DiagnosisRow

# Of an asset's recordings that were not cleared, to check its new models on. A week of one fault, or of a dead
# channel, must not push out all of another.
RECORDINGS_KEPT, KEPT_OF_EACH_FAULT = 200, 20
VERDICT = ("model", "label", "unfamiliar", "stopped")

# Built once, since a busy site runs them hundreds of times a second.
_LOCK_ASSET = update(AssetRow).where(AssetRow.id == bindparam("asset")).values(active_model=AssetRow.active_model)
_SAME_SAMPLES = (
    select(DiagnosisRow.id, DiagnosisRow.recorded_at, *(getattr(DiagnosisRow, name) for name in VERDICT))
    .where(DiagnosisRow.asset_id == bindparam("asset"), DiagnosisRow.samples_hash == bindparam("digest"))
    .order_by(DiagnosisRow.recorded_at.desc(), DiagnosisRow.id.desc())
    .limit(1)
)
_SAME_SAMPLES_AND_TIME = _SAME_SAMPLES.where(DiagnosisRow.recorded_at == bindparam("time"))
_NO_LONGER_COUNTS = update(DiagnosisRow).where(DiagnosisRow.id == bindparam("number")).values(suspect=None)
_INSERT = insert(DiagnosisRow).returning(DiagnosisRow.id, sort_by_parameter_order=True)


class Finding(NamedTuple):
    recording: Recording  # with its time settled
    digest: str
    stated_time: datetime | None
    diagnosis: Diagnosis
    healthy: bool

    @property
    def is_suspect(self) -> bool:
        return not (self.healthy or self.diagnosis.stopped)


def store_diagnoses(
    site: Site, session: Session, asset_id: int, model: int, findings: Sequence[Finding], idempotency_key: str | None
) -> tuple[list[int], bool]:
    """The ids of the findings, and whether they are those of an earlier request with this key."""
    if suspect := [each for each in findings if each.is_suspect]:
        _keep_samples(site, session, asset_id, suspect)
    connection = session.connection()
    if not connection.execute(_LOCK_ASSET, {"asset": asset_id}).rowcount:  # so that repeats are stored one at a time
        raise _deleted()
    sent = [(each.digest, each.recording.rate, each.stated_time) for each in findings]
    request = {"asset_id": asset_id, "idempotency_key": idempotency_key}
    request_hash = hashlib.sha256(repr(sent).encode()).hexdigest()
    if idempotency_key and (earlier := session.scalar(select(DiagnosisRequestRow).filter_by(**request))):
        if earlier.request_hash != request_hash:
            raise SiteError(422, KEY_IS_USED)
        ids = earlier.diagnoses
        session.rollback()
        return ids, True
    files = defaultdict(list)
    for each in findings:
        files[each.recording.origin].append(each)
    ids = [number for parts in files.values() for number in _store_file(connection, asset_id, model, parts)]
    if idempotency_key:
        session.add(DiagnosisRequestRow(**request, request_hash=request_hash, diagnoses=ids))
    session.commit()  # at once, since other writers wait for it
    return ids, False


def _keep_samples(site: Site, session: Session, asset_id: int, suspect: Sequence[Finding]) -> None:
    if not (asset := session.get(AssetRow, asset_id)):
        raise _deleted()
    named = [each.recording.with_label(None if each.diagnosis.unfamiliar else each.diagnosis.label) for each in suspect]
    RecordingStore(site, session, asset, "diagnosed").add_latest(named, RECORDINGS_KEPT, KEPT_OF_EACH_FAULT)


def _store_file(connection: Connection, asset_id: int, model: int, parts: Sequence[Finding]) -> list[int]:
    rows = [
        part.diagnosis.model_dump(exclude={"state"})
        | {"asset_id": asset_id, "model": model, "healthy": part.healthy, "suspect": None}
        | {"recorded_at": part.recording.recorded_at, "samples_hash": part.digest}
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
    return list(connection.scalars(_INSERT, rows))


def _earlier(connection: Connection, asset_id: int, part: Finding) -> Row[*tuple[Any, ...]] | None:
    """With no time stated, the samples alone tell a repeat, unless they are a dead sensor's, which are always alike."""
    wanted = {"asset": asset_id, "digest": part.digest}
    if part.stated_time:
        return connection.execute(_SAME_SAMPLES_AND_TIME, wanted | {"time": part.stated_time}).first()
    is_flat = all(map(never_changes, part.recording.samples.T))
    return None if is_flat else connection.execute(_SAME_SAMPLES, wanted).first()


def _kind_of(diagnosis: Diagnosis) -> str:
    return "STOPPED" if diagnosis.stopped else "UNFAMILIAR" if diagnosis.unfamiliar else diagnosis.label


def _deleted() -> SiteError:
    return SiteError(404, "The asset was deleted in the meantime. Create it again.")
