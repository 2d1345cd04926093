"""A shaft's speed, and the orders of the parts that it turns."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from faultferry.errors import RecordingError
from faultferry.recordings.names import key, tidy
from faultferry.recordings.notes import listed

MAX_PARTS = 16
LARGEST = 1e30  # a whole number may be too large for a float

Speed = float | str  # nominal rpm, or the name of the channel that measures it

# rpm for each unit in which a speed channel may come.
SPEED_UNITS = {
    **dict.fromkeys(("rpm", "1/min", "r/min", "rev/min", "u/min"), 1.0),
    **dict.fromkeys(("hz", "rps", "1/s", "r/s", "rev/s"), 60.0),
    "rad/s": 30 / math.pi,
    **dict.fromkeys(("deg/s", "°/s"), 1 / 6),
}


def is_positive(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool) and bool(0 < value < LARGEST)


def channel_called(name: str, channels: Sequence[str]) -> str | None:
    return next((channel for channel in channels if key(channel) == key(name)), None)


def checked_speed(speed: Speed | None, units: Mapping[str, str], channels: tuple[str, ...], name: str) -> Speed | None:
    """The validated speed. A channel's name is returned as the recording spells it."""
    if speed is None:
        return None
    if not isinstance(speed, str):
        if not is_positive(speed):
            raise RecordingError(f"{name} has the speed {speed!r}. Give a positive number of rpm, or a channel's name.")
        return float(speed)
    if (channel := channel_called(speed, channels)) is None:
        raise missing_speed(name, speed, channels)
    if len(channels) == 1:
        raise RecordingError(f'{name} holds only its speed, "{channel}". Give it a channel to diagnose too.')
    if units.get(channel, "rpm").casefold() not in SPEED_UNITS:
        raise RecordingError(
            f'{name} has its speed "{channel}" in {units[channel]}. Give the shaft\'s speed in rpm, Hz, rad/s or deg/s.'
        )
    return channel


def missing_speed(name: str, speed: str, held: Sequence[str]) -> RecordingError:
    return RecordingError(
        f'{name} has no speed channel "{speed}" (it has: {listed(held)}). Give `speed` one of them, or the rpm.'
    )


def checked_orders(orders: Mapping[str, float] | None, name: str) -> dict[str, float]:
    if orders is None:
        return {}
    if not isinstance(orders, Mapping) or not all(map(is_positive, orders.values())):
        raise RecordingError(
            f"{name} has the orders {orders!r}. Give each part's impacts for one turn of the shaft as a positive "
            'number, such as {"outer": 3.585}.'
        )
    parts = {tidy(str(part)): float(order) for part, order in orders.items()}
    if len(orders) > MAX_PARTS or len(set(map(key, parts)) - {""}) != len(orders):
        raise RecordingError(
            f"{name} has orders for: {', '.join(parts)}. Give up to {MAX_PARTS} parts, each named once."
        )
    return parts
