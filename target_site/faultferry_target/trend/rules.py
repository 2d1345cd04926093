"""An asset's severity and indicators over a period, as a few hundred points that keep every extreme."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import String, cast, func, select, type_coerce
from sqlalchemy.orm import Session
from sqlalchemy.types import NullType

from faultferry.models.results import Diagnosis
from faultferry.recordings.indicators import Indicators
from faultferry.recordings.units import conversion
from faultferry.service.target_schemas import Period
from faultferry.service.trend_schemas import MOST_POINTS, Series, Trend, TrendPoint, unit_of
from faultferry_target.assets.periods import within
from faultferry_target.assets.rules import find_asset
from faultferry_target.diagnoses.measuring import as_numbers, stored_indicators
from faultferry_target.tables import DiagnosisRow
from faultferry_target.trend.marks import marks_of

MOST_CHANNEL_SETS = 20  # the latest are charted, should an asset's files keep changing their columns
IN_CHANNELS_UNIT = [unit_of(indicator, "own") == "own" for indicator in Indicators._fields]

# All from one index, and with nothing for SQLAlchemy to convert. NumPy reads the times, which are in UTC, as text.
_CHARTED = select(
    DiagnosisRow.id,
    func.replace(cast(DiagnosisRow.recorded_at, String), "+00", ""),
    *(type_coerce(DiagnosisRow.__table__.c[name], NullType) for name in ("healthy", "severity", "indicators")),
    func.coalesce(DiagnosisRow.channels_hash, -1),
).order_by(DiagnosisRow.recorded_at, DiagnosisRow.id)


class History(NamedTuple):
    """A column for each fact, with a row for each diagnosis."""

    ids: list[int]
    times: NDArray[np.datetime64]
    healthy: NDArray[np.bool_]
    severities: NDArray[np.float64]
    indicators: list[bytes]
    channel_sets: NDArray[np.int64]

    def time_of(self, row: int) -> datetime:
        time: datetime = self.times[row].item()
        return time.replace(tzinfo=UTC)


def trend_of(session: Session, name: str, period: Period) -> Trend:
    asset = find_asset(session, name)
    chosen = [DiagnosisRow.asset_id == asset.id, *within(DiagnosisRow, period.since, period.until)]
    rows: Sequence[Any] = session.connection().execute(_CHARTED.where(*chosen, ~DiagnosisRow.stopped)).all()
    stopped = session.scalars(select(func.count()).where(*chosen, DiagnosisRow.stopped)).one()
    marks = marks_of(session, asset, period)
    trend = Trend(asset=name, diagnoses=len(rows), stopped=stopped, points=[], series=[], marks=marks)
    if rows:
        ids, times, healthy, severities, indicators, sets = ([row[n] for row in rows] for n in range(len(rows[0])))
        numbers = np.array(times, "datetime64[us]"), np.array(healthy, bool), np.array(severities, float)
        history = History(ids, *numbers, indicators, np.array(sets))
        trend.first, trend.last, starts = history.time_of(0), history.time_of(-1), _starts(history.times)
        trend.points, trend.series = _points(session, history, starts), _series(session, history, starts)
    return trend


def latest_time(session: Session, name: str) -> datetime | None:
    """When the asset's latest diagnosed recording was made."""
    own = DiagnosisRow.asset_id == find_asset(session, name).id
    return session.scalar(select(func.max(DiagnosisRow.recorded_at)).where(own))


def _starts(times: NDArray[np.datetime64]) -> NDArray[np.intp]:
    """The first row of each point. Where there are too many, each point is an equal stretch of time."""
    if len(times) <= MOST_POINTS:
        return np.arange(len(times))
    elapsed = (times - times[0]).astype(np.int64)
    return np.flatnonzero(np.diff(elapsed // (elapsed[-1] // MOST_POINTS + 1), prepend=-1))


def _points(session: Session, history: History, starts: NDArray[np.intp]) -> list[TrendPoint]:
    # Those that have no severity rank by whether they are healthy, which is what the limit of 1 parts.
    rank = np.where(np.isnan(history.severities), ~history.healthy * 1.001, history.severities)
    stretches = list(pairwise([*starts.tolist(), len(rank)]))
    worst = [first + int(rank[first:last].argmax()) for first, last in stretches]
    verdicts = select(DiagnosisRow.id, DiagnosisRow.label, DiagnosisRow.unfamiliar)
    found = session.execute(verdicts.where(DiagnosisRow.id.in_([history.ids[row] for row in worst])))
    states = {row.id: Diagnosis.model_construct(**row._asdict()).state for row in found}
    highest, lowest = (as_numbers(extreme.reduceat(history.severities, starts)) for extreme in (np.fmax, np.fmin))
    return [
        TrendPoint(
            recorded_at=history.time_of(row),
            diagnosis=history.ids[row],
            state=states.get(history.ids[row], ""),  # the asset may just have been deleted
            severity=high,
            lowest_severity=low,
            diagnoses=last - first,
            not_healthy=last - first - int(np.count_nonzero(history.healthy[first:last])),
        )
        for row, (first, last), high, low in zip(worst, stretches, highest, lowest, strict=True)
    ]


def _series(session: Session, history: History, starts: NDArray[np.intp]) -> list[Series]:
    series = []
    for (channel, unit), values in _by_channel(session, history).items():
        lows, highs = np.fmin.reduceat(values, starts, 1), np.fmax.reduceat(values, starts, 1)
        series += [
            Series(
                channel=channel, indicator=name, unit=unit_of(name, unit), low=as_numbers(low), high=as_numbers(high)
            )
            for name, low, high in zip(Indicators._fields, lows, highs, strict=True)
            if not np.isnan(high).all()
        ]
    return series


def _by_channel(session: Session, history: History) -> dict[tuple[str, str | None], NDArray[np.float32]]:
    """Shaped (indicators, diagnoses). A channel is in its latest unit, and in any other that cannot be converted."""
    found: dict[tuple[str, str | None], NDArray[np.float32]] = {}
    _, from_end = np.unique(history.channel_sets[::-1], return_index=True)
    for latest in len(history.ids) - 1 - np.sort(from_end)[:MOST_CHANNEL_SETS]:
        if not (channels := session.scalar(select(DiagnosisRow.channels).filter_by(id=history.ids[latest]))):
            continue
        rows = history.channel_sets == history.channel_sets[latest]
        stored = stored_indicators(b"".join(compress(history.indicators, rows.tolist())), len(channels))
        for number, (channel, unit) in enumerate(channels):
            values, charted_in = _converted(stored[:, number], unit, [own for name, own in found if name == channel])
            if (channel, charted_in) not in found:
                found[channel, charted_in] = np.full((len(Indicators._fields), len(rows)), np.nan, np.float32)
            found[channel, charted_in][:, rows] = values.T
    return found


def _converted(values: NDArray[Any], unit: str | None, wanted: list[str | None]) -> tuple[NDArray[Any], str | None]:
    for other in wanted:
        if unit and other and (change := conversion(unit, other)):
            values = values * np.where(IN_CHANNELS_UNIT, change[0], 1)
            values[:, Indicators._fields.index("mean")] += change[1]
            return values, other
    return values, unit
