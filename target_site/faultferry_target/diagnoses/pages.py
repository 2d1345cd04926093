"""Diagnosing, an asset's diagnoses over time, and each one's timeline."""

from collections import Counter

from fastapi import Response

from faultferry.evaluation.stretches import stretches_of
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
from faultferry_target.trend.pages import QuickPeriod, spectrum_card, trend_card

DIAGNOSE = "POST /v1/assets/{name}/diagnose"
LIST = "GET /v1/assets/{name}/diagnoses"
ONE = "/assets/{name}/diagnoses/{diagnosis_id}"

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


@pages.get("/assets/{name}", "GET /v1/assets/{name}", "GET /v1/assets/{name}/trend", LIST)
def asset(
    visit: Visit, name: str, period: QuickPeriod = "year", since: str = "", until: str = "", channel: str | None = None
) -> Response:
    given = {"since": since.strip() or None, "until": until.strip() or None}
    wanted = history.DiagnosesPage.parse(**given, order="newest", **dict(visit.paging))
    found = history.diagnoses_of(visit.session, name, wanted, timelines=False)
    card = trend_card(visit, name, wanted, period, channel)
    return visit.show("asset.html", asset=get_asset(visit.session, name), diagnoses=found, given=given, **card)


@pages.get("/assets/{name}/diagnoses.csv", LIST)
def diagnoses_csv(visit: Visit, name: str, since: str | None = None, until: str | None = None) -> Response:
    content = history.as_csv(visit.session, name, history.DiagnosesPage.parse(since=since, until=until))
    return Response(content, media_type="text/csv", headers=saved_as(f"{name}-diagnoses.csv"))


@pages.get(ONE, f"GET /v1{ONE}", f"GET /v1{ONE}/spectrum")
def diagnosis(visit: Visit, name: str, diagnosis_id: DiagnosisId, channel: str | None = None) -> Response:
    found = history.get_diagnosis(visit.session, name, diagnosis_id)
    classes = find_asset_model(visit.session, name, None).manifest.classes
    shown = {"stretches": stretches_of(found), "classes": classes} | spectrum_card(visit, name, found, channel)
    return visit.show("diagnosis.html", name=name, diagnosis=found, **shown)


@pages.get(f"{ONE}/timeline.svg", f"GET /v1{ONE}")
def diagnosis_picture(visit: Visit, name: str, diagnosis_id: DiagnosisId, width: Width) -> Response:
    from faultferry.evaluation.signal_figures import signal_with_timeline

    found = history.get_diagnosis(visit.session, name, diagnosis_id)
    manifest = find_asset_model(visit.session, name, found.model).manifest
    signal = history.samples_of(visit.site, visit.session, found) if visit.may("recording_picture") else None
    return picture(signal_with_timeline(signal, found, manifest.classes, manifest.healthy, width))
