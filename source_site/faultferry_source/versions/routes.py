"""The REST routes for training and for model versions. Only here may partners call."""

from fastapi import APIRouter, Response

from faultferry.service import schemas, source_schemas
from faultferry.site.http.dependencies import (
    Caller,
    IdempotencyKey,
    PagingQuery,
    PathNumber,
    ThisSite,
    Transaction,
    Work,
)
from faultferry_source.versions import rules, training

VERSION = "/{name}/versions/{version}"

router = APIRouter(prefix="/models", tags=["models"])
jobs = APIRouter(prefix="/jobs", tags=["jobs"])


@jobs.post("", status_code=202)
def start_training(
    work: Work, request: source_schemas.TrainingRequest, idempotency_key: IdempotencyKey = None
) -> schemas.Job:
    """The job's result is the number of a new, private version of the model."""
    return training.start_training(work, request, idempotency_key)


@router.get("")
def list_versions(
    session: Transaction, caller: Caller, paging: PagingQuery
) -> schemas.Page[source_schemas.ModelVersion]:
    return rules.list_versions(session, caller, paging)


@router.get("/{name}")
def get_latest_version(session: Transaction, caller: Caller, name: str) -> source_schemas.ModelVersion:
    return rules.get_latest_version(session, caller, name)


@router.get(VERSION)
def get_version(session: Transaction, caller: Caller, name: str, version: PathNumber) -> source_schemas.ModelVersion:
    return rules.get_version(session, caller, name, version)


@router.get(f"{VERSION}/disclosure")
def get_disclosure(
    site: ThisSite, session: Transaction, caller: Caller, name: str, version: PathNumber
) -> source_schemas.Disclosure:
    """Read this before publishing."""
    return rules.get_disclosure(site, session, caller, name, version)


@router.post(f"{VERSION}/publish")
def publish_version(
    work: Work, caller: Caller, name: str, version: PathNumber, approval: source_schemas.Approval | None = None
) -> source_schemas.ModelVersion:
    """Signs the version, and lets the partners invited to this model pull it. A pulled file cannot be recalled."""
    return rules.publish_version(work, caller, name, version, approval)


@router.post(f"{VERSION}/withdraw")
def withdraw_version(work: Work, caller: Caller, name: str, version: PathNumber) -> source_schemas.ModelVersion:
    """Stops further pulls. A partner's site flags its copies when it next asks this one."""
    return rules.withdraw_version(work, caller, name, version)


@router.get(f"{VERSION}/weights", response_class=Response)
def get_weights(work: Work, caller: Caller, name: str, version: PathNumber) -> Response:
    """The safetensors file."""
    return Response(rules.pull_weights(work, caller, name, version), media_type="application/octet-stream")
