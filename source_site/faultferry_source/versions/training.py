"""Starting a training job."""

from faultferry.privacy.units import training_set
from faultferry.service import schemas, source_schemas
from faultferry.site.jobs import queue
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.datasets.rules import find_dataset


def start_training(
    work: UnitOfWork,
    request: source_schemas.TrainingRequest,
    idempotency_key: str | None = None,
) -> schemas.Job:
    def check() -> None:
        training_set(
            RecordingStore(work.site, work.session, find_dataset(work.session, request.dataset)).load(), request
        ).check_publishable()

    return queue.submit(work, request.model or request.dataset, request, idempotency_key, check)
