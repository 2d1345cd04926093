"""Submitting, listing and cancelling jobs.

A job is a row, which users see, and a DBOS workflow, which gets it to a worker. The row has the last word.
"""

import uuid
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar, cast

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Engine, select, update
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.outages import ignoring_outage
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import JobRow
from faultferry.site.store.unit_of_work import UnitOfWork

APPLICATION, QUEUE, WORKFLOW = "faultferry", "jobs", "job"
APPLICATION_VERSION = "1"  # fixed, or an upgrade would strand the jobs queued before it
UNFINISHED = ("queued", "running")
KEY_IS_USED = "This Idempotency-Key was used for another request. Use a new key."

Keyed = TypeVar("Keyed")  # a table with the columns idempotency_key and request


def submit(
    work: UnitOfWork,
    subject: str,
    request: BaseModel,
    idempotency_key: str | None = None,
    check: Callable[[], object] = lambda: None,
) -> schemas.Job:
    """Queue a job, unless `check` raises."""
    if not find_repeated(work.session, JobRow, request, idempotency_key):
        check()
    lock_for_writing(work.session)
    if earlier := find_repeated(work.session, JobRow, request, idempotency_key):
        return _describe(earlier)
    body = request.model_dump(mode="json")
    job = JobRow(idempotency_key=idempotency_key or None, subject=subject, request=body)
    enqueue(work, [job])
    work.audit("queued", f"job {job.key}", f"for {subject}", non_private=body.get("non_private", False))
    return _describe(job)


def find_repeated(
    session: Session, table: type[Keyed], request: BaseModel, idempotency_key: str | None
) -> Keyed | None:
    """What an earlier request with this key made."""
    if not idempotency_key:
        return None
    earlier: Any = session.scalar(select(table).filter_by(idempotency_key=idempotency_key))
    if earlier and earlier.request != request.model_dump(mode="json"):
        raise SiteError(422, KEY_IS_USED)
    return cast(Keyed | None, earlier)


def enqueue(work: UnitOfWork, jobs: Sequence[JobRow]) -> None:
    for job in jobs:
        job.key, job.actor = str(uuid.uuid4()), work.actor
    work.session.add_all(jobs)
    work.session.flush()
    for job in jobs:
        _enqueue_workflow(work.session, EnqueueOptions(queue_name=QUEUE, workflow_name=WORKFLOW), job.key)


def enqueue_errand(session: Session, name: str, key: str, *arguments: object, partition: str, place: int) -> None:
    """One of `SiteDefinition.errands`. Those of a partition run one at a time, the lowest place first."""
    options = EnqueueOptions(queue_name=name, workflow_name=name, queue_partition_key=partition, priority=place)
    _enqueue_workflow(session, options, key, *arguments)


def list_jobs(
    session: Session, paging: Paging, *, batch: str | None = None, newest_first: bool = False
) -> schemas.Page[schemas.Job]:
    query = select(JobRow).order_by(JobRow.id.desc() if newest_first else JobRow.id)
    return paging.page(session, query.filter_by(batch=batch) if batch else query, _describe)


def get_job(session: Session, job_id: str) -> schemas.Job:
    return _describe(_find(session, job_id))


def cancel_job(work: UnitOfWork, job_id: str) -> schemas.Job:
    use_reserve(work.session)
    lock_for_writing(work.session)
    job = _find(work.session, job_id)
    if job.state not in (*UNFINISHED, "cancelled"):
        raise SiteError(409, f"Job {job_id} has already {job.state}, so there is nothing to cancel.")
    work.audit("cancelled", f"job {job.key}")
    commit_cancellation(work, JobRow.id == job.id)
    return _describe(job)


def commit_cancellation(work: UnitOfWork, chosen: ColumnElement[bool]) -> None:
    """Cancel those of the chosen jobs that have not ended. Call it under the write lock.

    DBOS drops those that wait. It cannot interrupt one that runs, so that one's worker watches the row.
    """
    waiting = list(work.session.scalars(select(JobRow.key).where(chosen, JobRow.state == "queued")))
    work.session.execute(update(JobRow).where(chosen, JobRow.state.in_(UNFINISHED)).values(state="cancelled"))
    work.session.commit()
    with ignoring_outage("Cancelled jobs stay in the queue until a worker passes over them"):
        _client(work.site.engine).cancel_workflows(waiting)


def _enqueue_workflow(session: Session, options: EnqueueOptions, key: str, *arguments: object) -> None:
    """It commits with the session's rows. `key` is both its id and its first argument."""
    options = {**options, "workflow_id": key, "app_version": APPLICATION_VERSION}
    _client(session.get_bind().engine).enqueue_in_transaction(session, options, key, *arguments)


@cache
def _client(engine: Engine) -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        lazy=True,
        retry_connection_errors=False,
    )


def _find(session: Session, job_id: str) -> JobRow:
    missing = f'There is no job "{job_id}". List the jobs to see their ids.'
    return find_one(session, select(JobRow).filter_by(key=job_id), missing)


def _describe(job: JobRow) -> schemas.Job:
    fields = {name: getattr(job, name) for name in schemas.Job.model_fields}
    return schemas.Job.model_validate(fields | {"id": job.key})
