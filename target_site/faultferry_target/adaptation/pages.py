"""An asset's models: adapting, activating, rolling back and downloading."""

from functools import partial

from fastapi import Response
from sqlalchemy import select

from faultferry.models.manifest import Manifest
from faultferry.service.target_schemas import AdaptationRequest, BatchRequest
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry_target.adaptation import batches
from faultferry_target.adaptation.rules import start_adaptation
from faultferry_target.assets import models as rest
from faultferry_target.assets.rules import find_asset, get_asset
from faultferry_target.tables import AssetModelRow

MODEL = "/assets/{name}/models/{number}"

pages = Pages()


def manifest_of(visit: Visit, name: str, number: int | None = None) -> Manifest:
    """By default, the active model's."""
    return Manifest.model_validate_json(rest.find_asset_model(visit.session, name, number).manifest)


@pages.get("/assets/{name}/models", "GET /v1/assets/{name}/models", "GET /v1/assets/{name}")
def asset_models(visit: Visit, name: str) -> Response:
    numbers = select(AssetModelRow.number).filter_by(asset=find_asset(visit.session, name))
    newest_first = numbers.order_by(AssetModelRow.number.desc())
    return visit.show(
        "asset_models.html",
        asset=get_asset(visit.session, name),
        models=visit.paging.page(visit.session, newest_first, partial(rest.get_asset_model, visit.session, name)),
        options=AdaptationRequest.model_fields,
    )


@pages.post("/assets/{name}/adapt", "POST /v1/jobs")
def adapt(visit: Visit, name: str) -> Response:
    job = start_adaptation(visit.site, visit.session, visit.audit, visit.body(AdaptationRequest, asset=name))
    return visit.go(visit.url("job", job_id=job.id))


@pages.post(f"{MODEL}/activate")
def activate(visit: Visit, name: str, number: PathNumber) -> Response:
    rest.activate_asset_model(visit.session, visit.audit, name, number)
    return visit.go(visit.url("asset_models", name=name), f"Model {number} now diagnoses {name}.")


@pages.get(f"{MODEL}/weights")
def weights(visit: Visit, name: str, number: PathNumber) -> Response:
    return rest.download_asset_model(visit.site, visit.session, visit.audit, name, number)


@pages.get(f"{MODEL}/onnx")
async def onnx(visit: Visit, name: str, number: PathNumber) -> Response:
    return await rest.export_asset_model(visit.site, visit.session, visit.audit, name, number)


@pages.post("/batches")
def adapt_many(visit: Visit) -> Response:
    request = visit.body(BatchRequest, all=not visit.form.get("tag"))
    started = batches.start_batch(visit.site, visit.session, visit.audit, request)
    return visit.go(visit.url("batch", batch_id=started.id))


@pages.get("/jobs/batches/{batch_id}", "GET /v1/batches/{batch_id}")
def batch(visit: Visit, batch_id: str) -> Response:
    return visit.show("batch.html", batch=batches.get_batch(visit.session, batch_id))


@pages.post("/batches/{batch_id}/cancel")
def cancel_batch(visit: Visit, batch_id: str) -> Response:
    batches.cancel_batch(visit.session, visit.audit, batch_id)
    return visit.go(visit.url("batch", batch_id=batch_id))
