"""What an adaptation works on, and starting one for one asset."""

from datetime import datetime
from typing import NamedTuple, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.methods.baselines.source import check_non_private, source_set
from faultferry.models.manifest import Manifest
from faultferry.options import BaselineName
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.service.target_schemas import JobOptions
from faultferry.site.jobs import queue
from faultferry.site.store.recordings import RecordingStore, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow, RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.activation import Cause
from faultferry_target.adaptation.batches import start_batch
from faultferry_target.assets.periods import within
from faultferry_target.assets.rules import find_asset
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow, PoolModelRow, PulledRow


class SupervisedRequest(target_schemas.AdaptationRequest):
    """A job that follows from an operator's word on the machine's state, so that it need not wait to be trusted."""

    cause: Cause


class Inputs(NamedTuple):
    asset: AssetRow
    pulled: PulledRow
    rows: list[RecordingRow]
    recordings: list[Recording]
    source: list[Recording] | None  # None for a private method


def inputs_of(site: Site, session: Session, request: target_schemas.AdaptationRequest) -> Inputs:
    """What a job works on, checked against the source model."""
    asset = find_asset(session, request.asset)
    pulled = find_pulled(session, asset.model, asset.source.name, request.version)
    manifest = pulled.manifest
    source = _source_recordings(RecordingStore(site, session, asset, "source"), manifest, request)
    if not (rows := rows_to_learn_from(site, session, asset, request)):
        when = " from that period" if start_of(asset, request) or request.until else ""
        raise RecordingError(f'The asset "{asset.name}" has no recordings{when} to adapt on. Upload some first.')
    recordings = [load_recording(site, row, asset) for row in rows]
    manifest.layout.conform(recordings)
    return Inputs(asset, pulled, rows, recordings, source)


def start_of(asset: AssetRow, period: target_schemas.Period) -> datetime | None:
    """What was recorded before this is neither learned from nor held against a new model."""
    return period.since or asset.replaced_at


def rows_to_learn_from(
    site: Site, session: Session, asset: AssetRow, period: target_schemas.Period
) -> list[RecordingRow]:
    chosen = within(RecordingRow, start_of(asset, period), period.until)
    return list(session.scalars(RecordingStore(site, session, asset).query.where(*chosen)))


def _source_recordings(
    store: RecordingStore, manifest: Manifest, request: target_schemas.AdaptationRequest
) -> list[Recording] | None:
    method = request.method or manifest.method
    source = store.load() if request.non_private else []
    has_source = bool(source) if method in get_args(BaselineName) else request.non_private
    check_non_private(method, has_source=has_source, acknowledged=request.non_private)
    if source:
        source_set(source, manifest)
    return source or None


def start_adaptation(
    work: UnitOfWork,
    request: target_schemas.AdaptationRequest,
    idempotency_key: str | None = None,
) -> schemas.Job:
    return queue.submit(
        work, request.asset, request, idempotency_key, lambda: inputs_of(work.site, work.session, request)
    )


def options_of(session: Session, row: AssetModelRow) -> JobOptions:
    """Those of the job that made the model."""
    subject, result = row.asset.name, row.number
    if row.pool:
        pooled = select(PoolModelRow.number).filter_by(tag=row.pool, digest=row.digest)
        subject, result = f"pool {row.pool}", session.scalar(pooled.order_by(PoolModelRow.id.desc())) or 0
    made_by = select(JobRow.request).filter_by(subject=subject, result=result).order_by(JobRow.id.desc())
    request = session.scalar(made_by.limit(1)) or {}
    return JobOptions.model_validate({field: request[field] for field in JobOptions.model_fields if field in request})


def adapt_again(work: UnitOfWork, row: AssetModelRow) -> schemas.Job | target_schemas.Batch:
    """As this model was adapted: on the same asset or pool, and with the same options."""
    options = dict(options_of(work.session, row))
    if row.pool:
        return start_batch(work, target_schemas.BatchRequest(tag=row.pool, pool=True, **options))
    return start_adaptation(work, target_schemas.AdaptationRequest(asset=row.asset.name, **options))
