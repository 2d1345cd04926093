"""Figures of recordings and their diagnoses, as SVG text. `width` is in inches."""

from collections.abc import Sequence

import numpy as np
from matplotlib import mlab
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from faultferry.evaluation.figures import as_svg, styles_of
from faultferry.evaluation.stretches import stretches_of
from faultferry.models.results import Diagnosis
from faultferry.recordings.plot import envelope
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import usual_window

MOST_CHANNELS = 8
COLUMNS = 600  # of a timeline. The shortest stretch fills one column, however often labels change.
SPECTRUM_SAMPLES = 2**18
UNFAMILIAR, ALARM, TRACE = "unfamiliar", "#b0231b", "#27435f"


@as_svg
def signal_and_spectrum(recording: Recording) -> Figure:
    """A row for each channel."""
    channels = recording.channels[:MOST_CHANNELS]
    figure = Figure((4.5, 0.6 + 0.8 * len(channels)), layout="constrained")
    rows = figure.subplots(len(channels), 2, sharex="col", squeeze=False, width_ratios=(3, 2))
    size = min(usual_window(recording.rate), len(recording))
    for number, (signal, spectrum) in enumerate(rows):
        _draw_channel(signal, recording, number)
        values = recording.samples[:SPECTRUM_SAMPLES, number].astype(float)
        power, hertz = mlab.psd(values, size, recording.rate, detrend="mean")
        spectrum.plot(hertz, 10 * np.log10(np.maximum(power, 1e-30)), color=TRACE, linewidth=0.8)
        spectrum.spines[["top", "right"]].set_visible(False)
        spectrum.margins(x=0)
    rows[0, 1].set_title("spectrum, dB", loc="left", fontsize=9)
    rows[-1, 0].set_xlabel("seconds")
    rows[-1, 1].set_xlabel("Hz")
    return figure


@as_svg
def signal_with_timeline(
    recording: Recording | None, diagnosis: Diagnosis, classes: Sequence[str], healthy: str | None, width: float
) -> Figure:
    """A lane for each class, and under them the signal, shaded wherever it is not healthy."""
    shown, seconds = _columns_shown(diagnosis, classes), diagnosis.timeline[-1].end
    count = min(len(recording.channels), MOST_CHANNELS) if recording else 0
    heights = [0.24 * (len(classes) + 1), *[0.85] * count]
    figure, styles = Figure((width, 0.6 + 0.25 * count + sum(heights)), layout="constrained"), styles_of(classes)
    lanes, *signals = figure.subplots(1 + count, sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    _draw_lanes(lanes, classes)
    colours = [*(styles[label][0] for label in classes), ALARM]
    for lane in range(len(classes)):
        lanes.broken_barh(_spans(shown[lane], seconds), (lane - 0.35, 0.7), color=colours[lane], linewidth=0)
    hatched = {"facecolor": "white", "edgecolor": ALARM, "hatch": "////"}
    lanes.broken_barh(_spans(shown[-1], seconds), (len(classes) - 0.35, 0.7), **hatched)
    suspect = [lane for lane, label in enumerate(classes) if label != healthy] + [len(classes)]
    shade = np.where(shown[suspect], np.c_[suspect], -1).max(0)  # each column's last lane that is not healthy
    for number, axes in enumerate(signals):
        assert recording is not None
        _draw_channel(axes, recording, number)
        across = {"transform": axes.get_xaxis_transform(), "alpha": 0.16, "linewidth": 0}
        for lane in np.unique(shade[shade >= 0]):
            axes.broken_barh(_spans(shade == lane, seconds), (0, 1), facecolor=colours[lane], **across)
    lanes.set_xlim(0, seconds)
    figure.axes[-1].set_xlabel("seconds")
    return figure


def _columns_shown(diagnosis: Diagnosis, classes: Sequence[str]) -> NDArray[np.bool_]:
    """A row for each class, and a last one for the unfamiliar."""
    shown, scale = np.zeros((len(classes) + 1, COLUMNS), bool), COLUMNS / diagnosis.timeline[-1].end
    for each in (each for each in stretches_of(diagnosis) if not each.stopped):
        first = min(round(each.start * scale), COLUMNS - 1)
        columns = slice(first, max(round(each.end * scale), first + 1))
        shown[classes.index(each.label), columns] = True
        shown[-1, columns] |= each.unfamiliar
    return shown


def _spans(columns: NDArray[np.bool_], seconds: float) -> list[tuple[float, float]]:
    """The start and the length of each run."""
    edges = np.flatnonzero(np.diff(columns, prepend=False, append=False)) * seconds / COLUMNS
    return [(start, end - start) for start, end in edges.reshape(-1, 2)]


def _draw_channel(axes: Axes, recording: Recording, number: int) -> None:
    axes.plot(*envelope(recording.samples[:, number], recording.rate), color=TRACE, linewidth=0.6)
    axes.set_title(_short(recording.title_of(recording.channels[number]), 40), loc="left", fontsize=9, pad=3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)


def _draw_lanes(axes: Axes, classes: Sequence[str]) -> None:
    axes.set_yticks(range(len(classes) + 1), [_short(label, 20) for label in (*classes, UNFAMILIAR)], color="#17212b")
    axes.set(ylim=(len(classes) + 0.5, -0.5), axisbelow=True)
    axes.tick_params("y", length=0)
    axes.grid(axis="y", color="#dde2e8")
    axes.spines[["top", "right", "left"]].set_visible(False)


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
