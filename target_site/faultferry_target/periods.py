"""The times at which recordings were made, and choosing by them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement

from faultferry.errors import OptionError
from faultferry.recordings.notes import listed
from faultferry.recordings.recording import Recording
from faultferry.service.tables import RecordingRow
from faultferry_target.tables import DiagnosisRow

CLOCK_SKEW = timedelta(minutes=5)


def settle_times(recordings: Sequence[Recording], notes: list[str]) -> None:
    """Give each recording a time no later than now. One dated ahead would stay the latest, and hide later faults."""
    now = datetime.now(UTC)
    if ahead := [each.name for each in recordings if each.recorded_at and each.recorded_at > now + CLOCK_SKEW]:
        notes.append(f"Dated in the future, and taken as recorded now: {listed(ahead)}. Check the clock and time zone.")
    for recording in recordings:
        recording.recorded_at = min(recording.recorded_at or now, now)


def settled_replacement(replaced_at: datetime | None) -> datetime | None:
    """No later than now, since every fault that is recorded before it is ignored."""
    now = datetime.now(UTC)
    if replaced_at and replaced_at > now + CLOCK_SKEW:
        raise OptionError(
            "That replacement is in the future, and would hide every fault until then. Check the date and time zone "
            "of --replaced-at, or give it once the part is replaced."
        )
    return replaced_at and min(replaced_at, now)


def within(
    table: type[RecordingRow | DiagnosisRow], since: datetime | None, until: datetime | None = None
) -> list[ColumnElement[bool]]:
    """The conditions for rows recorded from `since` on, and before `until`."""
    return [*([table.recorded_at >= since] if since else []), *([table.recorded_at < until] if until else [])]
