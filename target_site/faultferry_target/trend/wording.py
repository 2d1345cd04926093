"""A trend in words."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from faultferry.cli.wording import in_words
from faultferry.service.trend_schemas import INDICATORS, Trend

BARS, COLUMNS = "▁▂▃▄▅▆▇█", 40


@in_words.register
def _trend(trend: Trend) -> str:
    marks = [f"{_time(mark.at)}  {mark.description}" for mark in trend.marks]
    stopped = f" {trend.stopped:,} more found it stopped." if trend.stopped else ""
    if not ((first := trend.first) and (last := trend.last)):
        return "\n".join([f"{trend.asset} has no diagnoses of a running machine in this period.{stopped}", *marks])
    columns, span = min(COLUMNS, len(trend.points)), last - first or timedelta.max
    places = [round((columns - 1) * ((point.recorded_at - first) / span)) for point in trend.points]
    named = {f"severity (limit {trend.limit:g})": [point.severity for point in trend.points]}
    for each in trend.series:
        named[f"{each.channel}: {INDICATORS[each.indicator]}{f' [{each.unit}]' if each.unit else ''}"] = each.high
    width, not_healthy = max(map(len, named)), sum(point.not_healthy for point in trend.points)
    lines = [
        f"{trend.asset}, {_time(first)} to {_time(last)}: {not_healthy:,} of {trend.diagnoses:,} diagnoses were not "
        f"healthy.{stopped}",
        f"{'':{width}}  {'FIRST':>9}  {'HIGHEST':>9}  {'LATEST':>9}  HIGHEST OVER TIME",
        *(f"{title:{width}}  {row}" for title, values in named.items() if (row := _row(values, places))),
    ]
    return "\n".join([*lines, *marks])


def _row(values: Sequence[float | None], places: list[int]) -> str | None:
    highest: dict[int, float] = {}
    for place, value in zip(places, values, strict=True):
        if value is not None:
            highest[place] = max(value, highest.get(place, value))
    if not (known := [value for value in values if value is not None]):
        return None
    low, high = min(0, *known), max(known)
    heights = {place: round((len(BARS) - 1) * (value - low) / (high - low or 1)) for place, value in highest.items()}
    bars = "".join(BARS[heights[place]] if place in heights else " " for place in range(max(heights) + 1))
    return f"{known[0]:9.3g}  {high:9.3g}  {known[-1]:9.3g}  {bars}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"
