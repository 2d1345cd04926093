"""The adaptation job, as the worker runs it."""

from typing import Any

from sqlalchemy.orm import Session

from faultferry.progress import Progress
from faultferry.service.audit import AuditLog
from faultferry.service.database import still_there
from faultferry.service.site import Site
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.service.worker import Store
from faultferry_target.adaptation import inputs_of
from faultferry_target.batches import PoolRequest
from faultferry_target.pool_task import adapt_pool
from faultferry_target.tables import AssetModelRow
from faultferry_target.task_steps import adapt_pulled, next_number, offer, reviewed, stored, tell_apart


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
