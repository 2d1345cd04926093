"""Labelled recordings made ready to train on, and the part of them that is held out. Needs no torch."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from faultferry.errors import RecordingError, map_all
from faultferry.methods.confounders import find_confounded_channels
from faultferry.methods.default_window import default_window
from faultferry.methods.training_layout import channels_to_learn_from, rate_to_learn_at, usual_units
from faultferry.models.manifest import LONGEST_WINDOWS, MAX_CLASSES, Architecture
from faultferry.models.results import Split
from faultferry.options import TrainOptions
from faultferry.recordings.layout import Layout
from faultferry.recordings.names import key
from faultferry.recordings.overlaps import Place, in_fixed_order, places_of
from faultferry.recordings.recording import Recording, Samples, check_name_lengths, missing_label
from faultferry.recordings.rotation import MAX_PARTS
from faultferry.recordings.spans import Spans
from faultferry.recordings.windows import Indices, Windows

HEALTHY_NAMES = ("healthy", "normal", "nominal", "ok", "good")
HELD_OUT_SHARE = 0.25
MIN_WINDOWS = 600  # in all, as in the paper; windows overlap to reach it
MAX_WINDOWS_A_CLASS = 1000
LEAST_TO_PUBLISH = 1.5  # windows of a class

T = TypeVar("T")
Piece = tuple[int, int, int]  # a signal's place in its class, and the start and stop of some of its samples


@dataclass(frozen=True)
class TrainingSet:
    layout: Layout
    healthy: str | None
    signals: dict[str, list[Samples]]  # by class
    spans: dict[str, list[Spans | None]] = field(default_factory=dict)  # of those signals, if the layout has parts

    @classmethod
    def of(cls, recordings: Sequence[Recording], options: TrainOptions) -> "TrainingSet":
        map_all(required_label, recordings)
        map_all(check_name_lengths, recordings)
        # With an epsilon, nothing but noisy statistics may depend on the samples, so neither order nor window does.
        recordings = recordings if options.epsilon else in_fixed_order(recordings)
        labels = _one_spelling([*map(required_label, recordings)])
        classes = sorted(set(labels))
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise RecordingError(
                f"Training needs from 2 to {MAX_CLASSES} classes, but the recordings hold {len(classes)}"
                + (f' ("{labels[0]}", as in {recordings[0].name})' if len(classes) == 1 else "")
                + ". Give a <label>/ folder for healthy running and one for each fault."
            )
        rate, channels = rate_to_learn_at(recordings), channels_to_learn_from(recordings)
        window = options.window or default_window(recordings, rate, by_cycle=not options.epsilon)
        layout = Layout(channels, rate, window, usual_units(recordings, channels))
        if options.method == "guarded":
            layout = _with_parts(layout, recordings, labels, private=bool(options.epsilon))

        def by_class(values: list[T]) -> dict[str, list[T]]:
            return {name: [v for v, label in zip(values, labels, strict=True) if label == name] for name in classes}

        healthy = _healthy_class(classes, options.healthy)
        return cls(layout, healthy, by_class(layout.conform(recordings)), by_class(layout.spans(recordings)))

    def suited_to(self, architecture: Architecture) -> "TrainingSet":
        """With a window that the network can take."""
        longest = LONGEST_WINDOWS.get(architecture, self.layout.window)
        return self if self.layout.window <= longest else replace(self, layout=replace(self.layout, window=longest))

    def spans_of(self, label: str) -> list[Spans | None]:
        return self.spans.get(label) or [None] * len(self.signals[label])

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
        spans = [own for label in self.signals for own in self.spans_of(label)]
        return Windows.spread(signals, size, counts).with_spans(spans), np.array(classes)

    @cached_property
    def confounded_channels(self) -> dict[str, str]:
        return find_confounded_channels(*self.windows(), self.layout.channels)

    @cached_property
    def places(self) -> dict[str, list[Place]]:
        """Of each class's signals. Clips that overlap are one recording, to be held out together."""
        return {label: places_of([*map(np.asarray, signals)]) for label, signals in self.signals.items()}

    def warnings(self) -> list[str]:
        return [*self.missing_healthy(), *self.confounded_channels.values()]

    def missing_healthy(self) -> list[str]:
        return [] if self.healthy else ["No class is marked as healthy, which the guards need. Name it with `healthy`."]

    def check_publishable(self) -> None:
        """A model holds each class's mean spectrum, which must not be that of one window."""
        for label, signals in self.signals.items():
            if (samples := sum(map(len, signals))) < (needed := LEAST_TO_PUBLISH * self.layout.window):
                raise RecordingError(
                    f'The class "{label}" has only {samples} samples, so the model would reveal the spectrum of that '
                    f"one window. Upload at least {math.ceil(needed)}, or train with a smaller `window`."
                )

    def hold_out(self, seed: int) -> tuple["TrainingSet", "TrainingSet", dict[str, Split]]:
        """The part to train on, the part to test on, and how each class was split."""
        rng = np.random.default_rng(seed)
        kept, held, splits = {}, {}, {}
        for label, signals in self.signals.items():
            lengths = [*map(len, signals)]
            kept[label], held[label], splits[label] = _split(lengths, self.places[label], self.layout.window, rng)
        return self._only(kept), self._only(held), splits

    def _only(self, pieces: dict[str, list[Piece]]) -> "TrainingSet":
        signals, spans = {}, {}
        for label, own in pieces.items():
            whole, of_whole = self.signals[label], self.spans_of(label)
            signals[label] = [whole[n][start:stop] for n, start, stop in own]
            spans[label] = [
                (each := of_whole[n]) and each.between(start / len(whole[n]), stop / len(whole[n]))
                for n, start, stop in own
            ]
        return replace(self, signals=signals, spans=spans)


