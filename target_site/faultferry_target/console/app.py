"""The operator's console, put together."""

from fastapi import FastAPI

from faultferry.site.console.app import mount_console
from faultferry_target.adaptation import pages as models
from faultferry_target.adaptation import report_pages as reports
from faultferry_target.assets import pages as recordings
from faultferry_target.diagnoses import pages as diagnoses
from faultferry_target.fleet import pages as fleet
from faultferry_target.sources import pages as sources

MENU = {"fleet": "Fleet", "diagnose_form": "Diagnose", "sources": "Sources"}


def with_console(app: FastAPI) -> FastAPI:
    parts = [fleet, diagnoses, recordings, models, reports, sources]
    return mount_console(app, "Operator", "faultferry_target", MENU, [part.pages for part in parts])
