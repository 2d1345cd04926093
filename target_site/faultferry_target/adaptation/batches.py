"""Adapting many assets with one request: a job for each, followed and cancelled as one."""

import uuid
from collections.abc import Sequence
from typing import get_args

from fastapi import APIRouter
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from faultferry.errors import OptionError, SiteError
from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import Audit, Paging, ThisSite, Transaction
from faultferry.site.jobs import queue as jobs
from faultferry.site.jobs.worker import UNFINISHED
from faultferry.site.store.database import lock_for_writing, one
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import JobRow
from faultferry_target.tables import AssetRow, BatchRow, SourceRow

router = APIRouter(prefix="/batches", tags=["jobs"])


class PoolRequest(target_schemas.JobOptions):
    """The job for the assets that have a tag and use one model."""

    tag: str
    source: str
    model: str


@router.post("", status_code=202)
def start_batch(
    site: ThisSite,
    session: Transaction,
    audit: Audit,
    request: target_schemas.BatchRequest,
    idempotency_key: jobs.IdempotencyKey = None,
) -> target_schemas.Batch:
    """No asset is checked here. One that is missing or has nothing to adapt on fails its own job, and no other."""
    lock_for_writing(session)
    if not (batch := jobs.repeated(session, BatchRow, request, idempotency_key)):
        body = request.model_dump(mode="json")
        batch = BatchRow(key=str(uuid.uuid4()), idempotency_key=idempotency_key or None, request=body)
        session.add(batch)
        options = {field: body[field] for field in target_schemas.JobOptions.model_fields}
        rows = [JobRow(batch=batch.key, subject=name, request=options | own) for name, own in _work(session, request)]
        jobs.enqueue(site, audit, rows)
        audit.add("queued", f"batch {batch.key}", f"of {len(rows)} jobs", non_private=request.non_private)
    return _describe(session, batch)


@router.get("")
def list_batches(session: Transaction, paging: Paging) -> schemas.Page[target_schemas.Batch]:
    return paging.page(session, select(BatchRow).order_by(BatchRow.id), lambda row: _describe(session, row))


@router.get("/{batch_id}")
def get_batch(session: Transaction, batch_id: str) -> target_schemas.Batch:
    return _describe(session, _find(session, batch_id))


@router.post("/{batch_id}/cancel")
def cancel_batch(session: Transaction, audit: Audit, batch_id: str) -> target_schemas.Batch:
    """Cancels the jobs that have not ended. The models that the others made stay."""
    use_reserve(session)
    lock_for_writing(session)
    batch = _find(session, batch_id)
    session.execute(
        update(JobRow).where(JobRow.batch == batch.key, JobRow.state.in_(UNFINISHED)).values(state="cancelled")
    )
    audit.add("cancelled", f"batch {batch.key}")
    return _describe(session, batch)


def _work(session: Session, request: target_schemas.BatchRequest) -> Sequence[tuple[str, dict[str, str]]]:
    """Each job's subject, and what its request has beside the options."""
    if request.assets:
        return [(name, {"asset": name}) for name in dict.fromkeys(request.assets)]
    query = select(AssetRow.name, SourceRow.name, AssetRow.model).join(AssetRow.source).order_by(AssetRow.name)
    assets = session.execute(query.where(AssetRow.tags.any(tag=request.tag)) if request.tag else query).all()
    if not assets and request.tag:
        raise SiteError(404, f'No asset has the tag "{request.tag}". Tag some, or list the assets to see their tags.')
    if not assets:
        raise SiteError(404, "There are no assets. Create some first.")
    if not (request.pool and request.tag):
        return [(name, {"asset": name}) for name, _, _ in assets]
    if request.non_private:
        raise OptionError("A pool has no source recordings of its own. Leave out `non_private`, or adapt each asset.")
    models = dict.fromkeys((source, model) for _, source, model in assets)
    return [(f"pool {request.tag}", {"tag": request.tag, "source": source, "model": model}) for source, model in models]


def _find(session: Session, batch_id: str) -> BatchRow:
    missing = f'There is no batch "{batch_id}". List the batches to see their ids.'
    return one(session, select(BatchRow).filter_by(key=batch_id), missing)


def _describe(session: Session, batch: BatchRow) -> target_schemas.Batch:
    by_state = select(JobRow.state, func.count(), func.sum(JobRow.progress)).filter_by(batch=batch.key)
    states = session.execute(by_state.group_by(JobRow.state)).all()
    counts = dict.fromkeys(get_args(schemas.JobState), 0) | {state: count for state, count, _ in states}
    done = sum(progress if state in UNFINISHED else count for state, count, progress in states)
    failed = select(JobRow.subject, JobRow.error).filter_by(batch=batch.key, state="failed").order_by(JobRow.id)
    return target_schemas.Batch(
        id=batch.key,
        created_at=batch.created_at,
        finished=not any(counts[state] for state in UNFINISHED),
        progress=done / sum(counts.values()),
        jobs=counts,
        failures=[target_schemas.Failure(**row._asdict()) for row in session.execute(failed)],
    )
