"""An alarm's changes of state. Each is recorded, and some are sent to the notifiers.

Call them with the alarm's asset locked.
"""

from datetime import UTC, datetime

from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import Alarm, AlarmEvent, EventKind
from faultferry_target.alarms.tables import AlarmEventRow, AlarmRow
from faultferry_target.messages.rules import queue_messages
from faultferry_target.tables import AssetRow

_LOCK_ASSET = update(AssetRow).where(AssetRow.id == bindparam("asset")).values(active_model=AssetRow.active_model)


def lock_asset(session: Session, asset_id: int) -> bool:
    """Until the transaction ends. False if it is gone. Take the site's write lock before it, if at all."""
    return session.connection().execute(_LOCK_ASSET, {"asset": asset_id}).rowcount > 0


def record(alarm: AlarmRow, event: EventKind, comment: str, actor: str | None = None) -> None:
    alarm.events.append(AlarmEventRow(event=event, actor=actor, comment=comment, created_at=datetime.now(UTC)))


def announce(session: Session, alarm: AlarmRow, event: EventKind) -> None:
    """For news that someone must see, even if they acknowledged or shelved the alarm before."""
    alarm.state, alarm.acknowledged, alarm.shelved_until = "raised", False, None
    record(alarm, event, alarm.reason)
    session.add(alarm)
    _send(session, alarm, event)


def clear(session: Session, alarm: AlarmRow, comment: str, actor: str | None = None) -> None:
    """Whoever clears it has seen it. One that clears by itself stays listed until it is acknowledged."""
    was_shelved = alarm.state == "shelved"
    alarm.state, alarm.cleared_at, alarm.shelved_until = "cleared", datetime.now(UTC), None
    alarm.acknowledged |= actor is not None
    record(alarm, "cleared", comment, actor)
    if not was_shelved:
        _send(session, alarm, "cleared")


def describe(alarm: AlarmRow) -> Alarm:
    own = {"asset": alarm.asset.name, "open": alarm.state != "cleared" or not alarm.acknowledged}
    events = [AlarmEvent.model_validate(row) for row in alarm.events]
    return Alarm(**{name: getattr(alarm, name) for name in Alarm.model_fields.keys() - own} | own | {"events": events})


def _send(session: Session, alarm: AlarmRow, event: EventKind) -> None:
    session.flush()
    queue_messages(session, describe(alarm), event, [row.tag for row in alarm.asset.tags])
