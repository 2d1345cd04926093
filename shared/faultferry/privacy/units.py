"""Windows that share no sample: the unit that privacy is audited and guaranteed for. Needs no torch."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faultferry.errors import OptionError, RecordingError
from faultferry.methods.training_layout import usual_channels
from faultferry.methods.training_set import TrainingSet
from faultferry.options import TrainOptions
from faultferry.recordings.channels import signal_channels
from faultferry.recordings.layout import RATE_TOLERANCE
from faultferry.recordings.overlaps import Place, overlaps
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.windows import Windows


def separate_windows(signals: Sequence[Samples], size: int, most: int) -> Windows:
    """Windows end to end from the start of each signal, thinned evenly."""
    counts = [len(signal) // size for signal in signals]
    windows = Windows.spread([signal[: n * size] for signal, n in zip(signals, counts, strict=True)], size, counts)
    return windows.only(windows.evenly(most))


def stretches_of(windows: Windows) -> list[Samples]:
    """The samples of separate windows, with neighbours joined."""
    breaks = np.flatnonzero((np.diff(windows.owners) != 0) | (np.diff(windows.starts) != windows.size))
    return [
        windows.signals[windows.owners[first]][windows.starts[first] : windows.starts[last] + windows.size]
        for first, last in zip([0, *(breaks + 1)], [*breaks, -1], strict=True)
    ]


def joined(clips: Sequence[Samples], places: Sequence[Place]) -> list[Samples]:
    """Clips that overlap, as the recordings that they were cut from."""
    pieces, ends = defaultdict(list), defaultdict[int, int](int)
    for (group, start), clip in sorted(zip(places, clips, strict=True), key=lambda pair: pair[0]):
        pieces[group].append(clip[ends[group] - start :])
        ends[group] = max(ends[group], start + len(clip))
    return [np.concatenate(own) if len(own) > 1 else own[0] for own in pieces.values()]


def training_set(recordings: Sequence[Recording], options: TrainOptions) -> TrainingSet:
    data = TrainingSet.of(recordings, options)
    if options.epsilon:
        _check_private(recordings, data, options)
    return data


def _check_private(recordings: Sequence[Recording], data: TrainingSet, options: TrainOptions) -> None:
    """Refuse whatever would let one window's samples reach the file by a way that the budget does not cover."""
    if options.method != "guarded":
        raise OptionError(f"The {options.method} method has no private training. Leave out `method` or `epsilon`.")
    if len(data.layout.channels) < len(usual_channels([*map(signal_channels, recordings)])):
        raise RecordingError(
            "Some channels never change, and to leave them out unasked would itself tell of the samples. With "
            f"`epsilon`, pick the signals with `channels` {','.join(data.layout.channels)}."
        )
    fastest = max(recordings, key=lambda recording: recording.rate)
    if fastest.rate > data.layout.rate * (1 + RATE_TOLERANCE):
        raise RecordingError(
            f"{fastest.name} is sampled at {fastest.rate:g} Hz and others at {data.layout.rate:g} Hz. Resampling "
            "would spread each window into its neighbours, so with `epsilon`, give recordings of one rate."
        )
    for first, second, _ in overlaps(data.layout.conform(recordings)):
        raise RecordingError(
            f"{recordings[second].name} repeats samples of {recordings[first].name}, which would weaken the "
            "guarantee for them. With `epsilon`, give whole recordings that do not overlap."
        )
