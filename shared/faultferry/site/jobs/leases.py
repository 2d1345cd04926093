"""Which workers are alive, and what becomes of the job of one that is not.

DBOS recovers a dead worker's workflows, but only its hosted service finds out that the worker is dead.
"""

import logging
from typing import Literal

from sqlalchemy import Update, delete, extract, func, select, update
from sqlalchemy.orm import Session

from faultferry.site.logs import with_fields
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow, WorkerRow

LEASE_SECONDS = 12
RENEWAL_SECONDS = 2
MAX_CRASHES = 5
# Losing a whole site is seldom the job's fault, but can be: some systems end a container that is out of memory.
MAX_LOSSES = 25
NOW = extract("epoch", func.now())

log = logging.getLogger(__name__)


def take(site: Site, worker: str) -> None:
    with site.writing() as session:
        session.add(WorkerRow(key=worker, renewed=NOW))


def renew(site: Site, worker: str) -> bool:
    """False if the lease is lost."""
    return update_at_once(site, update(WorkerRow).filter_by(key=worker).values(renewed=NOW))


def holders(session: Session) -> set[str]:
    return set(session.scalars(select(WorkerRow.key)))


def release(site: Site, worker: str, crash: str | None) -> None:
    """For a worker that was seen to end. `crash` says how, unless it was meant to."""
    with site.writing() as session:
        session.execute(delete(WorkerRow).filter_by(key=worker))
        _requeue(session, worker, "crash" if crash else "stop", crash)


def expire(site: Site, after: float = LEASE_SECONDS) -> None:
    """End the leases that were not renewed in time."""
    is_stale = WorkerRow.renewed < NOW - after
    with site.sessions() as session:
        if not session.scalar(select(WorkerRow.key).where(is_stale).limit(1)):
            return
    with site.writing() as session:
        for worker in session.scalars(delete(WorkerRow).where(is_stale).returning(WorkerRow.key)).all():
            _requeue(session, worker, "loss", "vanished with its site or machine")


def update_at_once(site: Site, statement: Update) -> bool:
    """Outside a transaction, so that a slow or frozen worker holds no lock. False if no row matched."""
    with site.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        return connection.execute(statement).rowcount > 0


def _requeue(session: Session, worker: str, end: Literal["stop", "crash", "loss"], how: str | None) -> None:
    for job in session.scalars(select(JobRow).filter_by(worker=worker, state="running")):
        job.state, job.progress, job.worker = "queued", 0, None
        job.crashes += end == "crash"
        job.losses += end == "loss"
        if job.crashes >= MAX_CRASHES or job.losses >= MAX_LOSSES:
            job.state = "failed"
            job.error = (
                f"The worker stopped {job.crashes + job.losses} times during this job. The last time, it {how}. "
                "Check the site's memory and its log."
            )
        log.warning("The job lost its worker, and is now %s.", job.state, extra=with_fields(job_id=job.key))
