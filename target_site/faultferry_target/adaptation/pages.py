"""An asset's models: adapting, activating, rolling back and downloading."""

from fastapi import Response

from faultferry.service.target_schemas import AdaptationRequest, BatchRequest
from faultferry.site.console.pages import Pages
from faultferry.site.console.uploads import upload_notice, uploaded_files
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.http.downloads import FileDownload, saved_as
from faultferry.site.http.uploads import FilesForm
from faultferry_target.adaptation import batches, commissioning
from faultferry_target.adaptation.rules import start_adaptation
from faultferry_target.assets import models
from faultferry_target.fleet.rules import get_asset

MODEL = "/assets/{name}/models/{number}"

pages = Pages()


@pages.get("/assets/{name}/models", "GET /v1/assets/{name}/models", "GET /v1/assets/{name}")
def asset_models(visit: Visit, name: str) -> Response:
    return visit.show(
        "asset_models.html",
        asset=get_asset(visit.session, name),
        models=models.list_asset_models(visit.session, name, visit.paging, newest_first=True),
        options=AdaptationRequest.model_fields,
    )


@pages.post("/assets/{name}/adapt", "POST /v1/jobs")
def adapt(visit: Visit, name: str) -> Response:
    job = start_adaptation(visit.work, visit.body(AdaptationRequest, asset=name))
    return visit.go(visit.url("job", job_id=job.id))


@pages.get("/assets/{name}/commission", "POST /v1/assets/{name}/commission", "GET /v1/assets/{name}")
def commission_form(visit: Visit, name: str) -> Response:
    return visit.show("commission.html", asset=get_asset(visit.session, name))


@pages.post("/assets/{name}/commission")
def commission(visit: Visit, name: str) -> Response:
    with uploaded_files(visit, FilesForm) as form:
        started = commissioning.commission(visit.work, name, form)
    return visit.go(visit.url("job", job_id=started.job.id), *upload_notice(started))


@pages.post(f"{MODEL}/activate")
def activate(visit: Visit, name: str, number: PathNumber) -> Response:
    models.activate_asset_model(visit.work, name, number)
    return visit.go(visit.url("asset_models", name=name), f"Model {number} now diagnoses {name}.")


@pages.get(f"{MODEL}/weights")
def weights(visit: Visit, name: str, number: PathNumber) -> Response:
    content = models.download_asset_model(visit.work, name, number)
    return FileDownload(content, headers=saved_as(f"{name}-{number}.safetensors"))


@pages.get(f"{MODEL}/onnx")
async def onnx(visit: Visit, name: str, number: PathNumber) -> Response:
    content = await models.export_asset_model(visit.work, name, number)
    return FileDownload(content, headers=saved_as(f"{name}-{number}.onnx"))


@pages.post("/batches")
def adapt_many(visit: Visit) -> Response:
    request = visit.body(BatchRequest, all=not visit.form.get("tag"))
    started = batches.start_batch(visit.work, request)
    return visit.go(visit.url("batch", batch_id=started.id))


@pages.get("/jobs/batches/{batch_id}", "GET /v1/batches/{batch_id}")
def batch(visit: Visit, batch_id: str) -> Response:
    return visit.show("batch.html", batch=batches.get_batch(visit.session, batch_id))


@pages.post("/batches/{batch_id}/cancel")
def cancel_batch(visit: Visit, batch_id: str) -> Response:
    batches.cancel_batch(visit.work, batch_id)
    return visit.go(visit.url("batch", batch_id=batch_id))
