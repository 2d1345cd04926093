"""Matching a recording's channels and units to a model's."""

from collections.abc import Mapping, Sequence

import numpy as np

from faultferry.errors import RecordingError
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording, Samples, numbered_channels
from faultferry.recordings.units import conversion


def match_channels(recording: Recording, channels: Sequence[str], units: Mapping[str, str]) -> Samples:
    """The recording's samples with `channels` as their columns, in `units`."""
    columns = find_channels(recording, channels)
    in_order = columns == list(range(len(recording.channels)))
    samples = recording.samples if in_order else recording.samples[:, columns]
    factors, offsets = np.array(
        [
            _conversion(recording, recording.channels[column], channel, units.get(channel))
            for column, channel in zip(columns, channels, strict=True)
        ],
        np.float32,
    ).T
    return samples * factors + offsets if (factors != 1).any() or offsets.any() else samples


def signal_channels(recording: Recording) -> tuple[str, ...]:
    """All channels but the speed, which is an operating condition and not a symptom."""
    return tuple(channel for channel in recording.channels if channel != recording.speed)


def find_channels(recording: Recording, channels: Sequence[str]) -> list[int]:
    """Which of the recording's columns each channel is. Any one channel suits a one-channel model."""
    present, signals = recording.channels, signal_channels(recording)
    if present == tuple(channels):
        return list(range(len(present)))
    if signals == tuple(channels) or len(signals) == len(channels) == 1:
        return [*map(present.index, signals)]
    if present == numbered_channels(len(present)):
        raise RecordingError(
            f"{recording.name} has {len(present)} unnamed channels, but these {len(channels)} are needed: "
            f"{', '.join(channels)}. Name its columns in order with `channels`, or pick some as ch1,ch2."
        )
    position = {key(name): n for n, name in enumerate(present)}
    for name in channels:
        if key(name) not in position:
            reason = next((f", as it is {why}" for own, why in recording.left_out.items() if key(own) == key(name)), "")
            choice = ",".join(other if key(other) in position else f"{other}=COLUMN" for other in channels)
            raise RecordingError(
                f'{recording.name} has no channel "{name}"{reason} (it has: {", ".join(present)}; '
                f"needed: {', '.join(channels)}). Name it with `channels` {choice}."
            )
    return [position[key(name)] for name in channels]


def _conversion(recording: Recording, own_name: str, channel: str, wanted: str | None) -> tuple[float, float]:
    given = recording.units.get(own_name)
    if not given or not wanted:
        return 1, 0
    if found := conversion(given, wanted):
        return found
    raise RecordingError(
        f'{recording.name} has "{own_name}" in {given}, which cannot be converted to the {wanted} that is needed. '
        f'Export it in {wanted}. If only the unit\'s name is wrong, use `channels` "{channel} [{wanted}]={own_name}".'
    )
