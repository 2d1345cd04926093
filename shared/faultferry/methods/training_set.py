"""Labelled recordings made ready to train on, and the part of them that is held out. Needs no torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from faultferry.errors import RecordingError, map_all
from faultferry.models.manifest import MAX_CLASSES
from faultferry.options import MIN_WINDOW, TrainOptions
from faultferry.recordings.layout import Layout
from faultferry.recordings.recording import Recording, Samples
from faultferry.recordings.windows import Indices, Windows

HEALTHY_NAMES = ("healthy", "normal", "nominal")
HELD_OUT_SHARE = 0.25
MIN_WINDOWS = 600  # in all, as in the paper; windows overlap to reach it
MAX_WINDOWS_A_CLASS = 1000

Split = Literal["recording", "time", "none"]


@dataclass(frozen=True)
class TrainingSet:
    layout: Layout
    healthy: str | None
    signals: dict[str, list[Samples]]  # by class

    @classmethod
    def of(cls, recordings: Sequence[Recording], options: TrainOptions) -> "TrainingSet":
        labels = map_all(required_label, recordings)
        classes = sorted(set(labels))
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise RecordingError(
                f"Training needs from 2 to {MAX_CLASSES} classes, but the recordings hold {len(classes)}"
                + (f' ("{labels[0]}", as in {recordings[0].name})' if len(classes) == 1 else "")
                + ". Give a <label>/ folder for healthy running and one for each fault."
            )
        rate = min(recording.rate for recording in recordings)
        channels = recordings[0].channels
        layout = Layout(channels, rate, options.window or _default_window(recordings, rate))
        signals: dict[str, list[Samples]] = {label: [] for label in classes}
        for label, signal in zip(labels, layout.conform(recordings), strict=True):
            signals[label].append(signal)
        return cls(layout, _healthy_class(classes, options.healthy), signals)

    def windows(self) -> tuple[Windows, Indices]:
        """About as many windows of each class, and their class numbers."""
        size = self.layout.window
        most = max(sum(len(signal) // size for signal in signals) for signals in self.signals.values())
        each = max(min(most, MAX_WINDOWS_A_CLASS), math.ceil(MIN_WINDOWS / len(self.signals)))
        signals, counts, classes = [], [], []
        for number, of_class in enumerate(self.signals.values()):
            ends = np.cumsum([0, *map(len, of_class)])
            signals += of_class
            counts += np.diff(ends * each // ends[-1]).tolist()
            classes += [number] * each
        return Windows.spread(signals, size, counts), np.array(classes)

    def hold_out(self, seed: int) -> tuple["TrainingSet", dict[str, list[Samples]], dict[str, Split]]:
        """The part to train on, the signals to test on, and how each class was split."""
        rng = np.random.default_rng(seed)
        kept, held, splits = {}, {}, {}
        for label, signals in self.signals.items():
            kept[label], held[label], splits[label] = _split(signals, self.layout.window, rng)
        return replace(self, signals=kept), held, splits


def _split(signals: list[Samples], window: int, rng: np.random.Generator) -> tuple[list[Samples], list[Samples], Split]:
    if len(signals) > 1:
        shuffled = [signals[n] for n in rng.permutation(len(signals))]
        count = max(1, round(HELD_OUT_SHARE * len(signals)))
        return shuffled[count:], shuffled[:count], "recording"
    (signal,) = signals
    test_start = len(signal) - max(window, round(HELD_OUT_SHARE * len(signal)))
    train_end = test_start - window
    if train_end < window:
        return signals, [], "none"
    return [signal[:train_end]], [signal[test_start:]], "time"


def required_label(recording: Recording) -> str:
    if not recording.label:
        raise RecordingError(f"{recording.name} has no label. Put it in a folder named for its class.")
    return recording.label


def _default_window(recordings: Sequence[Recording], rate: float) -> int:
    """Seconds of a slow signal or many turns of a shaft, unless the recordings are snapshots shorter than that."""
    preferred = 256 if rate < 1000 else 2048
    lengths = [int(len(recording) * rate / recording.rate) for recording in recordings]
    return preferred if np.median(lengths) >= preferred else max(min(lengths), MIN_WINDOW)


def _healthy_class(classes: list[str], named: str | None) -> str | None:
    by_name = {label.casefold(): label for label in classes}
    if named is None:
        return next((by_name[name] for name in HEALTHY_NAMES if name in by_name), None)
    if named.casefold() not in by_name:
        raise RecordingError(f'No class is called "{named}". Give --healthy one of: {", ".join(classes)}.')
    return by_name[named.casefold()]
