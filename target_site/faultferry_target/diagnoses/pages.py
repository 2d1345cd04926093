"""Diagnosing, an asset's diagnoses over time, and each one's timeline."""

from collections import Counter

from fastapi import Response

from faultferry.errors import SiteError
from faultferry.evaluation.stretches import stretches_of
from faultferry.service.schemas import Page
from faultferry.service.target_schemas import StoredDiagnosis
from faultferry.site.console.failures import FieldsError
from faultferry.site.console.pages import Pages
from faultferry.site.console.pictures import Width, picture
from faultferry.site.console.rendering import counted
from faultferry.site.console.uploads import uploaded_files
from faultferry.site.console.visits import Visit
from faultferry.site.http.downloads import saved_as
from faultferry_target.assets.models import find_asset_model
from faultferry_target.diagnoses import history
from faultferry_target.diagnoses.forms import DiagnosisId, FilesToDiagnose
from faultferry_target.diagnoses.rules import diagnose_files
from faultferry_target.fleet.rules import get_asset

DIAGNOSE = "POST /v1/assets/{name}/diagnose"
LIST = "GET /v1/assets/{name}/diagnoses"
ONE = "/assets/{name}/diagnoses/{diagnosis_id}"
CHARTED = 500

pages = Pages()


@pages.get("/diagnose", DIAGNOSE)
def diagnose_form(visit: Visit) -> Response:
    return visit.show("diagnose.html", asset="", found=None)


@pages.post("/diagnose", DIAGNOSE)
def diagnose(visit: Visit) -> Response:
    if not (name := str(visit.form.get("asset", "")).strip()):
        raise FieldsError({"asset": "Give the name of the asset that the recordings are from."})
    with uploaded_files(visit, FilesToDiagnose) as form:
        found = diagnose_files(visit.site, visit.session, name, form, form.model)
    if not visit.may("asset"):
        return visit.show("diagnose.html", asset=name, found=found)
    states = Counter(each.state for each in found.diagnoses).most_common()
    said = (
        f"Diagnosed {counted(len(found.diagnoses), 'recording')}: {', '.join(f'{n} {state}' for state, n in states)}."
    )
    return visit.go(visit.url("asset", name=name), said, *found.notes)


@pages.get("/assets/{name}", "GET /v1/assets/{name}", LIST)
def asset(visit: Visit, name: str) -> Response:
    found = _newest(visit, name, visit.paging.limit)
    return visit.show("asset.html", asset=get_asset(visit.session, name), diagnoses=found, charted=CHARTED)


@pages.get("/assets/{name}/diagnoses.csv", LIST)
def diagnoses_csv(visit: Visit, name: str) -> Response:
    content = history.as_csv(visit.session, name, history.DiagnosesPage())
    return Response(content, media_type="text/csv", headers=saved_as(f"{name}-diagnoses.csv"))


@pages.get("/assets/{name}/diagnoses.svg", LIST)
def history_picture(visit: Visit, name: str, width: Width) -> Response:
    from faultferry.evaluation.signal_figures import diagnoses_over_time

    if not (found := _newest(visit, name, CHARTED).items):
        raise SiteError(404, f'The asset "{name}" has no diagnoses to draw. Diagnose some recordings first.')
    classes = dict.fromkeys(
        [*find_asset_model(visit.session, name, None).manifest.classes, *(each.label for each in found)]
    )
    return picture(diagnoses_over_time([(each.recorded_at, each) for each in found], list(classes), width))


@pages.get(ONE)
def diagnosis(visit: Visit, name: str, diagnosis_id: DiagnosisId) -> Response:
    found = history.get_diagnosis(visit.session, name, diagnosis_id)
    classes = find_asset_model(visit.session, name, None).manifest.classes
    return visit.show("diagnosis.html", name=name, diagnosis=found, stretches=stretches_of(found), classes=classes)


@pages.get(f"{ONE}/timeline.svg", f"GET /v1{ONE}")
def diagnosis_picture(visit: Visit, name: str, diagnosis_id: DiagnosisId, width: Width) -> Response:
    from faultferry.evaluation.signal_figures import signal_with_timeline

    found = history.get_diagnosis(visit.session, name, diagnosis_id)
    manifest = find_asset_model(visit.session, name, found.model).manifest
    signal = history.samples_of(visit.site, visit.session, found) if visit.may("recording_picture") else None
    return picture(signal_with_timeline(signal, found, manifest.classes, manifest.healthy, width))


def _newest(visit: Visit, name: str, most: int) -> Page[StoredDiagnosis]:
    paging = history.DiagnosesPage(order="newest", offset=visit.offset, limit=most)
    return history.diagnoses_of(visit.session, name, paging, timelines=False)
