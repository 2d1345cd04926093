"""Labelled recordings made ready to train on, and the part of them that is held out. Needs no torch."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultferry.errors import RecordingError, map_all
from faultferry.models.manifest import MAX_CLASSES
from faultferry.models.results import Split
from faultferry.options import MIN_WINDOW, TrainOptions
from faultferry.recordings.channels import find_channels
from faultferry.recordings.layout import Layout
from faultferry.recordings.names import key
from faultferry.recordings.notes import listed, tell
from faultferry.recordings.recording import Recording, Samples, missing_label, numbered_channels
from faultferry.recordings.signals import never_changes
from faultferry.recordings.windows import Indices, Windows, usual_window

HEALTHY_NAMES = ("healthy", "normal", "nominal", "ok", "good")
HELD_OUT_SHARE = 0.25
MIN_WINDOWS = 600  # in all, as in the paper; windows overlap to reach it
MAX_WINDOWS_A_CLASS = 1000
LEAST_TO_PUBLISH = 1.5  # windows of a class
SLOW_SPREAD = 0.25  # of a slow channel within a window, against that of its level between windows
TELLING_ACCURACY = 0.9


@dataclass(frozen=True)
class TrainingSet:
    layout: Layout
    healthy: str | None
    signals: dict[str, list[Samples]]  # by class

    @classmethod
    def of(cls, recordings: Sequence[Recording], options: TrainOptions) -> "TrainingSet":
        labels = _one_spelling(map_all(required_label, recordings))
        classes = sorted(set(labels))
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise RecordingError(
                f"Training needs from 2 to {MAX_CLASSES} classes, but the recordings hold {len(classes)}"
                + (f' ("{labels[0]}", as in {recordings[0].name})' if len(classes) == 1 else "")
                + ". Give a <label>/ folder for healthy running and one for each fault."
            )
        rate = min(recording.rate for recording in recordings)
        channels = _channels_to_learn_from(recordings)
        window = options.window or _default_window(recordings, rate)
        layout = Layout(channels, rate, window, _first_stated_units(recordings, channels))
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

    def warnings(self) -> list[str]:
        """They are published with the model, so they name no file."""
        windows, classes = self.windows()
        levels, spreads = map(np.concatenate, zip(*((b.mean(-1), b.std(-1)) for b in windows.batches()), strict=True))
        found = self.missing_healthy()
        for channel, level, spread in zip(self.layout.channels, levels.T, spreads.T, strict=True):
            usual = np.array([np.median(level[classes == number]) for number in range(len(self.signals))])
            accuracy = (np.abs(level[:, None] - usual).argmin(1) == classes).mean()
            if np.median(spread) < SLOW_SPREAD * level.std() and accuracy >= TELLING_ACCURACY:
                found.append(
                    f'The level of the slow channel "{channel}" alone gives the class of {accuracy:.0%} of the '
                    "training windows, so the model may have learned when each class was recorded, not its fault. "
                    "Leave it out with --channels (at a site, when uploading), or record each class under several "
                    "conditions."
                )
        return found

    def missing_healthy(self) -> list[str]:
        return [] if self.healthy else ["No class is marked as healthy, which the guards need. Name it with --healthy."]

    def check_publishable(self) -> None:
        """A model holds each class's mean spectrum, which must not be that of one window."""
        for label, signals in self.signals.items():
            if (samples := sum(map(len, signals))) < (needed := LEAST_TO_PUBLISH * self.layout.window):
                raise RecordingError(
                    f'The class "{label}" has only {samples} samples, so the model would reveal the spectrum of that '
                    f"one window. Upload at least {math.ceil(needed)}, or train with a smaller --window."
                )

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
        raise missing_label(recording.name)
    return recording.label


def _one_spelling(labels: list[str]) -> list[str]:
    """Jam and jam are one class, spelled as most of its recordings have it."""
    spellings = {key(label): label for label, _ in reversed(Counter(labels).most_common())}
    return [spellings[key(label)] for label in labels]


def _channels_to_learn_from(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """The first recording's, without those that change in no recording. Such a column is a setting or a run number."""
    channels = recordings[0].channels
    columns = map_all(lambda recording: find_channels(recording, channels), recordings)
    extra = {
        name for r, own in zip(recordings, columns, strict=True) for n, name in enumerate(r.channels) if n not in own
    }
    if extra:
        tell(f"Training leaves out {listed(sorted(extra))}, which {recordings[0].name} lacks.")
    constant = {}
    for number, channel in enumerate(channels):
        signals = [recording.samples[:, own[number]] for recording, own in zip(recordings, columns, strict=True)]
        if all(map(never_changes, signals)):
            constant[channel] = {float(signal[0]) for signal in signals}
    changing = tuple(channel for channel in channels if channel not in constant)
    if not constant or not changing:
        return channels
    if channels != numbered_channels(len(channels)):
        tell(f"Training leaves out {listed(list(constant))}: constant in every recording.")
        return changing
    # Unnamed channels are known by their places, so none can be left out unasked.
    if telling := [channel for channel, values in constant.items() if len(values) > 1]:
        raise RecordingError(
            f"{listed(telling)} is constant within each recording, as a label or a run number is, and must not be "
            f"learned from. Pick the signals with --channels {','.join(changing)}."
        )
    return channels


def _first_stated_units(recordings: Sequence[Recording], channels: Sequence[str]) -> dict[str, str]:
    units: dict[str, str] = {}
    for recording in recordings:
        for channel, column in zip(channels, find_channels(recording, channels), strict=True):
            if unit := recording.units.get(recording.channels[column]):
                units.setdefault(channel, unit)
    return units


def _default_window(recordings: Sequence[Recording], rate: float) -> int:
    """The usual one for the rate, unless the recordings are snapshots shorter than that."""
    preferred = usual_window(rate)
    lengths = [int(len(recording) * rate / recording.rate) for recording in recordings]
    return preferred if np.median(lengths) >= preferred else max(min(lengths), MIN_WINDOW)


def _healthy_class(classes: list[str], named: str | None) -> str | None:
    by_name = {label.casefold(): label for label in classes}
    if named is None:
        return next((by_name[name] for name in HEALTHY_NAMES if name in by_name), None)
    if named.casefold() not in by_name:
        raise RecordingError(f'No class is called "{named}". Give --healthy one of: {", ".join(classes)}.')
    return by_name[named.casefold()]
