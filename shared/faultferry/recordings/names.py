"""Comparing names, and recognising columns by their names."""

import re
import unicodedata
from collections.abc import Iterable

_UNIT_OF_TIME = r"s|secs?|seconds?|ms|millis|milliseconds|us|μs|micros|microseconds|ns|min|minutes|h|hours"
_TIME = r"t|ts|times?|time ?stamp|date ?time|zeit|temps|tiempo|tempo|elapsed|x value"
_IS_TIME = re.compile(rf"(?:{_TIME})(?:[ ,/]+(?:in )?({_UNIT_OF_TIME}))?|(seconds?|millis|milliseconds|micros)")
_MENTIONS_TIME = re.compile(rf".*(?:time|stamp|elapsed).*?(?: ({_UNIT_OF_TIME}))?")
_BOOKKEEPING = re.compile(
    r"(fault|failure|defect|anomaly|damage|severity|health|state|status|condition|target|prediction|category|type"
    r"|mode|step|stage|run|trial|test|experiment|repeat|group|batch|cycle|segment|file|unit|row|sample|count|counter|unnamed:)s?"
    r" ?(type|no\.?|nr\.?|num|number|code|mode|id|\d+)?"
    r"|(.* )?(id|idx|index|label|class)s?|is .*|no\.?|nr\.?|#"
)
LONGEST_NAME = 200
RATE_NAME = r"fs|sr|s?rate|sfreq|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)"


def tidy(text: str) -> str:
    """Normalise Unicode and white space."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def key(name: str) -> str:
    """The form in which channel names and labels are compared: letter case is ignored, and `_` equals a space."""
    return tidy(name.replace("_", " ")).casefold()


def is_time(name: str) -> bool:
    return bool(_IS_TIME.fullmatch(key(name)))


def mentions_time(name: str) -> bool:
    """Also true of signals, such as `rise_time`."""
    return is_time(name) or bool(_MENTIONS_TIME.fullmatch(key(name)))


def time_unit_in(name: str) -> str | None:
    """The `ms` of `time_ms`."""
    match = _IS_TIME.fullmatch(key(name)) or _MENTIONS_TIME.fullmatch(key(name))
    return match[match.lastindex] if match and match.lastindex else None


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(key(name)))


def overlong(names: Iterable[str]) -> str | None:
    """The start of the first name that is over the limit."""
    return next((f"{name[:40]}..." for name in names if len(name) > LONGEST_NAME), None)
