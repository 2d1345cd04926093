"""An adaptation's report, as a page and as a file, and answering it with labels."""

from typing import get_args

from fastapi import Response
from sqlalchemy import select

from faultferry.errors import SiteError
from faultferry.service.target_schemas import Anchor, AssetModel, Suggestion
from faultferry.site.console.app import STATIC
from faultferry.site.console.failures import FieldsError
from faultferry.site.console.pages import Pages
from faultferry.site.console.pictures import picture
from faultferry.site.console.rendering import render
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.http.downloads import saved_as
from faultferry.site.store.tables import RecordingRow
from faultferry_target.adaptation.feature_maps import Moment, feature_map, mapped_recordings
from faultferry_target.adaptation.pages import MODEL
from faultferry_target.adaptation.rules import adapt_again
from faultferry_target.assets.models import find_asset_model, get_asset_model
from faultferry_target.assets.recordings import label_recording

READ = f"GET /v1{MODEL}"
LABEL = "PATCH /v1/assets/{name}/recordings/{recording_id}"

pages = Pages()


@pages.get(MODEL)
def report(visit: Visit, name: str, number: PathNumber) -> Response:
    row, model = find_asset_model(visit.session, name, number), get_asset_model(visit.session, name, number)
    moments = get_args(Moment) if mapped_recordings(visit.site, visit.session, row) else ()
    return visit.show(
        "report.html",
        model=model,
        manifest=row.manifest,
        active_number=row.asset.active_model,
        suggested=_still_stored(visit, model),
        maps={moment: visit.url("features", name=name, number=number, moment=moment) for moment in moments},
    )


@pages.get(f"{MODEL}/features.svg", READ)
def features(visit: Visit, name: str, number: PathNumber, moment: Moment) -> Response:
    row = find_asset_model(visit.session, name, number)
    if not (svg := feature_map(visit.site, row, mapped_recordings(visit.site, visit.session, row), moment)):
        raise SiteError(404, "Too few of the recordings that this model was adapted on are stored to draw them.")
    return picture(svg)


@pages.get(f"{MODEL}/report.html", READ)
def report_file(visit: Visit, name: str, number: PathNumber) -> Response:
    from faultferry.evaluation.figures import as_data_url

    row = find_asset_model(visit.session, name, number)
    recordings = mapped_recordings(visit.site, visit.session, row)
    maps = {moment: feature_map(visit.site, row, recordings, moment) for moment in get_args(Moment)}
    response = render(
        visit.request,
        "report_file.html",
        model=get_asset_model(visit.session, name, number),
        manifest=row.manifest,
        made_at=row.created_at,
        maps={moment: as_data_url(svg) for moment, svg in maps.items() if svg},
        stylesheet=(STATIC / "console.css").read_text(),
    )
    response.headers.update(saved_as(f"{name}-{number}-report.html"))
    return response


@pages.post(f"{MODEL}/labels", LABEL, "POST /v1/jobs", "POST /v1/batches")
def label_and_adapt(visit: Visit, name: str, number: PathNumber) -> Response:
    model = get_asset_model(visit.session, name, number)
    labels = [(each, visit.form.get(f"label-{each.recording_id}") or None) for each, _ in _still_stored(visit, model)]
    if not any(label for _, label in labels):
        raise FieldsError({"": "Give the class of at least one recording. Leave those that you are unsure of."})
    for each, label in labels:
        label_recording(visit.work, each.asset, each.recording_id, Anchor.parse(label=label))
    visit.session.commit()  # or the write lock would be held while every recording is checked
    started = adapt_again(visit.work, find_asset_model(visit.session, name, number))
    return visit.go(visit.url("batch", batch_id=started.id) if model.pool else visit.url("job", job_id=started.id))


def _still_stored(visit: Visit, model: AssetModel) -> list[tuple[Suggestion, RecordingRow]]:
    ids = [each.recording_id for each in model.to_label]
    rows = {row.id: row for row in visit.session.scalars(select(RecordingRow).where(RecordingRow.id.in_(ids)))}
    return [(each, rows[each.recording_id]) for each in model.to_label if each.recording_id in rows]
