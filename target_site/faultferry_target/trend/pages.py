"""What the cards of a trend and of a spectrum show. They are parts of an asset's page and of a diagnosis's."""

from datetime import timedelta
from typing import Literal

from faultferry.service.target_schemas import Period, StoredDiagnosis
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry_target.trend import charts, rules, spectra

QuickPeriod = Literal["day", "week", "month", "year", "all"]
DAYS: dict[QuickPeriod, int | None] = {"day": 1, "week": 7, "month": 31, "year": 366, "all": None}
MARKS_LISTED = 10

pages = Pages()


def trend_card(visit: Visit, name: str, given: Period, quick: QuickPeriod, channel: str | None) -> dict[str, object]:
    """A quick period counts back from the latest diagnosis, so that an asset that has gone silent still shows one."""
    period, is_given, latest = given, bool(given.since or given.until), rules.latest_time(visit.session, name)
    if not is_given and latest and (days := DAYS[quick]):
        period = Period(since=latest - timedelta(days))
    trend = rules.trend_of(visit.session, name, period)
    channels = dict.fromkeys(each.channel for each in trend.series)
    channel = channel if channel in channels else next(iter(channels), None)
    return {
        "has_diagnoses": bool(latest),
        "trend": trend,
        "panels": charts.trend_panels(trend, channel) if trend.points else [],
        "worst": max(
            (each for each in trend.points if each.severity), key=lambda each: each.severity or 0, default=None
        ),
        "period": None if is_given else quick,
        "periods": [(each, each.capitalize()) for each in DAYS],
        "channel": channel,
        "channels": [(each, each) for each in channels],
        "marks_listed": MARKS_LISTED,
    }


def spectrum_card(visit: Visit, name: str, diagnosis: StoredDiagnosis, channel: str | None) -> dict[str, object]:
    """By default of the channel with the strongest evidence."""
    comparison = spectra.comparison_of(visit.site, visit.session, name, diagnosis)
    channels = {each.channel: each for each in comparison.channels} if comparison else {}
    wanted = (channel, *(each.channel for each in diagnosis.evidence), *channels)
    channel = next((each for each in wanted if each in channels), None)
    return {
        "comparison": comparison,
        "panels": charts.spectrum_panels(comparison, channels[channel]) if comparison and channel else [],
        "channel": channel,
        "channels": [(each, each) for each in channels],
        "not_kept": spectra.NOT_KEPT,
    }
