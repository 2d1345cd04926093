"""Running one job, so that it makes one model however often it is started."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NoReturn

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from faultferry.errors import FaultFerryError
from faultferry.progress import Progress
from faultferry.site import logs
from faultferry.site.jobs import leases
from faultferry.site.jobs.queue import UNFINISHED
from faultferry.site.store.outages import outage_in
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow
from faultferry.site.store.unit_of_work import UnitOfWork

CANCEL_GRACE_SECONDS = 0.75

# A task does the long work, and returns the step that stores its model and gives that model's number.
# After an outage, either may be called again.
Store = Callable[[UnitOfWork], int]
Task = Callable[[Site, dict[str, Any], Progress], Store]

log = logging.getLogger(__name__)


class _Ended(Exception):
    """The job was ended from outside."""


@dataclass
class _Run:
    key: str
    started: float = field(default_factory=time.monotonic)
    progress: float = 0
    cancelled_at: float | None = None
    store: Store | None = None  # kept through an outage, so that the long work is not done again

    def report(self, fraction: float) -> None:
        if self.cancelled_at is not None:
            raise _Ended
        self.progress = float(fraction)


class Worker:
    def __init__(self, site: Site, task: Task, key: str) -> None:
        self._site, self._task, self._key = site, task, key
        self._run: _Run | None = None

    def run_job(self, key: str) -> None:
        """Run the job to its end, unless there is an outage. Its model and its end are stored in one transaction."""
        self._run = run = self._run if self._run and self._run.key == key else _Run(key)
        logs.job_id.set(key)
        logs.request_id.set(None)
        try:
            self._attempt(run)
        except _Ended:
            log.info("The job was cancelled, or had already ended.")
        self._run = None

    def watch(self) -> None:
        """Call it often, from another thread. It stores the job's progress, and stops one that was cancelled."""
        if not (run := self._run):
            return
        if run.cancelled_at is not None:
            if time.monotonic() - run.cancelled_at > CANCEL_GRACE_SECONDS:
                exit_worker_process("The job was cancelled and did not stop, so its worker does.", job_id=run.key)
            return
        with self._site.sessions() as session:
            state, stored = session.execute(select(JobRow.state, JobRow.progress).filter_by(key=run.key)).one()
        if state == "cancelled":
            run.cancelled_at = time.monotonic()
        elif state == "running" and stored != run.progress:
            own = update(JobRow).filter_by(key=run.key, state="running", worker=self._key)
            leases.update_at_once(self._site, own.values(progress=run.progress))

    def _attempt(self, run: _Run) -> None:
        job = self._start(run)
        logs.request_id.set(job.request_id)
        log.info("The job started.", extra=logs.with_fields(subject=job.subject, worker=self._key))
        try:
            run.store = run.store or self._task(self._site, job.request, run.report)
            self._succeed(run, run.store)
            log.info("The job succeeded.", extra=logs.with_fields(seconds=round(time.monotonic() - run.started, 3)))
        except Exception as error:
            if isinstance(error, _Ended) or outage_in(error):
                raise
            expected = isinstance(error, FaultFerryError)
            log.error("The job failed: %s", error, exc_info=not expected)
            message = str(error) if expected else f"{type(error).__name__}. The site's log has the details."
            self._fail(run, message.replace("\0", ""))

    def _start(self, run: _Run) -> JobRow:
        with self._changing(run) as (_, job):
            job.state, job.worker, job.started_at = "running", self._key, datetime.now(UTC)
        return job

    def _succeed(self, run: _Run, store: Store) -> None:
        with self._changing(run) as (session, job):
            job.result = store(UnitOfWork(self._site, session, job.actor))
            job.state, job.progress, job.seconds = "succeeded", 1, time.monotonic() - run.started

    def _fail(self, run: _Run, message: str) -> None:
        with self._changing(run) as (_, job):
            job.state, job.error, job.seconds = "failed", message, time.monotonic() - run.started

    @contextmanager
    def _changing(self, run: _Run) -> Iterator[tuple[Session, JobRow]]:
        """Only while the lease holds. It ends under the write lock, and only then does another worker get the job."""
        with self._site.writing() as session:
            if self._key not in leases.holders(session):
                exit_worker_process("This worker has lost its lease, so it leaves its job to another.")
            job = session.scalars(select(JobRow).filter_by(key=run.key)).one()
            if job.state not in UNFINISHED:
                raise _Ended
            yield session, job


def exit_worker_process(reason: str, **fields: object) -> NoReturn:
    """End the process, so that DBOS records no end for the job. The supervisor starts another worker."""
    log.warning(reason, extra=logs.with_fields(**fields))
    os._exit(0)
