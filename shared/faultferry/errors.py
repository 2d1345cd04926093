"""The exception tree. Every message names the cause and the fix."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
PROBLEMS_SHOWN = 10
PLAINER = {
    "String should match pattern '^[A-Za-z0-9]": "use only letters, digits and . _ - and start with a letter or digit",
    "String should match pattern '\\S'": "it is blank",
    "Input should be a valid dictionary or object": "send JSON as Content-Type: application/json, as curl --json does",
    "Expected UploadFile": "send the file and not its name, as curl -F files=@today.csv does",
}


class FaultFerryError(Exception):
    """The base of FaultFerry's exceptions: a failure that the user can act on."""


class RecordingError(FaultFerryError):
    """Recordings cannot be read, or do not suit the task."""


class TooLargeError(RecordingError):
    """A file is past a stated limit."""


class OptionError(FaultFerryError):
    """An option is unknown or out of range."""


class ModelFileError(FaultFerryError):
    """A model file is damaged, or is not what it claims to be."""


class SiteError(FaultFerryError):
    """A site refused a request or could not be reached. `status` is the HTTP status that says so."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def map_all(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of every item, or raise one `RecordingError` that joins those of all the items."""
    results, problems, kind = [], [], RecordingError
    for item in items:
        try:
            results.append(function(item))
        except RecordingError as error:
            problems.append(str(error))
            kind = TooLargeError if isinstance(error, TooLargeError) else kind
    if len(problems) > PROBLEMS_SHOWN:
        problems[PROBLEMS_SHOWN:] = [f"{len(problems) - PROBLEMS_SHOWN} more recordings have problems."]
    if problems:
        raise kind("\n".join(problems))
    return results


def in_plain_words(error: Mapping[str, Any]) -> str:
    """The message of one pydantic validation error, reworded where it is obscure."""
    message: str = error["msg"].removeprefix("Value error, ")
    return next((plain for start, plain in PLAINER.items() if message.startswith(start)), message)


def explain_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's validation errors as one line. The values are left out, since one may be a secret."""
    findings = ((".".join(map(str, error["loc"])), in_plain_words(error)) for error in errors)
    return "; ".join(f"{place}: {message}" if place else message for place, message in findings)
