"""Datasets: uploading, seeing how the files were understood, and training."""

from fastapi import Response

from faultferry.service.source_schemas import NewDataset, TrainingRequest
from faultferry.site.console.pages import ADMINISTRATORS, Pages
from faultferry.site.console.pictures import picture
from faultferry.site.console.uploads import dropped, stored
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.http.uploads import LabelledFiles
from faultferry.site.store.database import one
from faultferry.site.store.recordings import Shelf, load_recording
from faultferry_source.datasets import rules as rest
from faultferry_source.versions.training import start_training

pages = Pages()


@pages.get("/datasets")
def datasets(visit: Visit) -> Response:
    return visit.show("datasets.html", datasets=rest.list_datasets(visit.session, visit.paging))


@pages.post("/datasets")
def create_dataset(visit: Visit) -> Response:
    made = rest.create_dataset(visit.session, visit.audit, visit.body(NewDataset))
    return visit.go(visit.url("dataset", name=made.name))


@pages.get("/datasets/{name}")
def dataset(visit: Visit, name: str) -> Response:
    return visit.show(
        "dataset.html",
        dataset=rest.get_dataset(visit.session, name),
        recordings=rest.list_recordings(visit.site, visit.session, name, visit.paging),
        options=TrainingRequest.model_fields,
    )


@pages.post("/datasets/{name}/delete", "DELETE /v1/datasets/{name}")
def delete_dataset(visit: Visit, name: str) -> Response:
    rest.delete_dataset(visit.site, visit.session, visit.audit, name)
    return visit.go(visit.url("datasets"), f"Deleted {name} and its recordings. The models trained on it stay.")


@pages.post("/datasets/{name}/recordings")
def upload(visit: Visit, name: str) -> Response:
    with dropped(visit, LabelledFiles, labelled=True) as form:
        done = rest.upload_recordings(visit.site, visit.session, visit.audit, name, form)
    return visit.go(visit.url("dataset", name=name), *stored(done))


@pages.post("/datasets/{name}/recordings/{recording_id}/remove", "DELETE /v1/datasets/{name}/recordings/{recording_id}")
def remove_recording(visit: Visit, name: str, recording_id: PathNumber) -> Response:
    removed = rest.remove_recording(visit.site, visit.session, visit.audit, name, recording_id)
    return visit.go(visit.url("dataset", name=name), f"Removed {removed.name}.")


@pages.get("/datasets/{name}/class.svg", ADMINISTRATORS)
def class_picture(visit: Visit, name: str, label: str) -> Response:
    from faultferry.evaluation.signal_figures import signal_and_spectrum

    shelf = Shelf(visit.site, visit.session, rest.find_dataset(visit.session, name))
    row = one(visit.session, shelf.query.filter_by(label=label), f'"{name}" has no recording labelled "{label}".')
    return picture(signal_and_spectrum(load_recording(visit.site, row, None)))


@pages.post("/datasets/{name}/train", "POST /v1/jobs")
def train(visit: Visit, name: str) -> Response:
    job = start_training(visit.site, visit.session, visit.audit, visit.body(TrainingRequest, dataset=name))
    return visit.go(visit.url("job", job_id=job.id))
