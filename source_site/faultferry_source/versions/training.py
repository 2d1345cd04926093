"""Starting a training job."""

from fastapi import APIRouter

from faultferry.privacy.units import training_set
from faultferry.service import schemas, source_schemas
from faultferry.site.http.dependencies import Audit, ThisSite, Transaction
from faultferry.site.jobs import queue as jobs
from faultferry.site.store.recordings import Shelf
from faultferry_source.datasets.rules import find_dataset

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.post("", status_code=202)
def start_training(
    site: ThisSite,
    session: Transaction,
    audit: Audit,
    request: source_schemas.TrainingRequest,
    idempotency_key: jobs.IdempotencyKey = None,
) -> schemas.Job:
    """The job's result is the number of a new, private version of the model."""

    def check() -> None:
        training_set(Shelf(site, session, find_dataset(session, request.dataset)).load(), request).check_publishable()

    return jobs.submit(site, audit, request.model or request.dataset, request, idempotency_key, check)
