"""Windows that share no sample: the unit that privacy is audited and guaranteed for. Needs no torch."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from faultferry.errors import OptionError, RecordingError
from faultferry.methods.training_set import TrainingSet
from faultferry.options import TrainOptions
from faultferry.recordings.layout import RATE_TOLERANCE
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.windows import Windows

HEAD, COMPARED = 16, 1024  # samples: of a signal's start that are looked for in the others, and then compared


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


def overlaps(signals: Sequence[Samples]) -> Iterator[tuple[int, int]]:
    """The places of each two signals of which the second starts inside the first, as copies and sliding cuts do."""
    starting: dict[int, list[int]] = {}
    for number, signal in enumerate(signals):
        if np.ptp(signal[:HEAD], axis=0).any():
            starting.setdefault(int(_fingerprints(signal[:HEAD])[0]), []).append(number)
    heads = np.array([*sorted(starting), 2**64 - 1], np.uint64)
    for number, signal in enumerate(signals):
        prints = _fingerprints(signal)
        for start in np.flatnonzero(heads[np.searchsorted(heads, prints)] == prints).tolist():
            for other in starting.get(int(prints[start]), []):
                shared = min(len(signal) - start, len(signals[other]), COMPARED)
                if other != number and np.array_equal(signal[start : start + shared], signals[other][:shared]):
                    yield number, other


def _fingerprints(signal: Samples) -> NDArray[np.uint64]:
    """One for each run of HEAD samples."""
    odd = np.uint64(0x9E3779B97F4A7C15)
    prints = np.zeros(len(signal), np.uint64)
    for channel in signal.T:
        prints = prints * odd + channel.view(np.uint32)
    for power in range(HEAD.bit_length() - 1):
        prints = (prints ^ prints >> np.uint64(29))[: -(2**power)] * odd + prints[2**power :]
    return prints


def training_set(recordings: Sequence[Recording], options: TrainOptions) -> TrainingSet:
    data = TrainingSet.of(recordings, options)
    if options.epsilon:
        _check_private(recordings, data, options)
    return data


def _check_private(recordings: Sequence[Recording], data: TrainingSet, options: TrainOptions) -> None:
    """Refuse whatever would let one window's samples reach the file by a way that the budget does not cover."""
    if options.method != "guarded":
        raise OptionError(f"The {options.method} method has no private training. Leave out --method or --epsilon.")
    if len(data.layout.channels) < len(recordings[0].channels):
        raise RecordingError(
            "Some channels never change, and to leave them out unasked would itself tell of the samples. With "
            f"--epsilon, pick the signals with --channels {','.join(data.layout.channels)}."
        )
    fastest = max(recordings, key=lambda recording: recording.rate)
    if fastest.rate > data.layout.rate * (1 + RATE_TOLERANCE):
        raise RecordingError(
            f"{fastest.name} is sampled at {fastest.rate:g} Hz and others at {data.layout.rate:g} Hz. Resampling "
            "would spread each window into its neighbours, so with --epsilon, give recordings of one rate."
        )
    for first, second in overlaps(data.layout.conform(recordings)):
        raise RecordingError(
            f"{recordings[second].name} repeats samples of {recordings[first].name}, which would weaken the "
            "guarantee for them. With --epsilon, give whole recordings that do not overlap."
        )
