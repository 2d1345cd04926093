"""Adapting many assets with one request: a job for each, followed and cancelled as one."""

import uuid
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.errors import OptionError, SiteError
from faultferry.service import schemas, target_schemas
from faultferry.site.jobs import queue
from faultferry.site.jobs.queue import UNFINISHED
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import JobRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.tables import AssetRow, BatchRow, SourceRow


class PoolRequest(target_schemas.JobOptions):
    """The job for the assets that have a tag and use one model."""

    tag: str
    source: str
    model: str


def start_batch(
    work: UnitOfWork,
    request: target_schemas.BatchRequest,
    idempotency_key: str | None = None,
) -> target_schemas.Batch:
    lock_for_writing(work.session)
    if not (batch := queue.find_repeated(work.session, BatchRow, request, idempotency_key)):
        body = request.model_dump(mode="json")
        batch = BatchRow(key=str(uuid.uuid4()), idempotency_key=idempotency_key or None, request=body)
        work.session.add(batch)
        options = {field: body[field] for field in target_schemas.JobOptions.model_fields}
        rows = [
            JobRow(batch=batch.key, subject=name, request=options | own)
            for name, own in _jobs_of(work.session, request)
        ]
        queue.enqueue(work, rows)
        work.audit("queued", f"batch {batch.key}", f"of {len(rows)} jobs", non_private=request.non_private)
    return _describe(work.session, batch)


def list_batches(session: Session, paging: Paging) -> schemas.Page[target_schemas.Batch]:
    return paging.page(session, select(BatchRow).order_by(BatchRow.id), lambda row: _describe(session, row))


def get_batch(session: Session, batch_id: str) -> target_schemas.Batch:
    return _describe(session, _find(session, batch_id))


def cancel_batch(work: UnitOfWork, batch_id: str) -> target_schemas.Batch:
    use_reserve(work.session)
    lock_for_writing(work.session)
    batch = _find(work.session, batch_id)
    work.audit("cancelled", f"batch {batch.key}")
    queue.commit_cancellation(work, JobRow.batch == batch.key)
    return _describe(work.session, batch)


def _jobs_of(session: Session, request: target_schemas.BatchRequest) -> Sequence[tuple[str, dict[str, str]]]:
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
    return find_one(session, select(BatchRow).filter_by(key=batch_id), missing)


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
