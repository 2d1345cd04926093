"""Notifiers, and queueing messages for them."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import Alarm, EventKind


def queue_messages(session: Session, alarm: Alarm, event: EventKind, tags: Sequence[str]) -> None:
    """One for each notifier of an asset with these tags. They commit with the alarm's change."""
