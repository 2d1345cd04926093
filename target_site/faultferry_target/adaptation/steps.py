"""The steps that adapting one asset and adapting a pool share."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.api import adapt
from faultferry.models.model import Model
from faultferry.options import AdaptOptions
from faultferry.progress import Progress
from faultferry.recordings.recording import Recording
from faultferry.service.target_schemas import JobOptions
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.adaptation.activation import Cause, Review
from faultferry_target.adaptation.rules import start_of
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.models import activate
from faultferry_target.tables import AssetModelRow, AssetRow, PulledRow

Suggestions = list[dict[str, Any]]


def name_uniquely(
    asset: AssetRow, rows: Sequence[RecordingRow], recordings: Sequence[Recording], prefix: str = ""
) -> dict[str, dict[str, Any]]:
    """Give each recording a name of its own, since a report knows them by name. Says which stored one each is."""
    uses, named = Counter(row.name for row in rows), {}
    for row, recording in zip(rows, recordings, strict=True):
        recording.name = prefix + (row.name if uses[row.name] == 1 else f"{row.name} (recording {row.id})")
        named[recording.name] = {"asset": asset.name, "recording_id": row.id, "name": row.name}
    return named


def adapt_pulled(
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


def start_review(site: Site, asset: AssetRow, model: Model, request: JobOptions, cause: Cause | None = None) -> Review:
    """Run once now, so that only what is diagnosed from now on is left to do under the write lock."""
    review = Review(site, asset, model, start_of(asset, request), cause)
    with site.sessions() as session:
        review.objection(session)
    return review


def save_model_file(site: Site, pulled: PulledRow, model: Model) -> dict[str, object]:
    """Store the file, and give the columns that tell of it."""
    site.store_model(file := model.to_file())
    trusted = bool(model.report and model.report.trusted)
    return {"pulled_id": pulled.id, "digest": file.digest, "trusted": trusted, "manifest_json": file.manifest_json}


def next_number(session: Session, asset: AssetRow) -> int:
    return session.scalars(select(func.max(AssetModelRow.number)).filter_by(asset_id=asset.id)).one() + 1


def add_asset_model(
    work: UnitOfWork, row: AssetModelRow, model: Model, to_label: Suggestions, objection: str | None
) -> None:
    """Add the model to its asset's, and activate it unless it has to wait."""
    withdrawn = work.session.get_one(PulledRow, row.pulled_id).withdrawn
    row.to_label, row.waiting = to_label, "Its source version is withdrawn." if withdrawn else objection
    work.session.add(row)
    work.session.flush()
    how = f"by {model.manifest.method}" + (f" on pool {row.pool}" if row.pool else "")
    subject = f"model {row.number} of asset {row.asset.name}"
    work.audit("adapted", subject, f"{how}, digest {row.digest}", non_private=model.manifest.non_private)
    if not row.waiting:
        activate(work, row)
