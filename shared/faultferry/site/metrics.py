"""What a site tells Prometheus. Requests and diagnoses are this process's own, and the rest is the whole site's."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import get_args

import prometheus_client
from prometheus_client import Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.service.schemas import JobState
from faultferry.site.jobs import leases
from faultferry.site.store.tables import JobRow, WorkerRow

MEDIA_TYPE = prometheus_client.CONTENT_TYPE_LATEST
JOB_BUCKETS = (0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, math.inf)

Collector = Callable[[Session], Iterator[Metric]]

REQUESTS = Counter("faultferry_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("faultferry_request_seconds", "Time to answer a request.", ["method", "route"])
DIAGNOSES = Counter("faultferry_diagnoses", "Recordings diagnosed, by the class that was answered.", ["label"])


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(method, route).observe(seconds)


def count_diagnoses(labels: Iterable[str]) -> None:
    for label in labels:
        DIAGNOSES.labels(label).inc()


def exposition(session: Session, own: Sequence[Collector]) -> bytes:
    """`own` are the site's."""
    stored = [metric for collect in (_jobs, *own) for metric in collect(session)]
    return generate_latest() + generate_latest(SimpleNamespace(collect=lambda: stored))


def _jobs(session: Session) -> Iterator[Metric]:
    """From the database, since the workers are other processes."""
    counts = dict(session.execute(select(JobRow.state, func.count()).group_by(JobRow.state)).all())
    yield GaugeMetricFamily("faultferry_queue_depth", "Jobs that wait for a worker.", counts.get("queued", 0))
    jobs = GaugeMetricFamily("faultferry_jobs", "Jobs, by state.", labels=["state"])
    for state in get_args(JobState):
        jobs.add_metric([state], counts.get(state, 0))
    yield jobs

    alive = select(func.count()).where(WorkerRow.renewed >= leases.NOW - leases.LEASE_SECONDS)
    yield GaugeMetricFamily("faultferry_workers", "Workers that are alive.", session.scalars(alive).one())

    within = [func.count().filter(JobRow.seconds <= bound) for bound in JOB_BUCKETS]
    total, *numbers = session.execute(select(func.coalesce(func.sum(JobRow.seconds), 0), *within)).one()
    buckets = [(floatToGoString(bound), n) for bound, n in zip(JOB_BUCKETS, numbers, strict=True)]  # type: ignore[no-untyped-call]
    yield HistogramMetricFamily("faultferry_job_seconds", "Time that a job ran for.", buckets, total)
