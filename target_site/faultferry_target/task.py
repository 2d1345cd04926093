"""The adaptation job, as the worker runs it."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.api import adapt
from faultferry.options import AdaptOptions
from faultferry.progress import Progress
from faultferry.service.audit import AuditLog
from faultferry.service.database import still_there
from faultferry.service.site import Site
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.service.worker import Store
from faultferry_target.activation import Review
from faultferry_target.adaptation import inputs_of
from faultferry_target.asset_models import activate
from faultferry_target.loading import load_model
from faultferry_target.tables import AssetModelRow, PulledRow


def adapt_asset(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    request = AdaptationRequest.model_validate(body)
    with site.sessions() as session:
        asset, pulled, recordings, source = inputs_of(site, session, request)
    options = request.model_dump(include=set(AdaptOptions.model_fields))
    model = adapt(load_model(site, pulled.digest), recordings, source=source, progress=progress, **options)
    review = Review(site, asset, model)
    with site.sessions() as session:
        review.objection(session)  # so that only what is diagnosed from now on is left to do under the write lock

    def store(session: Session, audit: AuditLog) -> int:
        still_there(session, asset)
        number = session.scalars(select(func.max(AssetModelRow.number)).filter_by(asset_id=asset.id)).one() + 1
        withdrawn = session.get_one(PulledRow, pulled.id).withdrawn
        site.store_model(file := model.to_file())
        row = AssetModelRow(
            asset_id=asset.id,
            pulled_id=pulled.id,
            number=number,
            digest=file.digest,
            manifest=file.manifest_json,
            waiting="Its source version is withdrawn." if withdrawn else review.objection(session),
        )
        session.add(row)
        session.flush()
        detail = f"by {model.manifest.method}, digest {file.digest}"
        audit.add("adapted", f"model {number} of asset {asset.name}", detail, non_private=model.manifest.non_private)
        if not row.waiting:
            activate(row, audit)
        return number

    return store
