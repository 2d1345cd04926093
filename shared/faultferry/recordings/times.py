"""Dates and times, as files and people write them. One with no zone is in the zone of the machine that reads it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

FIRST_YEAR, LAST_YEAR = 1970, 2200
EARLIEST_UNIX_TIME = 10**9  # 2001. A smaller number is not taken as a Unix time.

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# 03/04/2026 is missing on purpose: it is in March or in April, by country.
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    rf"(?P<day>\d\d?)[- ](?P<month>{'|'.join(_MONTHS)})[a-z]*[- ](?P<year>\d{{4}}|\d\d)",
)
_CLOCK = (
    r"(?:[T_, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?|Z|UTC|GMT)?)?"
)
_WRITTEN = [re.compile(date + _CLOCK, re.I) for date in _DATES]
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>20\d\d)(?P<mark>[-_.]?)(?P<month>[01]\d)(?P=mark)(?P<day>[0-3]\d)"
    r"(?:[-T_ ]?(?P<hour>[01]\d|2[0-3])[-_:.h]?(?P<minute>[0-5]\d)(?:[-_:.m]?(?P<second>[0-5]\d))?(?P<zone>Z)?)?(?!\d)"
)


def parse_time(text: str) -> datetime | None:
    """None unless the text is a date that can be read in only one way, perhaps with a time and a zone."""
    return _time_of(next(filter(None, (pattern.fullmatch(text.strip()) for pattern in _WRITTEN)), None))


def time_in_name(file_name: str) -> datetime | None:
    """As in `pump_2026-03-01_14-30.csv` or `20260301T143000Z.wav`."""
    return _time_of(_IN_NAME.search(file_name))


def unix_stamp(count: float, unit: float | None) -> str:
    """A time column's value as a date, if it can count from 1970. With no unit, in seconds, its size shows which."""
    latest = (datetime.now(UTC) + timedelta(days=1)).timestamp()
    readings = [count * unit] if unit else [count / 1000**n for n in range(4)]
    seconds = next((each for each in readings if EARLIEST_UNIX_TIME < each < latest), None)
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else ""


def in_zone(time: datetime, zone: tzinfo | None = None) -> datetime:
    """`zone` is for a time that has none."""
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def _time_of(match: re.Match[str] | None) -> datetime | None:
    if not match:
        return None
    part = {name: text.lower() for name, text in match.groupdict().items() if text}
    year = int(part["year"]) if len(part["year"]) == 4 else datetime.strptime(part["year"], "%y").year
    month = _MONTHS.index(part["month"]) + 1 if part["month"].isalpha() else int(part["month"])
    hour = int(part.get("hour", 0))
    if "half" in part:
        hour = hour % 12 + 12 * (part["half"] == "pm")
    with suppress(ValueError):
        time = datetime(year, month, int(part["day"]), hour, int(part.get("minute", 0)), tzinfo=_zone(part.get("zone")))
        return _within_range(time + timedelta(seconds=float(part.get("second", "0").replace(",", "."))))
    return None


def _zone(text: str | None) -> tzinfo | None:
    if not (offset := re.search(r"([-+])(\d\d):?(\d\d)?", text or "")):
        return UTC if text else None
    return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))


def _within_range(time: datetime) -> datetime:
    if not FIRST_YEAR <= time.year <= LAST_YEAR:
        raise ValueError(f"give a year from {FIRST_YEAR} to {LAST_YEAR}")
    return time


def _from_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (time := parse_time(value)):
        raise ValueError("write it as 2026-03-01, 2026-03-01T14:30 or 2026-03-01T14:30:00+01:00")
    return time


WrittenTime = Annotated[datetime, BeforeValidator(_from_text), AfterValidator(_within_range)]  # may have no zone
Time = Annotated[WrittenTime, AfterValidator(lambda time: in_zone(time))]
