"""Preparing text for output. Names come from files and other parties, so their control codes are removed."""

import re
from collections.abc import Callable

# Control codes, line separators, overrides of the direction of writing, and the bytes of a name that is not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A message names an option as Python and REST do, in backticks. The command line and the consoles respell it.
OPTION = re.compile(r"`([a-z]+(?:_[a-z]+)*)`")


def respell_options(message: str, spelling: Callable[[str], str]) -> str:
    """The message, with each option that it names as `spelling` gives it."""
    return OPTION.sub(lambda option: spelling(option[1]), message)


def printable(text: str) -> str:
    """The text on one line and without control codes, so that a name cannot forge a line of a report."""
    return _UNSAFE.sub(lambda found: " " if found[0].isspace() else "?", text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def printable_json(text: str) -> str:
    """The same values, with what is unsafe escaped. JSON has a raw line break only between values."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)
