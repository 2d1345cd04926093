"""Segments of a recording in a model's layout, which keep its speed and orders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultferry.recordings.layout import Layout
from faultferry.recordings.recording import Recording, Samples


@dataclass(frozen=True)
class Clip:
    """Supports `len`, slicing and `np.asarray`, as its samples do. A speed channel comes after the layout's."""

    samples: Samples
    channels: tuple[str, ...]
    rate: float
    origin: Recording

    def __len__(self) -> int:
        return len(self.samples)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Samples:
        return self.samples

    def __getitem__(self, rows: slice) -> "Clip":
        return replace(self, samples=self.samples[rows])

    def as_recording(self, label: str | None = None) -> Recording:
        """A recording with no name, since a name could give its class away."""
        speed, orders = self.origin.speed, self.origin.orders
        units = {channel: unit for channel, unit in self.origin.units.items() if channel == speed}
        return Recording(
            self.samples, self.rate, channels=self.channels, label=label, units=units, speed=speed, orders=orders
        )


def clips_of(recordings: Sequence[Recording], layout: Layout) -> list[Clip]:
    clips = []
    for recording, samples in zip(recordings, layout.conform(recordings), strict=True):
        channels = layout.channels
        if isinstance(speed := recording.speed, str) and speed not in channels:
            places = np.linspace(0, len(recording), len(samples), endpoint=False)
            values = np.interp(places, np.arange(len(recording)), recording.samples[:, recording.channels.index(speed)])
            samples, channels = np.column_stack([samples, values.astype(np.float32)]), (*channels, speed)
        clips.append(Clip(samples, channels, layout.rate, recording))
    return clips
