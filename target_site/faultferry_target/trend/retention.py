"""What is kept of old diagnoses: all but their spectra, and their timelines window by window."""

from datetime import UTC, datetime, timedelta
from itertools import groupby
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import bindparam, delete, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from faultferry.site.store.site import Site
from faultferry_target.alarms.states import lock_asset
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.tables import AssetRow, DiagnosisRequestRow, DiagnosisRow

WHOLE_DAYS = 30  # before the asset's latest diagnosis, so that a machine that has stopped keeps its last weeks
KEY_DAYS = 30  # for which a request's Idempotency-Key is remembered
SLACK = timedelta(days=1)  # so that an asset is thinned once a day, and not at each diagnosis
BATCH, BATCHES_A_CALL = 200, 10

# Earlier releases stored no spectra, so their diagnoses are never among these.
_MAY_BE_THINNED = (
    DiagnosisRow.spectra.is_not(None),
    DiagnosisRow.feedback.is_(None),
    ~exists()
    .where(AlarmRow.asset_id == DiagnosisRow.asset_id)
    .where((AlarmRow.diagnosis == DiagnosisRow.id) | (AlarmRow.since == DiagnosisRow.recorded_at)),
)
_any = aliased(DiagnosisRow)
_SPANS = select(
    AssetRow.id,
    select(DiagnosisRow.recorded_at)
    .where(DiagnosisRow.asset_id == AssetRow.id, *_MAY_BE_THINNED)
    .order_by(DiagnosisRow.recorded_at)
    .limit(1)
    .scalar_subquery(),
    select(func.max(_any.recorded_at)).where(_any.asset_id == AssetRow.id).scalar_subquery(),
)
_NEWEST = select(func.max(DiagnosisRow.id))
_THIN = (
    update(DiagnosisRow).where(DiagnosisRow.id == bindparam("number")).values(spectra=None, timeline=bindparam("runs"))
)

_finished_at: WeakKeyDictionary[Site, int | None] = WeakKeyDictionary()  # the newest id when nothing was left to do


def thin_old_diagnoses(site: Site) -> None:
    """Every worker calls it every few seconds. Each transaction is short, since diagnosing waits for it."""
    with site.sessions() as session:
        if (newest := session.scalar(_NEWEST)) == _finished_at.get(site):
            return
        spans = session.connection().execute(_SPANS).all()
    limits = ((asset, oldest, latest - timedelta(WHOLE_DAYS)) for asset, oldest, latest in spans if oldest)
    due = [(asset, limit) for asset, oldest, limit in limits if oldest < limit - SLACK]
    for _ in range(BATCHES_A_CALL):
        if due:
            with site.sessions.begin() as session:
                if _thin(session, *due[-1]) < BATCH:
                    due.pop()
    if _forget_keys(site) and not due:
        _finished_at[site] = newest


def _thin(session: Session, asset_id: int, before: datetime) -> int:
    lock_asset(session, asset_id)
    old = select(DiagnosisRow.id, DiagnosisRow.timeline).filter_by(asset_id=asset_id).where(*_MAY_BE_THINNED)
    oldest = old.where(DiagnosisRow.recorded_at < before).order_by(DiagnosisRow.recorded_at).limit(BATCH)
    if rows := session.execute(oldest).all():
        session.connection().execute(_THIN, [{"number": row.id, "runs": _joined(row.timeline)} for row in rows])
    return len(rows)


def _joined(timeline: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One entry for each run of windows that agree."""
    runs = [[*run] for _, run in groupby(timeline, lambda each: (each["label"], each["unfamiliar"], each["stopped"]))]
    return [run[0] | {"end": run[-1]["end"], "confidence": fmean(each["confidence"] for each in run)} for run in runs]


def _forget_keys(site: Site) -> bool:
    """True if no more are due. Ids rise with time, so only the first few need be looked at."""
    first = select(DiagnosisRequestRow.id, DiagnosisRequestRow.created_at).order_by(DiagnosisRequestRow.id)
    limit, most = datetime.now(UTC) - timedelta(KEY_DAYS), BATCH * BATCHES_A_CALL
    with site.sessions.begin() as session:
        if not (oldest := session.execute(first.limit(1)).first()) or oldest.created_at >= limit:
            return True
        old = DiagnosisRequestRow.id < oldest.id + most, DiagnosisRequestRow.created_at < limit
        session.connection().execute(delete(DiagnosisRequestRow).where(*old))
    return False
