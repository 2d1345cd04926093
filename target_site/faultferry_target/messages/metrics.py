"""The messages that have not arrived, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry_target.messages.deliveries import OF_ALARMS
from faultferry_target.messages.tables import DeliveryRow, NotifierRow


def undelivered_messages(session: Session) -> Iterator[Metric]:
    gauge = GaugeMetricFamily(
        "faultferry_deliveries", "Alarms' messages that wait, or were given up on.", labels=["notifier", "state"]
    )
    for state in ("waiting", "failed"):
        own = (DeliveryRow.notifier_id == NotifierRow.id) & (DeliveryRow.state == state) & OF_ALARMS
        for name, count in session.execute(select(NotifierRow.name, select(func.count()).where(own).scalar_subquery())):
            gauge.add_metric([name, state], count)
    yield gauge
