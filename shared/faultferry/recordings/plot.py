"""A picture of recordings: a column for each, and a row for each channel."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from faultferry.errors import OptionError
from faultferry.files import write_atomically
from faultferry.recordings.notes import tell
from faultferry.recordings.recording import Recording, Samples

FORMATS = ("png", "svg", "pdf")
MAX_RECORDINGS = 6
POINTS = 2000


def envelope(values: Samples, rate: float) -> tuple[ArrayLike, ArrayLike]:
    """Seconds and values to draw: the extremes of each step, since a single spike may be what the user looks for."""
    starts = np.arange(0, len(values), max(1, len(values) // POINTS))
    extremes = np.stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)], 1)
    return starts.repeat(2) / rate, extremes.ravel()


def plot_recordings(recordings: Sequence[Recording], path: Path) -> None:
    from matplotlib.figure import Figure

    if (kind := path.suffix[1:].lower()) not in FORMATS:
        raise OptionError(f"{path} is no kind of picture that can be written. End its name in {' or '.join(FORMATS)}.")
    if len(recordings) > MAX_RECORDINGS:
        tell(f"The plot shows the first {MAX_RECORDINGS} of {len(recordings)} recordings.")
    shown = recordings[:MAX_RECORDINGS]
    rows = max(len(recording.channels) for recording in shown)
    figure = Figure(figsize=(4 + 4 * len(shown), 1 + 1.4 * rows), layout="constrained")
    for recording, column in zip(shown, figure.subplots(rows, len(shown), sharex="col", squeeze=False).T, strict=True):
        for axes, name, values in zip(column, recording.channels, recording.samples.T, strict=False):
            axes.plot(*envelope(values, recording.rate), linewidth=0.6)
            axes.set_ylabel(recording.title_of(name), fontsize=8, parse_math=False)
        column[0].set_title(recording.name[-60:], fontsize=8, parse_math=False)
        column[-1].set_xlabel("seconds")
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    write_atomically(path, picture.getvalue())
