"""The training job, as the worker runs it."""

from typing import Any

from sqlalchemy import func, select

from faultferry.api import train_and_audit
from faultferry.progress import Progress
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.reading import each_note_once
from faultferry.service.source_schemas import TrainingRequest
from faultferry.site.jobs.worker import Store
from faultferry.site.store.database import check_not_deleted
from faultferry.site.store.recordings import RecordingStore, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.datasets.rules import find_dataset
from faultferry_source.tables import VersionRow


def train_version(site: Site, body: dict[str, Any], progress: Progress) -> Store:
    request = TrainingRequest.model_validate(body)
    with site.sessions() as session:
        dataset = find_dataset(session, request.dataset)
        rows = session.scalars(RecordingStore(site, session, dataset).query).all()
    recordings = [load_recording(site, row, dataset) for row in rows]
    with collecting_into(notes := each_note_once((row.name, row.notes) for row in rows)):
        model, membership = train_and_audit(recordings, request, progress)

    def store(work: UnitOfWork) -> int:
        session = work.session
        assert model.examination
        check_not_deleted(session, dataset)
        name = request.model or request.dataset
        version = (session.scalar(select(func.max(VersionRow.version)).filter_by(name=name)) or 0) + 1
        model.manifest = model.manifest.model_copy(update={"name": name, "version": version})
        site.store_model(file := model.to_file())
        session.add(
            VersionRow(
                name=name,
                version=version,
                digest=file.digest,
                manifest_json=file.manifest_json,
                examination=model.examination.model_dump_json(),
                membership=membership.model_dump_json(),
                notes=notes,
                recordings=[row.digest for row in rows],
            )
        )
        work.audit("trained", f"{name} version {version}", f"on dataset {dataset.name}, digest {file.digest}")
        return version

    return store
