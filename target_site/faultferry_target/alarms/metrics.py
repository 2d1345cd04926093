"""The alarms, for Prometheus."""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import AlarmKind, AlarmState
from faultferry_target.alarms.tables import IS_OPEN, AlarmRow


def open_alarms(session: Session) -> Iterator[Metric]:
    query = select(AlarmRow.kind, AlarmRow.state, func.count()).where(IS_OPEN).group_by(AlarmRow.kind, AlarmRow.state)
    counts = {(kind, state): count for kind, state, count in session.execute(query)}
    gauge = GaugeMetricFamily("faultferry_alarms", "Open alarms, by kind and state.", labels=["kind", "state"])
    for labels in product(get_args(AlarmKind), get_args(AlarmState)):
        gauge.add_metric(labels, counts.get(labels, 0))
    yield gauge
