"""Figures of recordings and their diagnoses, as SVG text. `width` is in inches."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from matplotlib import dates, mlab
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faultferry.evaluation.figures import as_svg, styles_of
from faultferry.evaluation.stretches import stretches_of
from faultferry.models.results import Diagnosis
from faultferry.recordings.plot import envelope
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import usual_window

MOST_CHANNELS = 8
MOST_STRETCHES = 300  # that are shaded over a signal; its lanes show them all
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
    stretches = [(each.start, each.end - each.start, each.label, each.unfamiliar) for each in stretches_of(diagnosis)]
    count = min(len(recording.channels), MOST_CHANNELS) if recording else 0
    heights = [0.24 * (len(classes) + 1), *[0.85] * count]
    figure, styles = Figure((width, 0.6 + 0.25 * count + sum(heights)), layout="constrained"), styles_of(classes)
    lanes, *signals = figure.subplots(1 + count, sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    _draw_lanes(lanes, classes)
    for lane, label in enumerate(classes):
        spans = [(start, length) for start, length, found, _ in stretches if found == label]
        lanes.broken_barh(spans, (lane - 0.35, 0.7), color=styles[label][0], linewidth=0)
    strange = [(start, length) for start, length, _, unfamiliar in stretches if unfamiliar]
    lanes.broken_barh(strange, (len(classes) - 0.35, 0.7), facecolor="white", edgecolor=ALARM, hatch="////")
    shaded = [each for each in stretches if each[2] != healthy or each[3]][:MOST_STRETCHES]
    for number, axes in enumerate(signals):
        assert recording is not None
        _draw_channel(axes, recording, number)
        colours = [ALARM if unfamiliar else styles[label][0] for *_, label, unfamiliar in shaded]
        across = {"transform": axes.get_xaxis_transform(), "alpha": 0.16, "linewidth": 0}
        axes.broken_barh([each[:2] for each in shaded], (0, 1), facecolors=colours, **across)
    lanes.set_xlim(0, diagnosis.timeline[-1].end)
    figure.axes[-1].set_xlabel("seconds")
    return figure


@as_svg
def diagnoses_over_time(found: Sequence[tuple[datetime, Diagnosis]], classes: Sequence[str], width: float) -> Figure:
    """A lane for each class, and one for the unfamiliar."""
    figure = Figure((width, 0.8 + 0.3 * (len(classes) + 1)), layout="constrained")
    _draw_lanes(axes := figure.subplots(), classes)
    for lane, (label, (colour, shape)) in enumerate([*styles_of(classes).items(), (None, (ALARM, "X"))]):
        times = [time for time, each in found if label == (None if each.unfamiliar else each.label)]
        axes.plot(dates.date2num(times), [lane] * len(times), shape, color=colour, markersize=6, clip_on=False)
    first, last = dates.date2num([min(time for time, _ in found), max(time for time, _ in found)])
    margin = max(0.03 * (last - first), 1 / (24 * 60))
    axes.set_xlim(first - margin, last + margin)
    axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator(UTC, minticks=2, maxticks=max(4, int(width))))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC))
    axes.set_xlabel("recorded, UTC")
    return figure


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
