"""What a message says."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from faultferry.service.alarm_schemas import Alarm, AlarmKind, EventKind
from faultferry.text import printable

NEWS: dict[EventKind, str] = {
    "raised": "alarm raised",
    "worsened": "much worse",
    "renamed": "now diagnosed as",
    "unshelved": "alarm back from the shelf",
    "cleared": "alarm cleared",
}


class Message(BaseModel):
    """A webhook's `data`. It names its fields one by one, so that nothing that an alarm gains is sent unawares."""

    title: str
    reason: str
    event: EventKind | None = None  # a test has none, nor any of the alarm's fields
    alarm: int | None = None
    asset: str | None = None
    tags: list[str] = []
    kind: AlarmKind | None = None
    label: str | None = None
    severity: float | None = None
    since: datetime | None = None
    evidence: list[str] = []
    actor: str | None = None
    link: str | None = None  # added when it is sent


TEST = Message(title="Test message from FaultFerry", reason="Alarms will arrive the same way.")


def message_for(alarm: Alarm, event: EventKind, tags: Sequence[str]) -> Message:
    """For the alarm's latest event. Once it has cleared, its evidence and severity are out of date."""
    latest, has_cleared = alarm.events[-1], event == "cleared"
    return Message(
        title=printable(f"{alarm.asset}: {NEWS[event]}: {alarm.title}"),
        reason=(latest.comment or "It was cleared by hand.") if has_cleared else alarm.reason,
        event=event,
        alarm=alarm.id,
        asset=alarm.asset,
        tags=sorted(tags),
        kind=alarm.kind,
        label=alarm.label,
        severity=None if has_cleared else alarm.severity,
        since=alarm.since,
        evidence=[] if has_cleared else alarm.evidence,
        actor=latest.actor,
    )


def as_text(message: Message) -> str:
    """Each fact is one line, so that a name or a comment cannot forge another."""
    lines = [
        message.since and f"Since: {message.since.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        f"Why: {message.reason}" if message.alarm else message.reason,
        message.actor and f"By: {message.actor}",
        None if message.severity is None else f"Severity: {message.severity:.2f}, where 1 is the limit",
        *(f"Evidence: {each}" for each in message.evidence),
        message.link,
    ]
    return "\n".join(printable(line) for line in lines if line)
