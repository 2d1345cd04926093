"""What operators do with alarms: list, acknowledge, shelve and clear them."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from faultferry.errors import OptionError, SiteError
from faultferry.service.alarm_schemas import Alarm, AlarmFilter, Shelving
from faultferry.service.schemas import Page
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms import states
from faultferry_target.alarms.conditions import active_alarms, update_alarms
from faultferry_target.alarms.tables import IS_OPEN, AlarmRow
from faultferry_target.tables import AssetRow


def list_alarms(session: Session, wanted: AlarmFilter, paging: Paging) -> Page[Alarm]:
    query = select(AlarmRow).options(joinedload(AlarmRow.asset), selectinload(AlarmRow.events))
    if wanted.state != "all":
        query = query.where(IS_OPEN if wanted.state == "open" else AlarmRow.state == wanted.state)
    if wanted.asset:
        asset = select(AssetRow.id).filter_by(name=wanted.asset)
        missing = f'There is no asset "{wanted.asset}". List the assets to see their names.'
        query = query.filter_by(asset_id=find_one(session, asset, missing))
    if wanted.tag:
        query = query.where(AlarmRow.asset.has(AssetRow.tags.any(tag=wanted.tag)))
    if wanted.kind:
        query = query.filter_by(kind=wanted.kind)
    return paging.page(session, query.order_by(AlarmRow.id.desc()), states.describe)


def get_alarm(session: Session, alarm_id: int) -> Alarm:
    return states.describe(_find(session, alarm_id))


def lock_alarm(session: Session, alarm_id: int) -> AlarmRow:
    lock_for_writing(session)
    states.lock_asset(session, (alarm := _find(session, alarm_id)).asset_id)
    session.refresh(alarm)
    return alarm


def acknowledge(work: UnitOfWork, alarm_id: int, comment: str) -> Alarm:
    alarm = lock_alarm(work.session, alarm_id)
    mark_seen(alarm)
    states.record(alarm, "acknowledged", comment, work.actor)
    return _audited(work, alarm, "acknowledged")


def mark_seen(alarm: AlarmRow) -> None:
    alarm.acknowledged = True
    if alarm.state == "raised":
        alarm.state = "acknowledged"


def shelve(work: UnitOfWork, alarm_id: int, shelving: Shelving) -> Alarm:
    now = datetime.now(UTC)
    if (until := shelving.until or now + timedelta(hours=shelving.hours or 0)) <= now:
        raise OptionError("That time has passed. Check the date and time zone of `until`.")
    alarm = _lock_active(work.session, alarm_id)
    alarm.state, alarm.acknowledged, alarm.shelved_until = "shelved", True, until
    comment = f"Until {until.astimezone(UTC):%Y-%m-%d %H:%M} UTC. {shelving.comment}"
    states.record(alarm, "shelved", comment.strip(), work.actor)
    return _audited(work, alarm, "shelved")


def unshelve(work: UnitOfWork, alarm_id: int, comment: str) -> Alarm:
    alarm = _lock_active(work.session, alarm_id)
    if alarm.state != "shelved":
        raise SiteError(409, f"Alarm {alarm_id} is {alarm.state}, so there is nothing to unshelve.")
    alarm.state, alarm.shelved_until = "acknowledged", None
    states.record(alarm, "unshelved", comment, work.actor)
    return _audited(work, alarm, "unshelved")


def clear(work: UnitOfWork, alarm_id: int, comment: str) -> Alarm:
    """If the fault is still there, the next recording that shows it raises a new alarm."""
    states.clear(work.session, alarm := _lock_active(work.session, alarm_id), comment, work.actor)
    return _audited(work, alarm, "cleared")


def follow_replacement(work: UnitOfWork, asset: AssetRow) -> None:
    """An alarm that began before the replacement was the old part's. What was recorded since may raise another."""
    states.lock_asset(work.session, asset.id)
    for alarm in active_alarms(work.session, asset.id).values():
        if alarm.kind != "silent" and asset.replaced_at and alarm.since < asset.replaced_at:
            states.clear(work.session, alarm, "The part was replaced.", work.actor)
    update_alarms(work.session, asset.id)


def _find(session: Session, alarm_id: int) -> AlarmRow:
    missing = f"There is no alarm {alarm_id}. List the alarms to see their ids."
    return find_one(session, select(AlarmRow).filter_by(id=alarm_id), missing)


def _lock_active(session: Session, alarm_id: int) -> AlarmRow:
    if (alarm := lock_alarm(session, alarm_id)).state == "cleared":
        raise SiteError(409, f"Alarm {alarm_id} has already cleared. Acknowledge it to take it off the list.")
    return alarm


def _audited(work: UnitOfWork, alarm: AlarmRow, action: str) -> Alarm:
    work.audit(action, f"alarm {alarm.id} of asset {alarm.asset.name}")
    return states.describe(alarm)
