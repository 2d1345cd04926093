"""The adaptation job, as the worker runs it."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.api import adapt
from faultferry.options import AdaptOptions
from faultferry.progress import Progress
from faultferry.service.schemas import AdaptationRequest
from faultferry.service.site import Site
from faultferry.service.worker import Store
from faultferry_target.adaptation import inputs_of
from faultferry_target.assets import find_asset
from faultferry_target.loading import load_model
from faultferry_target.tables import AssetModelRow


def adapt_asset(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    request = AdaptationRequest.model_validate(body)
    with site.sessions() as session:
        pulled, recordings = inputs_of(site, session, request)
    options = request.model_dump(include=set(AdaptOptions.model_fields))
    model = adapt(load_model(site, pulled.digest), recordings, progress=progress, **options)

    def store(session: Session) -> int:
        asset = find_asset(session, request.asset)
        number = session.scalars(select(func.max(AssetModelRow.number)).filter_by(asset_id=asset.id)).one() + 1
        site.store_model(file := model.to_file())
        session.add(
            AssetModelRow(
                asset=asset, pulled_id=pulled.id, number=number, digest=file.digest, manifest=file.manifest_json
            )
        )
        if model.report and model.report.trusted:
            asset.active_model = number
        return number

    return store
