"""The times at which recordings were made, and choosing by them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement

from faultferry.errors import OptionError
from faultferry.recordings.notes import listed
from faultferry.recordings.recording import Recording
from faultferry.site.store.tables import RecordingRow
from faultferry_target.tables import DiagnosisRow

CLOCK_SKEW = timedelta(minutes=5)
CLOCK_NEVER_SET = datetime(2001, 1, 1, tzinfo=UTC)  # such clocks start in 1970, 1980 or 2000


def assign_recording_times(recordings: Sequence[Recording], notes: list[str]) -> list[datetime | None]:
    """Give the times that the recordings state. Those with none that can be believed are taken as recorded now.

    One dated ahead would stay the latest and hide later faults. One from a clock that was never set would never count.
    """
    now, believed = datetime.now(UTC), []
    doubted: dict[str, list[str]] = {"in the future": [], "before 2001": []}
    for recording in recordings:
        time = recording.recorded_at if recording.origin.dated else None
        if time and not CLOCK_NEVER_SET < time <= now + CLOCK_SKEW:
            doubted["in the future" if time > now else "before 2001"].append(recording.name)
            time = None
        believed.append(time)
        recording.recorded_at = time or now
    for when, names in doubted.items():
        if names:
            notes.append(f"Dated {when}, and taken as recorded now: {listed(names)}. Check the clock and time zone.")
    return believed


def checked_replacement(replaced_at: datetime | None) -> datetime | None:
    """No later than now, since every fault that is recorded before it is ignored."""
    now = datetime.now(UTC)
    if replaced_at and replaced_at > now + CLOCK_SKEW:
        raise OptionError(
            "That replacement is in the future, and would hide every fault until then. Check the date and time zone "
            "of `replaced_at`, or give it once the part is replaced."
        )
    return replaced_at and min(replaced_at, now)


def within(
    table: type[RecordingRow | DiagnosisRow], since: datetime | None, until: datetime | None = None
) -> list[ColumnElement[bool]]:
    """The conditions for rows recorded from `since` on, and before `until`."""
    return [*([table.recorded_at >= since] if since else []), *([table.recorded_at < until] if until else [])]