def _split(
    lengths: list[int], places: list[Place], window: int, rng: np.random.Generator
) -> tuple[list[Piece], list[Piece], Split]:
    whole = [(n, 0, length) for n, length in enumerate(lengths)]
    if (groups := len({place.group for place in places})) > 1:
        chosen = set(rng.permutation(groups)[: max(1, round(HELD_OUT_SHARE * groups))].tolist())
        held = [piece for piece in whole if places[piece[0]].group in chosen]
        return [piece for piece in whole if places[piece[0]].group not in chosen], held, "recording"

    def between(first: int, last: int) -> list[Piece]:
        pieces = ((n, max(first - places[n].start, 0), min(last - places[n].start, stop)) for n, _, stop in whole)
        return [(n, start, stop) for n, start, stop in pieces if stop - start >= window]

    end = max(place.start + length for place, length in zip(places, lengths, strict=True))
    test_start = end - max(window, round(HELD_OUT_SHARE * end))
    if not (kept := between(0, test_start - window)):
        return whole, [], "none"
    return kept, between(test_start, end), "time"


def required_label(recording: Recording) -> str:
    if not recording.label:
        raise missing_label(recording.name)
    return recording.label


def _one_spelling(labels: list[str]) -> list[str]:
    """Jam and jam are one class, spelled as most of its recordings have it."""
    spellings = {key(label): label for label, _ in reversed(Counter(labels).most_common())}
    return [spellings[key(label)] for label in labels]


def _with_parts(layout: Layout, recordings: Sequence[Recording], labels: list[str], *, private: bool) -> Layout:
    """Orders are learned from only if each class has a recording that resolves them."""
    parts = {key(part): part for recording in recordings for part in recording.orders}
    tried = replace(layout, parts=tuple(sorted(parts.values())[:MAX_PARTS]))
    resolved = {label for label, spans in zip(labels, tried.spans(recordings), strict=True) if spans}
    if private:  # a measured speed is samples, which must not decide
        resolved |= {k for k, r in zip(labels, recordings, strict=True) if isinstance(r.speed, str) and r.orders}
    return tried if resolved == set(labels) else layout


def _healthy_class(classes: list[str], named: str | None) -> str | None:
    by_name = {key(label): label for label in classes}
    if named is None:
        return next((by_name[name] for name in HEALTHY_NAMES if name in by_name), None)
    if key(named) not in by_name:
        raise RecordingError(f'No class is called "{named}". Give `healthy` one of: {", ".join(classes)}.')
    return by_name[key(named)]
