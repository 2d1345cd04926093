"""Progress callbacks, which take the fraction done. Raising from one stops the work."""

from collections.abc import Callable

Progress = Callable[[float], None]


def silent(fraction: float) -> None:
    """The default callback, which does nothing."""


def stretch(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a part of the work that runs from `start` to `end` of the whole."""
    return lambda fraction: progress(start + fraction * (end - start))
