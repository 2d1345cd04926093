"""The worker process, which runs jobs as DBOS workflows."""

import logging
import multiprocessing
import os
import pkgutil
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from sqlalchemy import update
from sqlalchemy.orm import Session

from faultferry.errors import FaultFerryError
from faultferry.progress import Progress
from faultferry.service.audit import AuditLog
from faultferry.service.settings import SiteKind
from faultferry.service.site import Site
from faultferry.service.tables import JobRow

APPLICATION, QUEUE, WORKFLOW = "faultferry", "jobs", "job"
APPLICATION_VERSION = "1"  # fixed, or an upgrade would strand the jobs queued before it
UNFINISHED = ("queued", "running")
MAX_ATTEMPTS = 3

# A task does the long work, and returns the step that stores its model and gives that model's number.
Store = Callable[[Session, AuditLog], int]
Task = Callable[[Site, dict[str, Any], Progress], Store]

log = logging.getLogger(__name__)


class _Cancelled(Exception):
    """The job was ended from outside."""


def work(kind: SiteKind, home: Path, task_name: str) -> None:
    """Run jobs until the process that started this one ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops this process
    site = Site(kind, home)
    task: Task = pkgutil.resolve_name(task_name)
    DBOS(
        config=DBOSConfig(
            name=APPLICATION,
            system_database_url=site.engine.url.render_as_string(),
            system_database_engine=site.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_version=APPLICATION_VERSION,
            executor_id="embedded",
            log_level="WARNING",
        )
    )

    @DBOS.workflow(name=WORKFLOW)
    def workflow(key: str) -> None:
        DBOS.run_step({"name": "run"}, run_job, site, task, key)

    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.1)
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)  # without waiting for a running job, which DBOS resumes at the next start


def run_job(site: Site, task: Task, key: str) -> None:
    """Safe to run again after a crash: the model and the job's end are stored in one transaction."""
    unfinished = update(JobRow).where(JobRow.key == key, JobRow.state.in_(UNFINISHED))

    def change(session: Session, **values: object) -> JobRow:
        job: JobRow | None = session.scalar(unfinished.values(values).returning(JobRow))
        if job is None:
            raise _Cancelled
        return job

    def report(fraction: float) -> None:
        with site.sessions.begin() as session:
            change(session, progress=fraction)

    try:
        with site.sessions.begin() as session:
            job = change(session, state="running", attempts=JobRow.attempts + 1)
        if job.attempts > MAX_ATTEMPTS:
            raise FaultFerryError(f"The worker stopped {MAX_ATTEMPTS} times during this job. Check the site's memory.")
        store = task(site, job.request, report)
        with site.sessions.begin() as session:
            job = change(session, state="succeeded", progress=1)
            job.result = store(session, AuditLog(session, job.actor))
    except _Cancelled:
        return
    except Exception as error:
        expected = isinstance(error, FaultFerryError)
        log.error("Job %s failed: %s", key, error, exc_info=not expected)
        message = str(error) if expected else f"{type(error).__name__}. The site's log has the details."
        with site.sessions.begin() as session:
            session.execute(unfinished.values(state="failed", error=message))
