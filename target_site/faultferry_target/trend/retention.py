"""What is kept of old diagnoses: everything but their spectra and their window-by-window timelines."""

from datetime import UTC, datetime, timedelta
from weakref import WeakKeyDictionary

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from faultferry.site.store.site import Site
from faultferry_target.alarms.states import lock_asset
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.tables import AssetRow, DetailRow, DiagnosisRequestRow, DiagnosisRow

WHOLE_DAYS = 30  # before the asset's latest diagnosis, so that a machine that has stopped keeps its last weeks
KEY_DAYS = 30  # for which a request's Idempotency-Key is remembered
SLACK = timedelta(days=1)  # so that an asset is thinned once a day, and not at each diagnosis
BATCH, BATCHES_A_CALL = 200, 10

# Earlier releases stored no details apart, so their diagnoses stay as they are.
_SPANS = select(
    AssetRow.id,
    select(func.min(DetailRow.recorded_at)).where(DetailRow.asset_id == AssetRow.id).scalar_subquery(),
    select(func.max(DiagnosisRow.recorded_at)).where(DiagnosisRow.asset_id == AssetRow.id).scalar_subquery(),
)
_NEWEST = select(func.max(DiagnosisRow.id))
_IS_REFERRED_TO = DiagnosisRow.feedback.is_not(None) | exists().where(
    AlarmRow.asset_id == DiagnosisRow.asset_id,
    (AlarmRow.diagnosis == DiagnosisRow.id) | (AlarmRow.since == DiagnosisRow.recorded_at),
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
    old = select(DetailRow.id).where(DetailRow.asset_id == asset_id, DetailRow.recorded_at < before)
    ids = session.scalars(old.order_by(DetailRow.recorded_at).limit(BATCH)).all()
    kept = session.scalars(select(DiagnosisRow.id).where(DiagnosisRow.id.in_(ids), _IS_REFERRED_TO)).all()
    session.connection().execute(update(DetailRow).where(DetailRow.id.in_(kept)).values(recorded_at=None))
    session.connection().execute(delete(DetailRow).where(DetailRow.id.in_({*ids} - {*kept})))
    return len(ids)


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
