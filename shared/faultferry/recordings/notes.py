"""Telling the user what reading left out. Python shows such log records on standard error unless told otherwise."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from faultferry.text import printable

ITEMS_SHOWN = 20

_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def tell(note: str) -> None:
    if (notes := _collected.get()) is not None:
        notes.append(note)
    else:
        logging.getLogger("faultferry").warning("Note: %s", printable(note))


@contextmanager
def collecting_into(notes: list[str]) -> Iterator[None]:
    """Append notes to this list instead of logging them, for a site to send to its user."""
    token = _collected.set(notes)
    try:
        yield
    finally:
        _collected.reset(token)


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - ITEMS_SHOWN} more" if len(items) > ITEMS_SHOWN else ""
    return ", ".join(items[:ITEMS_SHOWN]) + more
