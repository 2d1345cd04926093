"""The routes that both sites have: jobs, tokens and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from faultferry.service import schemas
from faultferry.site.http.dependencies import PagingQuery, Transaction, Work
from faultferry.site.jobs import queue
from faultferry.site.store import audit, tokens
from faultferry.site.store.paging import Paging

jobs = APIRouter(prefix="/jobs", tags=["jobs"])
administration = APIRouter(tags=["administration"])


class JobsPage(Paging):
    batch: schemas.Name | None = Field(None, description="Only the jobs of this batch.")


@jobs.get("")
def list_jobs(session: Transaction, paging: Annotated[JobsPage, Query()]) -> schemas.Page[schemas.Job]:
    return queue.list_jobs(session, paging, batch=paging.batch)


@jobs.get("/{job_id}")
def get_job(session: Transaction, job_id: str) -> schemas.Job:
    return queue.get_job(session, job_id)


@jobs.post("/{job_id}/cancel")
def cancel_job(work: Work, job_id: str) -> schemas.Job:
    """A running job stops within about a second, and stores nothing."""
    return queue.cancel_job(work, job_id)


@administration.post("/tokens", status_code=201)
def create_token(request: Request, work: Work, new: schemas.NewToken) -> schemas.IssuedToken:
    return tokens.create_token(work, new, request.app.state.permissions)


@administration.get("/tokens")
def list_tokens(session: Transaction, paging: PagingQuery) -> schemas.Page[schemas.Token]:
    return tokens.list_tokens(session, paging)


@administration.delete("/tokens/{name}")
def revoke_token(work: Work, name: str) -> schemas.Token:
    return tokens.revoke_token(work, name)


@administration.get("/audit")
def list_audit_log(session: Transaction, paging: PagingQuery) -> schemas.Page[schemas.AuditEntry]:
    """Who did what, oldest first."""
    return audit.list_entries(session, paging)
