"""Trends and spectra, laid out for templates/charts.html.

They are drawn as SVG within the page, in percent of its width. So they fit any screen at one size of text, are never
older than their page, and take milliseconds where matplotlib takes most of a second.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from faultferry.service.trend_schemas import INDICATORS, ChannelSpectra, Spectrum, SpectrumComparison, Trend
from faultferry_target.diagnoses.measuring import HARMONICS
from faultferry_target.trend import axes
from faultferry_target.trend.axes import Axis

Values = Sequence[float | None]

LINEAR_SEVERITY = 10  # beyond which a linear scale would flatten all that is near the limit
DECIBELS_SHOWN = 80
LETTERS = {"alarm": "A", "model": "M", "replacement": "R"}


class Rule(NamedTuple):
    """An upright line, with its label in one of the rows above the plot."""

    kind: str
    place: float
    label: str
    row: int
    length: float = 0


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    line: str  # these three are SVG paths
    ranges: str = ""
    baseline: str = ""
    limit: float | None = None
    rules: list[Rule] = field(default_factory=list)
    crosses: list[float] = field(default_factory=list)


def trend_panels(trend: Trend, channel: str | None) -> list[Panel]:
    """The severity, and then each indicator of one channel."""
    times = [point.recorded_at for point in trend.points]
    x = axes.in_time(trend.first or times[0], trend.last or times[-1])
    places, rules = [x.place(time.timestamp()) for time in times], _mark_rules(trend, x)

    def panel(title: str, low: Values, high: Values, y: Axis) -> Panel:
        return Panel(title, x, y, _line(places, high, y), _ranges(places, low, high, y), rules=rules)

    low, high = [each.lowest_severity for each in trend.points], [each.severity for each in trend.points]
    top = max(1.2 * trend.limit, *_known(high), 0)
    y = axes.logarithmic(0.1, 1.2 * top) if top > LINEAR_SEVERITY else axes.linear([0, top], 4)
    crosses = [place for place, point in zip(places, trend.points, strict=True) if point.not_healthy]
    panels = [replace(panel("Severity", low, high, y), limit=trend.limit, crosses=crosses)]
    for each in (each for each in trend.series if each.channel == channel):
        title = INDICATORS[each.indicator] + (f", {each.unit}" if each.unit else "")
        from_zero = [] if each.indicator == "mean" else [0.0]
        panels.append(
            panel(title, each.low, each.high, axes.linear([*from_zero, *_known(each.low), *_known(each.high)]))
        )
    return panels


def spectrum_panels(comparison: SpectrumComparison, spectra: ChannelSpectra) -> list[Panel]:
    """None of a spectrum that has too few bands to draw."""
    marked = ({"shaft": comparison.speed / 60} if comparison.speed else {}) | comparison.orders
    low, high = comparison.envelope_band
    panels = []
    if len(hertz := spectra.spectrum.hertz) > 1:
        x = axes.logarithmic(hertz[0], hertz[-1])
        panels.append(_spectrum_panel("Spectrum, dB", spectra.spectrum, x, _order_rules(marked, x, 1)))
    if len(hertz := spectra.envelope.hertz) > 1:
        ticks = {tick: label for tick, label in axes.linear([0, hertz[-1]], 7).ticks.items() if tick <= hertz[-1]}
        x, title = Axis(0, hertz[-1], ticks), f"Envelope spectrum of {low:,.0f} to {high:,.0f} Hz, dB"
        panels.append(_spectrum_panel(title, spectra.envelope, x, _order_rules(marked, x, HARMONICS)))
    return panels


def _spectrum_panel(title: str, spectrum: Spectrum, x: Axis, rules: list[Rule]) -> Panel:
    places, levels = [*map(x.place, spectrum.hertz)], [*spectrum.decibels, *_known(spectrum.baseline or [])]
    y = axes.linear([max(min(levels), max(levels) - DECIBELS_SHOWN), max(levels)], 5)
    baseline = _line(places, spectrum.baseline, y) if spectrum.baseline else ""
    return Panel(title, x, y, _line(places, spectrum.decibels, y), baseline=baseline, rules=rules)


def _order_rules(hertz: dict[str, float], x: Axis, harmonics: int) -> list[Rule]:
    """A row for each part, so that their names never run into each other."""
    shown = {part: first for part, first in hertz.items() if x.low <= first <= x.high}
    return [
        Rule("order", x.place(number * first), f"{number}\N{MULTIPLICATION SIGN}" if number > 1 else part[:12], row)
        for row, (part, first) in enumerate(shown.items())
        for number in range(1, 1 + (1 if part == "shaft" else harmonics))
        if number * first <= x.high
    ]


def _mark_rules(trend: Trend, x: Axis) -> list[Rule]:
    kinds, rules = list(dict.fromkeys(mark.kind for mark in trend.marks)), []
    for mark in trend.marks:
        place = x.place(mark.at.timestamp())
        end = place if mark.kind != "alarm" else x.place(mark.until.timestamp()) if mark.until else 100
        rules.append(Rule(mark.kind, place, LETTERS[mark.kind], kinds.index(mark.kind), round(end - place, 2)))
    return rules


def _line(places: Sequence[float], values: Values, y: Axis) -> str:
    """It breaks where a value is missing."""
    steps, command = [], "M"
    for place, value in zip(places, values, strict=True):
        if value is not None:
            steps.append(f"{command}{place},{y.place(value)}")
        command = "M" if value is None else "L"
    return "".join(steps)


def _ranges(places: Sequence[float], lows: Values, highs: Values, y: Axis) -> str:
    """A stroke from each point's lowest value to its highest, which for one diagnosis is a dot."""
    return "".join(
        f"M{place},{y.place(low)}V{y.place(high)}"
        for place, low, high in zip(places, lows, highs, strict=True)
        if low is not None and high is not None
    )


def _known(values: Values) -> list[float]:
    return [value for value in values if value is not None]
