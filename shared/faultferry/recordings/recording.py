"""One evenly sampled signal."""

import copy
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faultferry.errors import RecordingError
from faultferry.recordings.names import LONGEST_NAME, key, overlong, tidy
from faultferry.recordings.origin import Origin
from faultferry.recordings.overloads import MAX_MAGNITUDE, is_in_range
from faultferry.recordings.rotation import Speed, channel_called, checked_orders, checked_speed, is_positive
from faultferry.recordings.times import in_zone

MAX_CHANNELS = 64

Samples = NDArray[np.float32]


def numbered_channels(count: int) -> tuple[str, ...]:
    """What the channels are called when nothing names them."""
    return tuple(f"ch{n + 1}" for n in range(count))


class Recording:
    """Samples shaped (samples, channels) or (samples,), taken `rate` times a second.

    `speed` is the shaft's nominal rpm, or the name of the channel that measures it. `orders` gives each part's impacts
    for one turn of the shaft. `units` are by channel. `recorded_at` is the time of the first sample, and is kept in
    UTC. `left_out`, `warnings` and `origin` say how its file was read.

    Raises `RecordingError` for samples that are not finite real numbers, or arguments that do not fit them.
    """

    def __init__(
        self,
        samples: ArrayLike,
        rate: float,
        *,
        label: str | None = None,
        channels: Sequence[str] | None = None,
        name: str | None = None,
        units: Mapping[str, str] | None = None,
        speed: Speed | None = None,
        orders: Mapping[str, float] | None = None,
        recorded_at: datetime | None = None,
        left_out: Mapping[str, str] | None = None,
        warnings: Sequence[str] = (),
        origin: Origin | None = None,
    ) -> None:
        self.name = name or "unnamed recording"
        self.samples = _checked_samples(samples, self.name)
        if not is_positive(rate):
            raise RecordingError(f"{self.name} has the rate {rate!r}. Give its samples a second as a positive number.")
        self.rate = float(rate)
        self.label = _tidy_label(label)
        count = self.samples.shape[1]
        self.channels = numbered_channels(count) if channels is None else tuple(channels)
        if len(self.channels) != count or len(set(map(key, self.channels))) != count:
            raise RecordingError(
                f"{self.name} has {count} channels, but the names are: {', '.join(self.channels)}. "
                "Give each channel a name of its own."
            )
        self.units = dict(units or {})
        if unknown := set(self.units) - set(self.channels):
            raise RecordingError(f"{self.name} has units for {', '.join(unknown)}. Give them by its channels' names.")
        self.speed = checked_speed(speed, self.units, self.channels, self.name)
        self.orders = checked_orders(orders, self.name)
        if not isinstance(recorded_at, datetime | None):
            raise RecordingError(f"{self.name} has the time {recorded_at!r}. Give recorded_at as a datetime.")
        self.recorded_at = recorded_at and in_zone(recorded_at)
        self.left_out = dict(left_out or {})
        self.warnings = tuple(warnings)
        self.origin = origin or Origin((len(self),))

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Recording {self.name!r}: {len(self)} x {self.channels} at {self.rate:g} Hz, label {self.label!r}>"

    @property
    def digest(self) -> str:
        """The SHA-256 of the samples alone, in hex."""
        return hashlib.sha256(np.ascontiguousarray(self.samples).data).hexdigest()

    def title_of(self, channel: str) -> str:
        """The channel's name with its unit, as in `current [A]`."""
        return f"{channel} [{self.units[channel]}]" if channel in self.units else channel

    def with_label(self, label: str | None) -> "Recording":
        """A copy with this label, or with none. It shares the samples."""
        changed = copy.copy(self)
        changed.label = _tidy_label(label)
        return changed

    def with_usual(self, speed: Speed | None, orders: Mapping[str, float]) -> "Recording":
        """A copy with this speed and these orders where it has none. A speed channel that it lacks is ignored."""
        changed = copy.copy(self)
        if self.speed is None and (not isinstance(speed, str) or channel_called(speed, self.channels)):
            changed.speed = checked_speed(speed, self.units, self.channels, self.name)
        changed.orders = self.orders or dict(orders)
        return changed


def file_name_in(recording_name: str) -> str:
    """The name without the time range, such as `[12.5-30 s]`, that marks a part of a split file."""
    return re.sub(r" \[[-+.e\d]+ s\]$", "", recording_name)


def check_name_lengths(recording: Recording) -> None:
    """Refuse long names before storing or training. `Recording` allows them, so that stored data still opens."""
    if name := overlong([recording.label or "", *recording.channels, *recording.units.values()]):
        raise RecordingError(
            f'{recording.name} has a label, channel or unit of over {LONGEST_NAME} characters ("{name}"). Shorten it.'
        )


def missing_label(name: str) -> RecordingError:
    return RecordingError(
        f"{name} has no label. Lay its folder out as <label>/<files>, list it in a manifest, or give `label_column`. "
        "Over REST, send a zip of that folder."
    )


def _tidy_label(label: str | None) -> str | None:
    return None if label is None else tidy(str(label))


def as_list(recordings: Recording | Iterable[Recording]) -> list[Recording]:
    listed = [recordings] if isinstance(recordings, Recording) else list(recordings)
    if not all(isinstance(recording, Recording) for recording in listed):
        raise RecordingError("Recordings are needed here. Use faultferry.read(path), or Recording(samples, rate).")
    return listed


def _checked_samples(samples: ArrayLike, name: str) -> Samples:
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu":
        raise RecordingError(f"{name} holds {array.dtype.name} values. Give the samples as real numbers.")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not array.size or array.shape[1] > MAX_CHANNELS:
        raise RecordingError(
            f"{name} has the shape {array.shape}. Give a row for each sample and a column for each channel, "
            f"of which there may be {MAX_CHANNELS}."
        )
    if not is_in_range(array):
        row, column = np.argwhere(~(np.abs(array, dtype=np.float64) <= MAX_MAGNITUDE))[0]
        raise RecordingError(
            f"{name} holds NaN, infinite or absurdly large values, the first ({array[row, column]}) at sample "
            f"{row + 1} of channel {column + 1}. Cut that stretch out, or leave the channel out with `channels`."
        )
    return np.asarray(array, dtype=np.float32)
