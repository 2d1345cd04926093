"""The adaptation job, for one asset or a pool, as the worker runs it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.api import adapt
from faultferry.errors import RecordingError
from faultferry.methods.target import MAX_WINDOWS
from faultferry.models.manifest import Manifest
from faultferry.models.model import Model
from faultferry.options import AdaptOptions
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Recording
from faultferry.service.audit import AuditLog
from faultferry.service.database import still_there
from faultferry.service.recordings import load_recording
from faultferry.service.site import Site
from faultferry.service.tables import RecordingRow
from faultferry.service.target_schemas import AdaptationRequest, JobOptions
from faultferry.service.worker import Store
from faultferry_target.activation import Review
from faultferry_target.adaptation import inputs_of, rows_to_learn_from, start_of
from faultferry_target.asset_models import activate
from faultferry_target.batches import PoolRequest
from faultferry_target.loading import load_model
from faultferry_target.pools import copy_of
from faultferry_target.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow, PoolModelRow, PulledRow

Suggestions = list[dict[str, Any]]


def adapt_asset(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    if "tag" in body:
        return _adapt_pool(site, PoolRequest.model_validate(body), progress)
    request = AdaptationRequest.model_validate(body)
    with site.sessions() as session:
        asset, pulled, rows, recordings, source = inputs_of(site, session, request)
    named = _tell_apart(asset, rows, recordings)
    model, to_label = _adapt(site, pulled, recordings, named, request, progress, source)
    review = _reviewed(site, asset, model, request)

    def store(session: Session, audit: AuditLog) -> int:
        still_there(session, asset)
        row = AssetModelRow(asset_id=asset.id, number=_next_number(session, asset), **_stored(site, pulled, model))
        _offer(audit, row, model, to_label, review.objection(session))
        return row.number

    return store


def _adapt_pool(site: Site, request: PoolRequest, progress: Progress) -> Store:
    """Every member gets the model, and is guarded on its own. One whose recordings do not suit is not learned from."""
    recordings: list[Recording] = []
    named: dict[str, dict[str, Any]] = {}
    unsuited: dict[int, str] = {}
    with site.sessions() as session:
        pulled = find_pulled(session, request.model, request.source, request.version)
        manifest = Manifest.model_validate_json(pulled.manifest)
        in_pool = select(AssetRow).filter_by(source_id=pulled.source_id, model=pulled.name).order_by(AssetRow.name)
        members = session.scalars(in_pool.where(AssetRow.tags.any(tag=request.tag))).all()
        for done, asset in enumerate(members):
            progress(0.3 * done / len(members))
            rows = _thinned(rows_to_learn_from(site, session, asset, request), manifest, MAX_WINDOWS / len(members))
            own = [load_recording(site, row) for row in rows]
            try:
                manifest.layout.conform(own)
            except RecordingError as error:
                unsuited[asset.id] = f"The pool did not learn from this asset: {str(error).splitlines()[0]}"
                continue
            named |= _tell_apart(asset, rows, own, f"{asset.name}: ")
            recordings += own
    if not recordings:
        raise RecordingError(f'No asset with the tag "{request.tag}" has recordings to adapt on. Upload some first.')
    model, to_label = _adapt(site, pulled, recordings, named, request, stretch(progress, 0.3, 0.7))
    reviews = {}
    for done, asset in enumerate(members):
        progress(0.7 + 0.3 * done / len(members))
        reviews[asset.id] = _reviewed(site, asset, model, request)

    def store(session: Session, audit: AuditLog) -> int:
        last = session.scalar(select(func.max(PoolModelRow.number)).filter_by(tag=request.tag))
        pooled = PoolModelRow(tag=request.tag, number=(last or 0) + 1, **_stored(site, pulled, model))
        session.add(pooled)
        for asset in session.scalars(in_pool.where(AssetRow.tags.any(tag=request.tag))).all():
            if review := reviews.get(asset.id):
                row = copy_of(pooled, asset.id, _next_number(session, asset))
                _offer(audit, row, model, to_label, unsuited.get(asset.id) or review.objection(session))
        return pooled.number

    return store


def _thinned(rows: list[RecordingRow], manifest: Manifest, windows: float) -> list[RecordingRow]:
    """The anchors, and about this many windows spread back from the latest recording, so that a pool fits in memory."""
    held = sum(row.samples / row.rate for row in rows) * manifest.rate / manifest.window
    step = max(1, math.floor(held / windows))
    return [row for number, row in enumerate(rows, 1) if row.label or (len(rows) - number) % step == 0]


def _tell_apart(
    asset: AssetRow, rows: Sequence[RecordingRow], recordings: Sequence[Recording], prefix: str = ""
) -> dict[str, dict[str, Any]]:
    """Give each recording a name of its own, since a report knows them by name. Says which stored one each is."""
    uses, named = Counter(row.name for row in rows), {}
    for row, recording in zip(rows, recordings, strict=True):
        recording.name = prefix + (row.name if uses[row.name] == 1 else f"{row.name} (recording {row.id})")
        named[recording.name] = {"asset": asset.name, "recording_id": row.id, "name": row.name}
    return named


def _adapt(
    site: Site,
    pulled: PulledRow,
    recordings: list[Recording],
    named: dict[str, dict[str, Any]],
    request: JobOptions,
    progress: Progress,
    source: list[Recording] | None = None,
) -> tuple[Model, Suggestions]:
    options = request.model_dump(include=set(AdaptOptions.model_fields))
    model = adapt(load_model(site, pulled.digest), recordings, source=source, progress=progress, **options)
    assert model.report
    return model, [named[name] for name in model.report.to_label]


def _reviewed(site: Site, asset: AssetRow, model: Model, request: JobOptions) -> Review:
    """Run once now, so that only what is diagnosed from now on is left to do under the write lock."""
    review = Review(site, asset, model, start_of(asset, request))
    with site.sessions() as session:
        review.objection(session)
    return review


def _stored(site: Site, pulled: PulledRow, model: Model) -> dict[str, object]:
    """Store the file, and give the columns that tell of it."""
    site.store_model(file := model.to_file())
    trusted = bool(model.report and model.report.trusted)
    return {"pulled_id": pulled.id, "digest": file.digest, "trusted": trusted, "manifest": file.manifest_json}


def _next_number(session: Session, asset: AssetRow) -> int:
    return session.scalars(select(func.max(AssetModelRow.number)).filter_by(asset_id=asset.id)).one() + 1


def _offer(audit: AuditLog, row: AssetModelRow, model: Model, to_label: Suggestions, objection: str | None) -> None:
    """Add the model to its asset's, and activate it unless it has to wait."""
    withdrawn = audit.session.get_one(PulledRow, row.pulled_id).withdrawn
    row.to_label, row.waiting = to_label, "Its source version is withdrawn." if withdrawn else objection
    audit.session.add(row)
    audit.session.flush()
    how = f"by {model.manifest.method}" + (f" on pool {row.pool}" if row.pool else "")
    subject = f"model {row.number} of asset {row.asset.name}"
    audit.add("adapted", subject, f"{how}, digest {row.digest}", non_private=model.manifest.non_private)
    if not row.waiting:
        activate(row, audit)
