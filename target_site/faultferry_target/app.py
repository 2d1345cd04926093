"""The target site, put together."""

from fastapi import FastAPI

from faultferry.models.file import MAX_MODEL_BYTES
from faultferry.service.schemas import MAX_UPLOAD_BYTES
from faultferry.service.target_schemas import FAULTY_BASELINE, WITHDRAWN
from faultferry.site.console.app import mount_console
from faultferry.site.http.access import Permissions
from faultferry.site.http.app import create_app
from faultferry.site.store.site import Site
from faultferry_target.adaptation import pages as adaptation_pages
from faultferry_target.adaptation import report_pages
from faultferry_target.adaptation import routes as adaptation_routes
from faultferry_target.assets import pages as asset_pages
from faultferry_target.assets import routes as asset_routes
from faultferry_target.diagnoses import pages as diagnosis_pages
from faultferry_target.diagnoses import routes as diagnosis_routes
from faultferry_target.fleet import pages as fleet_pages
from faultferry_target.fleet import routes as fleet_routes
from faultferry_target.sources import pages as source_pages
from faultferry_target.sources import routes as source_routes

ROUTERS = [
    source_routes.router,
    source_routes.models,
    fleet_routes.router,
    asset_routes.router,
    diagnosis_routes.router,
    adaptation_routes.router,
]
FILE_ROUTES = {
    "/v1/assets/[^/]+/(recordings|source-recordings|diagnose)": MAX_UPLOAD_BYTES,
    "/v1/models/import": MAX_MODEL_BYTES + 2**20,
}
PAGES = [
    fleet_pages.pages,
    diagnosis_pages.pages,
    asset_pages.pages,
    adaptation_pages.pages,
    report_pages.pages,
    source_pages.pages,
]
MENU = {"fleet": "Fleet", "diagnose_form": "Diagnose", "sources": "Sources"}

DIAGNOSE = "POST /v1/assets/*/diagnose(/samples)?"
READ = [
    "GET /v1/(sources|models|pools|(jobs|batches|assets)(/*)?)",
    "GET /v1/assets/*/(recordings|source-recordings|(models|diagnoses)(/*)?)",
]
PERMISSIONS: Permissions = {
    "diagnose-only": [DIAGNOSE],
    "read-only": READ,
    "operator": [
        *READ,
        DIAGNOSE,
        "GET /v1/sources/*/models",
        "POST /v1/(models/(pull|import)|(jobs|batches)(/*/cancel)?|assets)",
        "PATCH /v1/assets/*(/recordings/*)?",
        "GET /v1/assets/*/models/*/(weights|onnx)",
        "POST /v1/assets/*/(recordings|source-recordings|models/*/activate)",
        "DELETE /v1/assets/*/(recordings|source-recordings)/*",
    ],
}


def build_app(site: Site) -> FastAPI:
    app = create_app(site, ROUTERS, PERMISSIONS, FILE_ROUTES)
    app.state.slow_imports = ["faultferry.models.model", "polars"]  # what the first diagnosis would wait for
    return mount_console(app, "Operator", MENU, PAGES, {"withdrawn": WITHDRAWN, "faulty_baseline": FAULTY_BASELINE})
