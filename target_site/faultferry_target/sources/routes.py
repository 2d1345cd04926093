"""The REST routes for sources, and for the models pulled from them."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from faultferry.service import schemas, source_schemas, target_schemas
from faultferry.site.http.dependencies import (
    PagingQuery,
    Transaction,
    Work,
)
from faultferry_target.sources import pulled, rules

router = APIRouter(tags=["sources"])


@router.post("/sources", status_code=201)
def add_source(work: Work, new: target_schemas.NewSource) -> target_schemas.Source:
    """A new invitation under a source's name replaces its address, token and certificate."""
    return rules.add_source(work, new)


@router.get("/sources")
def list_sources(session: Transaction, paging: PagingQuery) -> schemas.Page[target_schemas.Source]:
    return rules.list_sources(session, paging)


@router.get("/sources/{name}/models")
async def list_offered_models(work: Work, name: str, paging: PagingQuery) -> schemas.Page[source_schemas.ModelVersion]:
    """Asks the source what this site may pull, and flags what it has withdrawn."""
    return await rules.list_offered_models(work, name, paging)


@router.post("/models/pull", status_code=201)
async def pull_model(work: Work, request: target_schemas.PullRequest) -> target_schemas.PulledModel:
    """Downloads a version, and keeps it only if its digest, signature, name and number are right."""
    return await pulled.pull_model(work, request)


@router.post("/models/import", status_code=201)
def import_model(work: Work, source: Annotated[str, Form()], file: UploadFile) -> target_schemas.PulledModel:
    """Takes a published file that was carried here by hand, with the same checks and no call to its source."""
    return pulled.import_model(work, source, file.file.read())


@router.get("/models")
def list_pulled_models(session: Transaction, paging: PagingQuery) -> schemas.Page[target_schemas.PulledModel]:
    return pulled.list_pulled_models(session, paging)
