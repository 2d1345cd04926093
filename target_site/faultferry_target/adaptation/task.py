"""The adaptation job, as the worker runs it."""

from typing import Any

from sqlalchemy.orm import Session

from faultferry.progress import Progress
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.site.jobs.worker import Store
from faultferry.site.store.database import still_there
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import AuditLog
from faultferry_target.adaptation.batches import PoolRequest
from faultferry_target.adaptation.pool_task import adapt_pool
from faultferry_target.adaptation.rules import inputs_of
from faultferry_target.adaptation.steps import adapt_pulled, next_number, offer, reviewed, stored, tell_apart
from faultferry_target.tables import AssetModelRow


def adapt_asset(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    if "tag" in body:
        return adapt_pool(site, PoolRequest.model_validate(body), progress)
    request = AdaptationRequest.model_validate(body)
    with site.sessions() as session:
        asset, pulled, rows, recordings, source = inputs_of(site, session, request)
    named = tell_apart(asset, rows, recordings)
    model, to_label = adapt_pulled(site, pulled, recordings, named, request, progress, source)
    review = reviewed(site, asset, model, request)

    def store(session: Session, audit: AuditLog) -> int:
        still_there(session, asset)
        row = AssetModelRow(asset_id=asset.id, number=next_number(session, asset), **stored(site, pulled, model))
        offer(audit, row, model, to_label, review.objection(session))
        return row.number

    return store
