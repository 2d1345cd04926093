"""The rate, channels and units that a model takes from its training recordings. The majority decides."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_high

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.channels import find_channels, signal_channels
from faultferry.recordings.layout import RATE_TOLERANCE
from faultferry.recordings.names import key
from faultferry.recordings.notes import listed, tell
from faultferry.recordings.recording import Recording, numbered_channels
from faultferry.recordings.signals import never_changes

MOST_SLOWING = 4  # times, that a few recordings may lower the rate of the rest


def rate_to_learn_at(recordings: Sequence[Recording]) -> float:
    """The lowest, since no recording holds what lies above its own band."""
    rates = [recording.rate for recording in recordings]
    lowest, usual = min(rates), median_high(rates)

    def up_to(rate: float) -> str:
        return listed(sorted(f"{each.name} ({each.rate:g} Hz)" for each in recordings if each.rate <= rate))

    if lowest < (least := usual / MOST_SLOWING / (1 + RATE_TOLERANCE)):
        raise RecordingError(
            f"Most recordings are sampled at {usual:g} Hz or more, but not {up_to(least)}. The model would lose all "
            f"above {lowest / 2:g} Hz. Correct the rate of those, or leave them out."
        )
    if max(rates) > (slowest := lowest * (1 + RATE_TOLERANCE)):
        tell(f"Training lowers rates of up to {max(rates):g} Hz to {lowest:g} Hz, because of {up_to(slowest)}.")
    return lowest


def usual_channels(of_each: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Those that the most recordings have, in their commonest spelling and order. In a tie, the fewer."""
    sets, spellings = Counter(frozenset(map(key, each)) for each in of_each), Counter(of_each)
    return min(spellings, key=lambda each: (-sets[frozenset(map(key, each))], len(each), -spellings[each], each))


def channels_to_learn_from(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """The usual ones, without those that change in no recording. Such a column is a setting or a run number."""
    channels = usual_channels([*map(signal_channels, recordings)])
    columns = map_all(lambda recording: find_channels(recording, channels), recordings)
    extra = {
        name
        for r, own in zip(recordings, columns, strict=True)
        for n, name in enumerate(r.channels)
        if n not in own and name != r.speed
    }
    if extra:
        lacking = sorted(each.name for each in recordings if len(signal_channels(each)) == len(channels))
        tell(f"Training leaves out {listed(sorted(extra))}, which these recordings lack: {listed(lacking)}.")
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
    if label_like := [channel for channel, values in constant.items() if len(values) > 1]:
        raise RecordingError(
            f"{listed(label_like)} is constant within each recording, as a label or a run number is, and must not be "
            f"learned from. Pick the signals with `channels` {','.join(changing)}."
        )
    return channels


def usual_units(recordings: Sequence[Recording], channels: Sequence[str]) -> dict[str, str]:
    """For each channel, the one that the most recordings state."""
    stated = Counter(
        (channel, unit)
        for recording in recordings
        for channel, column in zip(channels, find_channels(recording, channels), strict=True)
        if (unit := recording.units.get(recording.channels[column]))
    )
    units: dict[str, str] = {}
    for channel, unit in sorted(stated, key=lambda pair: (-stated[pair], pair)):
        units.setdefault(channel, unit)
    return {channel: units[channel] for channel in channels if channel in units}
