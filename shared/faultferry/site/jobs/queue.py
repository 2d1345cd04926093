"""Jobs as the API sees them: submitting, listing and cancelling."""

import uuid
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, cast

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from fastapi import APIRouter, Header, Query
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas
from faultferry.site.http.dependencies import Audit, Paging, Transaction
from faultferry.site.jobs.worker import APPLICATION, APPLICATION_VERSION, QUEUE, UNFINISHED, WORKFLOW
from faultferry.site.store.database import lock_for_writing, one
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow
from faultferry.site.store.unit_of_work import AuditLog

KEY_IS_USED = "This Idempotency-Key was used for another request. Use a new key."
Keyed = TypeVar("Keyed")  # a table with the columns idempotency_key and request
IdempotencyKey = Annotated[str | None, Header(max_length=200, description="Repeats with one key take effect once.")]
router = APIRouter(prefix="/jobs", tags=["jobs"])


def submit(
    site: Site,
    audit: AuditLog,
    subject: str,
    request: BaseModel,
    idempotency_key: str | None,
    check: Callable[[], object],
) -> schemas.Job:
    """Queue a job, unless `check` raises."""
    session = audit.session
    if not repeated(session, JobRow, request, idempotency_key):
        check()
    lock_for_writing(session)
    if earlier := repeated(session, JobRow, request, idempotency_key):
        return _describe(earlier)
    body = request.model_dump(mode="json")
    job = JobRow(idempotency_key=idempotency_key or None, subject=subject, request=body)
    enqueue(site, audit, [job])
    audit.add("queued", f"job {job.key}", f"for {subject}", non_private=body.get("non_private", False))
    return _describe(job)


def repeated(session: Session, table: type[Keyed], request: BaseModel, idempotency_key: str | None) -> Keyed | None:
    """What an earlier request with this key made."""
    if not idempotency_key:
        return None
    earlier: Any = session.scalar(select(table).filter_by(idempotency_key=idempotency_key))
    if earlier and earlier.request != request.model_dump(mode="json"):
        raise SiteError(422, KEY_IS_USED)
    return cast(Keyed | None, earlier)


def enqueue(site: Site, audit: AuditLog, jobs: Sequence[JobRow]) -> None:
    """The rows and their DBOS workflows commit together."""
    for job in jobs:
        job.key, job.actor = str(uuid.uuid4()), audit.actor
    audit.session.add_all(jobs)
    audit.session.flush()
    client = DBOSClient(
        system_database_engine=site.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        lazy=True,
    )
    for job in jobs:
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=job.key, app_version=APPLICATION_VERSION
        )
        client.enqueue_in_transaction(audit.session, options, job.key)


class JobsPage(Paging):
    batch: schemas.Name | None = Field(None, description="Only the jobs of this batch.")


@router.get("")
def list_jobs(session: Transaction, paging: Annotated[JobsPage, Query()]) -> schemas.Page[schemas.Job]:
    query = select(JobRow).order_by(JobRow.id)
    return paging.page(session, query.filter_by(batch=paging.batch) if paging.batch else query, _describe)


@router.get("/{job_id}")
def get_job(session: Transaction, job_id: str) -> schemas.Job:
    return _describe(_find(session, job_id))


@router.post("/{job_id}/cancel")
def cancel_job(session: Transaction, audit: Audit, job_id: str) -> schemas.Job:
    """A running job stops within about a second, and stores nothing."""
    use_reserve(session)
    lock_for_writing(session)
    job = _find(session, job_id)
    if job.state not in (*UNFINISHED, "cancelled"):
        raise SiteError(409, f"Job {job_id} has already {job.state}, so there is nothing to cancel.")
    job.state = "cancelled"
    audit.add("cancelled", f"job {job.key}")
    return _describe(job)


def _find(session: Session, job_id: str) -> JobRow:
    missing = f'There is no job "{job_id}". List the jobs to see their ids.'
    return one(session, select(JobRow).filter_by(key=job_id), missing)


def _describe(job: JobRow) -> schemas.Job:
    fields = {name: getattr(job, name) for name in schemas.Job.model_fields}
    return schemas.Job.model_validate(fields | {"id": job.key})
