"""The operator's console, put together."""

from fastapi import FastAPI

from faultferry.console.app import mount_console
from faultferry_target.console import diagnoses, fleet, models, recordings, reports, sources

MENU = {"fleet": "Fleet", "diagnose_form": "Diagnose", "sources": "Sources"}


def with_console(app: FastAPI) -> FastAPI:
    parts = [fleet, diagnoses, recordings, models, reports, sources]
    return mount_console(app, "Operator", __package__, MENU, [part.pages for part in parts])
