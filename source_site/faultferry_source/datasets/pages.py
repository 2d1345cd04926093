"""Datasets: uploading, seeing how the files were understood, and training."""

from fastapi import Response

from faultferry.service.source_schemas import NewDataset, TrainingRequest
from faultferry.site.console.pages import ADMINISTRATORS, Pages
from faultferry.site.console.pictures import picture
from faultferry.site.console.uploads import upload_notice, uploaded_files
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry.site.http.uploads import LabelledFiles
from faultferry.site.store.database import find_one
from faultferry.site.store.recordings import RecordingStore, load_recording
from faultferry_source.datasets import rules
from faultferry_source.versions.training import start_training

pages = Pages()


@pages.get("/datasets")
def datasets(visit: Visit) -> Response:
    return visit.show("datasets.html", datasets=rules.list_datasets(visit.session, visit.paging))


@pages.post("/datasets")
def create_dataset(visit: Visit) -> Response:
    made = rules.create_dataset(visit.work, visit.body(NewDataset))
    return visit.go(visit.url("dataset", name=made.name))


@pages.get("/datasets/{name}")
def dataset(visit: Visit, name: str) -> Response:
    return visit.show(
        "dataset.html",
        dataset=rules.get_dataset(visit.session, name),
        recordings=rules.list_recordings(visit.site, visit.session, name, visit.paging),
        options=TrainingRequest.model_fields,
    )


@pages.post("/datasets/{name}/delete", "DELETE /v1/datasets/{name}")
def delete_dataset(visit: Visit, name: str) -> Response:
    rules.delete_dataset(visit.work, name)
    return visit.go(visit.url("datasets"), f"Deleted {name} and its recordings. The models trained on it stay.")


@pages.post("/datasets/{name}/recordings")
def upload(visit: Visit, name: str) -> Response:
    with uploaded_files(visit, LabelledFiles, labelled=True) as form:
        done = rules.upload_recordings(visit.work, name, form)
    return visit.go(visit.url("dataset", name=name), *upload_notice(done))


@pages.post("/datasets/{name}/recordings/{recording_id}/remove", "DELETE /v1/datasets/{name}/recordings/{recording_id}")
def remove_recording(visit: Visit, name: str, recording_id: PathNumber) -> Response:
    removed = rules.remove_recording(visit.work, name, recording_id)
    return visit.go(visit.url("dataset", name=name), f"Removed {removed.name}.")


@pages.get("/datasets/{name}/class.svg", ADMINISTRATORS)
def class_picture(visit: Visit, name: str, label: str) -> Response:
    from faultferry.evaluation.signal_figures import signal_and_spectrum

    store = RecordingStore(visit.site, visit.session, rules.find_dataset(visit.session, name))
    row = find_one(visit.session, store.query.filter_by(label=label), f'"{name}" has no recording labelled "{label}".')
    return picture(signal_and_spectrum(load_recording(visit.site, row, None)))


@pages.post("/datasets/{name}/train", "POST /v1/jobs")
def train(visit: Visit, name: str) -> Response:
    job = start_training(visit.work, visit.body(TrainingRequest, dataset=name))
    return visit.go(visit.url("job", job_id=job.id))
