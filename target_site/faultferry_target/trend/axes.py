"""A chart's axes, with round values to label."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

MOST_TIME_TICKS = 8
DAY = 86_400
SECONDS = (
    1,
    2,
    5,
    10,
    15,
    30,
    60,
    120,
    300,
    600,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
    DAY,
    2 * DAY,
    7 * DAY,
    14 * DAY,
)
MONTHS = (1, 2, 3, 6, 12, 24, 60, 120)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    def place(self, value: float) -> float:
        """In percent of its length. What lies beyond it is put at its end."""
        value = min(max(value, self.low), self.high)
        if self.is_logarithmic:
            return round(100 * math.log(value / self.low) / math.log(self.high / self.low), 2)
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def linear(values: Iterable[float], steps: int = 3) -> Axis:
    """From one round value to another."""
    listed = list(values)
    low, high = min(listed), max(listed)
    rough = max(high - low, 1e-3 * abs(high), 1e-30) / steps if high or low else 1
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
    first = math.floor(low / step)
    ticks = [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], {tick: f"{tick:.5g}" for tick in ticks})


def logarithmic(low: float, high: float) -> Axis:
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    ticks = [10.0**power for power in powers if power % math.ceil(len(powers) / 6) == 0]
    return Axis(low, high, {tick: f"{tick:,g}" for tick in ticks}, is_logarithmic=True)


def in_time(first: datetime, last: datetime) -> Axis:
    """Its values are seconds since 1970, and its labels are in UTC."""
    margin = max(0.02 * (last - first).total_seconds(), 2)
    low, high = first.timestamp() - margin, last.timestamp() + margin
    rough = (high - low) / MOST_TIME_TICKS
    if step := next((each for each in SECONDS if each >= rough), None):
        steps = range(math.ceil(low / step), math.floor(high / step) + 1)
        times = [datetime.fromtimestamp(number * step, UTC) for number in steps]
        form = "%H:%M:%S" if step < 60 else "%H:%M"
        labels = [f"{time.day} {time:%b}" if time.timestamp() % DAY == 0 else f"{time:{form}}" for time in times]
    else:
        step = next((each for each in MONTHS if each * 30 * DAY >= rough), MONTHS[-1])
        months = range(12 * first.year, 12 * last.year + 12, step)
        times = [datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in months]
        labels = [f"{time:%b}" if time.month > 1 else f"{time:%Y}" for time in times]
    ticks = zip((time.timestamp() for time in times), labels, strict=True)
    return Axis(low, high, {tick: label for tick, label in ticks if low <= tick <= high})
