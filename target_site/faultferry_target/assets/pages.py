"""The recordings that an asset adapts on."""

from fastapi import Response

from faultferry.service.target_schemas import AdaptationRequest, Anchor
from faultferry.site.console.pages import Pages
from faultferry.site.console.pictures import Width, picture
from faultferry.site.console.uploads import upload_notice, uploaded_files
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.store.recordings import load_recording
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets import recordings as rules
from faultferry_target.assets.forms import AssetFiles
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.models import find_asset_model
from faultferry_target.assets.rules import find_asset
from faultferry_target.fleet.rules import get_asset

LIST = "GET /v1/assets/{name}/recordings"
ONE = "/assets/{name}/recordings/{recording_id}"

pages = Pages()


@pages.get("/assets/{name}/recordings", LIST, "GET /v1/assets/{name}")
def recordings(visit: Visit, name: str) -> Response:
    return visit.show(
        "recordings.html",
        asset=get_asset(visit.session, name),
        recordings=rules.list_recordings(visit.site, visit.session, name, visit.paging),
        classes=_classes(visit, name),
        options=AdaptationRequest.model_fields,
    )


@pages.post("/assets/{name}/recordings")
def upload(visit: Visit, name: str) -> Response:
    with uploaded_files(visit, AssetFiles) as form:
        done = rules.upload_recordings(visit.work, name, form)
    return visit.go(visit.url("recordings", name=name), *upload_notice(done))


@pages.get(ONE, LIST)
def recording(visit: Visit, name: str, recording_id: PathNumber) -> Response:
    found = _find(visit, name, recording_id)
    return visit.show("recording.html", name=name, recording=found, classes=_classes(visit, name))


# A picture gives the samples away, which no REST route does. So it is only for those who bring them.
@pages.get(f"{ONE}/timeline.svg", LIST, "POST /v1/assets/{name}/recordings")
def recording_picture(visit: Visit, name: str, recording_id: PathNumber, width: Width) -> Response:
    """As the active model sees it now."""
    from faultferry.evaluation.signal_figures import signal_with_timeline

    model = load_model(visit.site, find_asset_model(visit.session, name, None).digest)
    signal = load_recording(visit.site, _find(visit, name, recording_id), find_asset(visit.session, name))
    (found,) = model.predict(signal)
    return picture(signal_with_timeline(signal, found, model.manifest.classes, model.manifest.healthy, width))


@pages.post(ONE, f"PATCH /v1{ONE}")
def label_recording(visit: Visit, name: str, recording_id: PathNumber) -> Response:
    anchor = visit.body(Anchor, label=visit.form.get("label") or None)
    rules.label_recording(visit.work, name, recording_id, anchor)
    return visit.go(visit.url("recording", name=name, recording_id=recording_id), "Saved for the next adaptation.")


@pages.post(f"{ONE}/remove", f"DELETE /v1{ONE}")
def remove_recording(visit: Visit, name: str, recording_id: PathNumber) -> Response:
    removed = rules.remove_recording(visit.work, name, recording_id)
    return visit.go(visit.url("recordings", name=name), f"Removed {removed.name}.")


def _find(visit: Visit, name: str, recording_id: int) -> RecordingRow:
    return rules.find_recording(visit.site, visit.session, find_asset(visit.session, name), recording_id)


def _classes(visit: Visit, name: str) -> tuple[str, ...]:
    return rules.latest_manifest(visit.session, find_asset(visit.session, name)).classes
