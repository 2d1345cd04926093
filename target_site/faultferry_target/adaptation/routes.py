"""The REST routes that adapt one asset, many or a pool."""

from typing import Annotated

from fastapi import APIRouter, Form

from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import IdempotencyKey, PagingQuery, Transaction, Work
from faultferry.site.http.uploads import FilesForm
from faultferry_target.adaptation import batches, commissioning, rules
from faultferry_target.assets import pools

router = APIRouter(tags=["jobs"])


@router.post("/jobs", status_code=202)
def start_adaptation(
    work: Work, request: target_schemas.AdaptationRequest, idempotency_key: IdempotencyKey = None
) -> schemas.Job:
    """The job's result is the number of the asset's new model.

    That becomes active if it is trusted, and would call no earlier fault or unfamiliar recording healthy.
    """
    return rules.start_adaptation(work, request, idempotency_key)


@router.post("/assets/{name}/commission", status_code=202)
def commission(work: Work, name: str, form: Annotated[FilesForm, Form()]) -> target_schemas.Commissioning:
    """Stores the files as healthy, and queues a job that adapts the asset. Call it again for another speed or load.

    The new model becomes active unless the baseline looks faulty, or it would call an earlier fault healthy.
    """
    return commissioning.commission(work, name, form)


@router.post("/batches", status_code=202)
def start_batch(
    work: Work, request: target_schemas.BatchRequest, idempotency_key: IdempotencyKey = None
) -> target_schemas.Batch:
    """No asset is checked here. One that is missing or has nothing to adapt on fails its own job, and no other."""
    return batches.start_batch(work, request, idempotency_key)


@router.get("/batches")
def list_batches(session: Transaction, paging: PagingQuery) -> schemas.Page[target_schemas.Batch]:
    return batches.list_batches(session, paging)


@router.get("/batches/{batch_id}")
def get_batch(session: Transaction, batch_id: str) -> target_schemas.Batch:
    return batches.get_batch(session, batch_id)


@router.post("/batches/{batch_id}/cancel")
def cancel_batch(work: Work, batch_id: str) -> target_schemas.Batch:
    """Cancels the jobs that have not ended. The models that the others made stay."""
    return batches.cancel_batch(work, batch_id)


@router.get("/pools")
def list_pool_models(session: Transaction, paging: PagingQuery) -> schemas.Page[target_schemas.PoolModel]:
    return pools.list_pool_models(session, paging)
