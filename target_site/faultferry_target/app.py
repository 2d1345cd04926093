"""The target site, put together."""

from importlib import import_module

from fastapi import FastAPI

from faultferry.models.file import MAX_MODEL_BYTES
from faultferry.service.schemas import MAX_BINARY_BYTES, MAX_UPLOAD_BYTES
from faultferry.service.target_schemas import FAULTY_BASELINE, WITHDRAWN
from faultferry.site.console.app import mount_console
from faultferry.site.http.access import Permissions
from faultferry.site.http.app import create_app
from faultferry.site.store.site import Site
from faultferry_target.adaptation import report_pages
from faultferry_target.alarms.metrics import open_alarms
from faultferry_target.messages.metrics import undelivered_messages

FEATURES = ("sources", "fleet", "assets", "diagnoses", "trend", "adaptation", "alarms", "feedback", "messages")
ROUTERS = [import_module(f"faultferry_target.{feature}.routes").router for feature in (*FEATURES, "ingest")]
PAGES = [*(import_module(f"faultferry_target.{feature}.pages").pages for feature in FEATURES), report_pages.pages]
FILE_ROUTES = {
    "/v1/assets/[^/]+/(recordings|source-recordings|commission|faults|diagnose)": MAX_UPLOAD_BYTES,
    "/v1/assets/[^/]+/diagnose/binary": MAX_BINARY_BYTES,
    "/v1/models/import": MAX_MODEL_BYTES + 2**20,
}
MENU = {
    "fleet": "Fleet",
    "alarms": "Alarms",
    "diagnose_form": "Diagnose",
    "sources": "Sources",
    "notifiers": "Notifiers",
}

DIAGNOSE = "POST /v1/assets/*/diagnose(/samples|/binary)?"
READ = [
    "GET /v1/(sources|models|pools|tags|faults|(jobs|batches|assets|alarms)(/*)?)",
    "GET /v1/assets/*/(recordings|source-recordings|trend|(models|diagnoses)(/*)?|diagnoses/*/spectrum)",
]
PERMISSIONS: Permissions = {
    "diagnose-only": [DIAGNOSE],
    "read-only": READ,
    "operator": [
        *READ,
        DIAGNOSE,
        "GET /v1/sources/*/models",
        "POST /v1/(models/(pull|import)|(jobs|batches)(/*/cancel)?|assets)",
        "PATCH /v1/(tags/*|assets/*(/recordings/*)?)",
        "POST /v1/alarms/*/(acknowledge|shelve|unshelve|clear|feedback)",
        "DELETE /v1/faults/*",
        "GET /v1/assets/*/models/*/(weights|onnx)",
        "POST /v1/assets/*/(recordings|source-recordings|commission|faults|models/*/activate|diagnoses/*/feedback)",
        "DELETE /v1/assets/*/(recordings|source-recordings)/*",
    ],
}


def build_app(site: Site) -> FastAPI:
    app = create_app(site, ROUTERS, PERMISSIONS, FILE_ROUTES)
    app.state.collectors = [open_alarms, undelivered_messages]
    app.state.slow_imports = ["faultferry.models.model", "polars", "scipy.fft"]  # for the first diagnosis
    return mount_console(app, "Operator", MENU, PAGES, {"withdrawn": WITHDRAWN, "faulty_baseline": FAULTY_BASELINE})
