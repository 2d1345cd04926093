"""Jobs as the API sees them: submitting, listing and cancelling."""

import uuid
from collections.abc import Callable
from typing import Annotated

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from fastapi import APIRouter, Header
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas
from faultferry.service.audit import AuditLog
from faultferry.service.database import lock_for_writing, one
from faultferry.service.dependencies import Audit, Paging, Transaction
from faultferry.service.site import Site
from faultferry.service.tables import JobRow
from faultferry.service.worker import APPLICATION, APPLICATION_VERSION, QUEUE, UNFINISHED, WORKFLOW

IdempotencyKey = Annotated[str | None, Header(max_length=200, description="Repeats with one key make one job.")]
router = APIRouter(prefix="/jobs", tags=["jobs"])


def submit(
    site: Site,
    audit: AuditLog,
    subject: str,
    request: BaseModel,
    idempotency_key: str | None,
    check: Callable[[], object],
) -> schemas.Job:
    """Queue a job, unless `check` raises. The row and the DBOS workflow commit together."""
    session, body = audit.session, request.model_dump(mode="json")
    same_key = select(JobRow).filter_by(idempotency_key=idempotency_key)
    if not (idempotency_key and session.scalar(same_key)):
        check()
    lock_for_writing(session)
    if idempotency_key and (earlier := session.scalar(same_key)):
        if earlier.request != body:
            raise SiteError(422, "This Idempotency-Key was used for another request. Use a new key.")
        return _describe(earlier)
    job = JobRow(
        key=str(uuid.uuid4()), idempotency_key=idempotency_key or None, actor=audit.actor, subject=subject, request=body
    )
    session.add(job)
    audit.add("queued", f"job {job.key}", f"for {subject}", non_private=body.get("non_private", False))
    session.flush()
    options = EnqueueOptions(
        workflow_name=WORKFLOW, queue_name=QUEUE, workflow_id=job.key, app_version=APPLICATION_VERSION
    )
    client = DBOSClient(
        system_database_engine=site.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        lazy=True,
    )
    client.enqueue_in_transaction(session, options, job.key)
    return _describe(job)


@router.get("")
def list_jobs(session: Transaction, paging: Paging) -> schemas.Page[schemas.Job]:
    return paging.page(session, select(JobRow).order_by(JobRow.id), _describe)


@router.get("/{job_id}")
def get_job(session: Transaction, job_id: str) -> schemas.Job:
    return _describe(_find(session, job_id))


@router.post("/{job_id}/cancel")
def cancel_job(session: Transaction, audit: Audit, job_id: str) -> schemas.Job:
    """A running job stops at its next report of progress, and stores nothing."""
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
