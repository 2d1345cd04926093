"""Sources, and pulling their models."""

from functools import partial

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from faultferry.service.schemas import Page
from faultferry.service.source_schemas import ModelVersion
from faultferry.service.target_schemas import NewSource, PulledModel, PullRequest
from faultferry.site.console.failures import FieldsError
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.store.paging import all_pages
from faultferry_target.sources import pulled, rules

pages = Pages()


@pages.get("/sources", "GET /v1/sources", "GET /v1/models")
def sources(visit: Visit) -> Response:
    return visit.show(
        "sources.html",
        models=pulled.list_pulled_models(visit.session, visit.paging),
        sources=all_pages(partial(rules.list_sources, visit.session)),
    )


@pages.post("/sources")
def add_source(visit: Visit) -> Response:
    source = rules.add_source(visit.work, visit.body(NewSource))
    return visit.go(visit.url("offer", name=source.name), f"Added {source.name}.")


@pages.get("/sources/{name}/models", "GET /v1/sources/{name}/models", "GET /v1/models")
async def offer(visit: Visit, name: str) -> Response:
    offered = await rules.list_offered_models(visit.work, name, visit.paging)
    return await run_in_threadpool(_show_offer, visit, name, offered)


def _show_offer(visit: Visit, name: str, offered: Page[ModelVersion]) -> Response:
    held = {model.digest for model in all_pages(partial(pulled.list_pulled_models, visit.session))}
    return visit.show("offer.html", source=name, offered=offered, held=held)


@pages.post("/models/pull")
async def pull(visit: Visit) -> Response:
    model = await pulled.pull_model(visit.work, visit.body(PullRequest))
    return await run_in_threadpool(_arrived, visit, model)


@pages.post("/models/import")
def import_model(visit: Visit) -> Response:
    file = visit.form.get("file", "")
    if isinstance(file, str) or not file.filename:
        raise FieldsError({"file": "Choose the published .safetensors file."})
    source = str(visit.form.get("source"))
    return _arrived(visit, pulled.import_model(visit.work, source, file.file.read()))


def _arrived(visit: Visit, model: PulledModel) -> Response:
    said = f"{model.name} version {model.version} is here. Its digest and signature hold."
    return visit.go(visit.url("fleet"), said)
