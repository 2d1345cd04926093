"""Confounded channels: those that predict the class from when or on which unit it was recorded. Needs no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.windows import Indices, Windows

SLOW_SPREAD = 0.25  # of a slow channel within a window, against that of its level between windows
STEADY_SPREAD = 0.1  # or against the level itself
CONFOUNDED_ACCURACY = 0.9


def find_confounded_channels(windows: Windows, classes: Indices, channels: Sequence[str]) -> dict[str, str]:
    """A warning for each such channel. They are published with the model, so they name no file."""
    measured = ((b.mean(-1), b.std(-1), np.abs(np.diff(b)).mean(-1)) for b in windows.batches())
    levels, spreads, steps = (np.concatenate(column).T for column in zip(*measured, strict=True))
    advice = "Leave it out with `channels` (at a site, when uploading), or record each class under several conditions."
    found = {}
    for channel, level, spread, step in zip(channels, levels, spreads, steps, strict=True):
        is_slow = np.median(spread) < SLOW_SPREAD * level.std()
        # White noise steps by 1.13 deviations from sample to sample, and a signal that follows the machine by less.
        is_noise = np.median(step) > 0.8 * np.median(spread)
        is_steady = is_slow or np.median(spread) < STEADY_SPREAD * np.abs(level).mean()
        if is_slow and (accuracy := _accuracy(level, classes)) >= CONFOUNDED_ACCURACY:
            found[channel] = (
                f'The level of the slow channel "{channel}" alone gives the class of {accuracy:.0%} of the training '
                f"windows, so the model may have learned when each class was recorded, not its fault. {advice}"
            )
        elif is_steady and is_noise and _separates_two_classes(step, classes):
            found[channel] = (
                f'The channel "{channel}" holds a steady level and noise, and that noise alone tells some classes '
                f"apart. The model may have learned which sensor recorded each class, not its fault. {advice}"
            )
    return found


def _accuracy(values: NDArray[np.float32], classes: Indices) -> float:
    """Of the nearest class's median."""
    numbers = np.unique(classes)
    usual = np.array([np.median(values[classes == number]) for number in numbers])
    return float((numbers[np.abs(values[:, None] - usual).argmin(1)] == classes).mean())


def _separates_two_classes(values: NDArray[np.float32], classes: Indices) -> bool:
    ranked = sorted(np.unique(classes), key=lambda number: float(np.median(values[classes == number])))
    rows = np.isin(classes, [ranked[0], ranked[-1]])
    return _accuracy(values[rows], classes[rows]) >= CONFOUNDED_ACCURACY
