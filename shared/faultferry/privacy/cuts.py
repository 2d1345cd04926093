"""A class's recordings, cut so that each window's samples reach one unit of a private release. Needs no torch.

Every cut follows from lengths and nominal speeds, and never from the samples.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from faultferry.methods.training_set import HELD_OUT_SHARE, TrainingSet
from faultferry.models.results import Split
from faultferry.options import PrivacyUnit
from faultferry.privacy.units import separate_windows
from faultferry.recordings.layout import Layout
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Indices, Windows

MOST_WINDOWS = 100_000
PIECE_TURNS = 14  # fewer than a diagnosis reads at once, since more pieces outweigh the noise sooner
PIECE_WINDOWS = 16  # where the speed is measured, and so must not decide


@dataclass(frozen=True)
class Cut:
    """With orders, the windows' signals are pieces of the recordings, and each piece has its own spans."""

    windows: Windows
    recordings: Indices  # of each window
    unit: PrivacyUnit

    def only(self, rows: NDArray[np.bool_]) -> "Cut":
        return Cut(self.windows.only(rows), self.recordings[rows], self.unit)

    @property
    def units(self) -> Indices:
        """Each window's, numbered from 0."""
        return _numbered(self.recordings) if self.unit == "recording" else np.arange(len(self.windows))

    @property
    def line_units(self) -> Indices:
        """The same for whatever reads lines, since one window moves those of its whole piece."""
        return _numbered(self.windows.owners) if self.windows.spans and self.unit == "window" else self.units

    def hold_out(self, rng: np.random.Generator) -> tuple["Cut", "Cut", Split]:
        """A quarter of the recordings. Of under four, the last quarter of the signal, as a half is too costly."""
        split: Split = "recording" if self.recordings.max() + 1 >= 1 / HELD_OUT_SHARE else "time"
        order = rng.permutation(self.recordings.max() + 1)[self.recordings] if split == "recording" else self.line_units
        count = len(np.unique(order))
        held = _numbered(order) >= count - int(HELD_OUT_SHARE * count)
        return self.only(~held), self.only(held), split if held.any() else "none"


def cuts_of(data: TrainingSet, unit: PrivacyUnit, recordings: Sequence[Recording] = ()) -> dict[str, Cut]:
    """Orders are read from the `recordings` that the data came from."""
    layout, most, cuts = data.layout, MOST_WINDOWS // len(data.signals), {}
    for label, signals in data.signals.items():
        if layout.parts:
            own = (_pieces(each, layout) for each in recordings if key(each.label or "") == key(label))
            numbers, pieces = zip(*((n, piece) for n, some in enumerate(own) for piece in some), strict=True)
            windows = separate_windows(layout.conform(pieces), layout.window, most).with_spans(layout.spans(pieces))
            cuts[label] = Cut(windows, np.array(numbers)[windows.owners], unit)
        else:
            windows = separate_windows(signals, layout.window, most)
            cuts[label] = Cut(windows, windows.owners, unit)
    return cuts


def _pieces(recording: Recording, layout: Layout) -> list[Recording]:
    """Each is whole windows, and about as short as still shows lines."""
    size, least = layout.window, PIECE_WINDOWS
    if recording.speed and not isinstance(recording.speed, str):
        least = math.ceil(PIECE_TURNS * 60 / recording.speed * recording.rate / size)
    windows, pieces = len(recording) // size, []
    count = max(1, windows // least)
    for start, stop in pairwise(np.arange(count + 1) * windows // count * size):
        pieces.append(piece := copy.copy(recording))
        piece.samples = recording.samples[start:stop]
    return pieces


def _numbered(values: Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]
