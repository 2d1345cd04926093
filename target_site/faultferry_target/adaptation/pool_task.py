"""Adapting one model on all the assets that share a tag."""

import math
from typing import Any

from sqlalchemy import func, select

from faultferry.errors import RecordingError
from faultferry.methods.target import MAX_WINDOWS
from faultferry.models.manifest import Manifest
from faultferry.progress import Progress, stretch
from faultferry.recordings.recording import Recording
from faultferry.site.jobs.worker import Store
from faultferry.site.store.recordings import load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.batches import PoolRequest
from faultferry_target.adaptation.rules import rows_to_learn_from
from faultferry_target.adaptation.steps import (
    adapt_pulled,
    add_asset_model,
    name_uniquely,
    next_number,
    save_model_file,
    start_review,
)
from faultferry_target.assets.pools import copy_of
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetRow, PoolModelRow


def adapt_pool(site: Site, request: PoolRequest, progress: Progress) -> Store:
    """Every member gets the model, and is guarded on its own. One whose recordings do not suit is not learned from."""
    recordings: list[Recording] = []
    named: dict[str, dict[str, Any]] = {}
    unsuited: dict[int, str] = {}
    with site.sessions() as session:
        pulled = find_pulled(session, request.model, request.source, request.version)
        manifest = pulled.manifest
        in_pool = select(AssetRow).filter_by(source_id=pulled.source_id, model=pulled.name).order_by(AssetRow.name)
        members = session.scalars(in_pool.where(AssetRow.tags.any(tag=request.tag))).all()
        for done, asset in enumerate(members):
            progress(0.3 * done / len(members))
            rows = _thinned(rows_to_learn_from(site, session, asset, request), manifest, MAX_WINDOWS / len(members))
            try:
                own = [load_recording(site, row, asset) for row in rows]
                manifest.layout.conform(own)
            except RecordingError as error:
                unsuited[asset.id] = f"The pool did not learn from this asset: {str(error).splitlines()[0]}"
                continue
            named |= name_uniquely(asset, rows, own, f"{asset.name}: ")
            recordings += own
    if not recordings:
        raise RecordingError(f'No asset with the tag "{request.tag}" has recordings to adapt on. Upload some first.')
    model, to_label = adapt_pulled(site, pulled, recordings, named, request, stretch(progress, 0.3, 0.7))
    reviews = {}
    for done, asset in enumerate(members):
        progress(0.7 + 0.3 * done / len(members))
        reviews[asset.id] = start_review(site, asset, model, request)

    def store(work: UnitOfWork) -> int:
        session = work.session
        last = session.scalar(select(func.max(PoolModelRow.number)).filter_by(tag=request.tag))
        pooled = PoolModelRow(tag=request.tag, number=(last or 0) + 1, **save_model_file(site, pulled, model))
        session.add(pooled)
        for asset in session.scalars(in_pool.where(AssetRow.tags.any(tag=request.tag))).all():
            if review := reviews.get(asset.id):
                row = copy_of(pooled, asset.id, next_number(session, asset))
                add_asset_model(work, row, model, to_label, unsuited.get(asset.id) or review.objection(session))
        return pooled.number

    return store


def _thinned(rows: list[RecordingRow], manifest: Manifest, windows: float) -> list[RecordingRow]:
    """The anchors, and about this many windows spread back from the latest recording, so that a pool fits in memory."""
    held = sum(row.samples / row.rate for row in rows) * manifest.rate / manifest.window
    step = max(1, math.floor(held / windows))
    return [row for number, row in enumerate(rows, 1) if row.label or (len(rows) - number) % step == 0]
