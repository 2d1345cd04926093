"""Cutting a file's signals into recordings: at gaps in time, around missing values, and where the label changes."""

import math

import numpy as np
from numpy.typing import NDArray

from faultferry.errors import RecordingError
from faultferry.options import MIN_WINDOW
from faultferry.recordings.dating import times_of
from faultferry.recordings.finding import RecordingFile
from faultferry.recordings.limits import MAX_STRETCHES
from faultferry.recordings.notes import listed
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.origin import Origin
from faultferry.recordings.overloads import MAX_MAGNITUDE, Overloads, is_in_range
from faultferry.recordings.recording import Recording, Samples, missing_label
from faultferry.recordings.rotation import channel_called, missing_speed
from faultferry.recordings.signals import Signals
from faultferry.recordings.windows import Indices, usual_window


def recordings_of(signals: Signals, file: RecordingFile, options: ReadOptions) -> list[Recording]:
    if isinstance(options.speed, str) and not channel_called(options.speed, signals.channels):
        others = (f"{name} ({reason})" for name, reason in signals.left_out.items())
        raise missing_speed(file.name, options.speed, [*signals.channels, *others])
    labels = {} if file.label is None else signals.labels
    if file.needs_label and not (labels or file.label):
        raise missing_label(file.name)
    label_rows, label_names = np.array(list(labels), np.int64), list(labels.values())
    missing = _missing_rows(signals.samples)
    changes = np.flatnonzero(missing[1:] != missing[:-1]) + 1
    edges = np.unique(np.concatenate([signals.clock.starts, changes, label_rows, [len(missing)]]))
    starts, stops = _within_excerpt(edges[:-1], edges[1:], signals, file)
    holes = missing[starts]
    short = _too_short(np.where(holes, 0, stops - starts), signals.rate) & ~holes
    kept = ~holes & ~short
    is_shredded = holes.sum() > 2 and (stops - starts)[kept].max(initial=0) < MIN_WINDOW
    if is_shredded or not 0 < kept.sum() <= MAX_STRETCHES:
        raise RecordingError(
            f"{file.name} breaks into too many short stretches, at missing values, gaps in time or changes of label. "
            "Leave out the channels that have holes with `channels`, or export it evenly sampled."
        )
    begin = _positions(starts, signals) / signals.rate
    end = begin + (stops - starts) / signals.rate

    def spans(which: NDArray[np.bool_]) -> list[str]:
        return [f"{first:.7g}-{last:.7g} s" for first, last in zip(begin[which], end[which], strict=True)]

    warnings = list(signals.warnings)
    if (jumps := np.isin(starts, signals.clock.starts) & ~holes & ~np.roll(holes, 1))[1:].any():
        rows = listed([str(row + 1) for row in starts[1:][jumps[1:]]])
        warnings.append(f"It is split where its time has a gap or starts again, at samples {rows}.")
    if holes.any():
        warnings.append(f"It is split around missing values, which are left out: {listed(spans(holes))}.")
    if short.any():
        warnings.append(f"Stretches too short for a window are left out: {listed(spans(short))}.")
    last, *stamped = (_positions(np.array([edges[-2], *signals.stamps]), signals) / signals.rate).tolist()
    stamps = dict(zip(stamped, signals.stamps.values(), strict=True))
    times, dated = times_of(file, stamps, begin[kept].tolist(), last, options.time_zone)
    lengths = stops - starts
    within = {name: rows[(starts[0] <= rows) & (rows < stops[-1])] for name, rows in signals.overloads.items()}
    overloads = {name: Overloads.at(rows) for name, rows in within.items() if len(rows)}
    missed = int(lengths[holes & (lengths >= usual_window(signals.rate))].sum())
    origin = Origin(tuple(lengths[kept].tolist()), int(lengths[~kept].sum()) - missed, missed, overloads, dated)
    is_whole = kept.sum() == 1 and kept[0] and file.excerpt.start is file.excerpt.end is None
    return [
        Recording(
            signals.samples[start:stop],
            signals.rate,
            label=label_names[np.searchsorted(label_rows, start, "right") - 1] if labels else file.label or None,
            channels=signals.channels,
            name=file.name if is_whole else f"{file.name} [{span}]",
            units=signals.units,
            speed=options.speed,
            orders=options.all_orders,
            recorded_at=time,
            left_out=signals.left_out,
            warnings=warnings,
            origin=origin,
        )
        for start, stop, span, time in zip(starts[kept], stops[kept], spans(kept), times, strict=True)
    ]


def _missing_rows(samples: Samples) -> NDArray[np.bool_]:
    """The rows with no value, or in a long overload."""
    missing = np.zeros(len(samples), bool)
    for values in samples.T:
        if not is_in_range(values):
            missing |= ~((values >= -MAX_MAGNITUDE) & (values <= MAX_MAGNITUDE))
    return missing


def _positions(rows: Indices, signals: Signals) -> NDArray[np.float64]:
    """How many samples after the first each row would be, had there been no gaps."""
    clock = signals.clock
    stretch = np.searchsorted(clock.starts, rows, "right") - 1
    return np.round(clock.positions[stretch]) + (rows - clock.starts[stretch])


def _within_excerpt(starts: Indices, stops: Indices, signals: Signals, file: RecordingFile) -> tuple[Indices, Indices]:
    shift = starts - _positions(starts, signals)
    first, last = (
        np.clip(np.round(seconds * signals.rate) + shift, starts, stops).astype(np.int64)
        for seconds in (file.excerpt.start or 0, file.excerpt.end or math.inf)
    )
    if not (inside := first < last).any():
        raise RecordingError(
            f"{file.name} lasts {(stops[-1] - shift[-1]) / signals.rate:g} s, and has no samples between the start "
            "and end that the manifest gives. Give them in seconds from its first sample."
        )
    return first[inside], last[inside]


def _too_short(lengths: Indices, rate: float) -> NDArray[np.bool_]:
    """The segments too short to keep. If most of the file is that short, they are snapshots for a smaller window."""
    short = lengths < usual_window(rate)
    if 2 * lengths[short].sum() > lengths.sum():
        return lengths < np.median(lengths[lengths > 0]) / 2
    return short
