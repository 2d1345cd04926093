"""When a file's samples were recorded."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import PurePosixPath

from faultferry.recordings.finding import RecordingFile
from faultferry.recordings.times import EARLIEST_UNIX_TIME, in_zone, parse_time, time_in_name


def times_of(
    file: RecordingFile, stamps: dict[float, str], begins: list[float], last_begin: float, zone: tzinfo | None
) -> tuple[list[datetime], bool]:
    """The start time of each part of a file, and whether it is known. An unknown time is the present.

    `stamps` are what the file says. Their keys, the parts' `begins` and that of the whole file's last part are all
    seconds from its first sample.
    """
    if given := file.excerpt.recorded_at:
        known = {0.0: given}
    elif not (known := {second: found for second, text in stamps.items() if (found := parse_time(text))}):
        named = time_in_name(PurePosixPath(file.name).name)
        known = {0.0: named} if named else {last_begin: datetime.fromtimestamp(file.path.stat().st_mtime, UTC)}
        # Devices with no clock, and some archivers, date every file in 1970 or 1980.
        if not named and known[last_begin].timestamp() <= EARLIEST_UNIX_TIME:
            return [datetime.now(UTC) + timedelta(seconds=begin - last_begin) for begin in begins], False
    seconds = sorted(known)
    nearest = (seconds[max(bisect_right(seconds, begin) - 1, 0)] for begin in begins)
    return [
        in_zone(known[second], zone) + timedelta(seconds=begin - second)
        for begin, second in zip(begins, nearest, strict=True)
    ], True
