"""The source sites that this one was invited to."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas
from faultferry.service.client import SourceClient
from faultferry.service.database import insert_new, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Paging, Transaction
from faultferry.service.invitation import Invitation
from faultferry_target.tables import SourceRow

router = APIRouter(prefix="/sources", tags=["sources"], dependencies=ADMINISTRATOR_ONLY)


def find_source(session: Session, name: str) -> SourceRow:
    missing = f'There is no source "{name}". Add it from an invitation first.'
    return one(session, select(SourceRow).filter_by(name=name), missing)


@contextmanager
def calling(source: SourceRow) -> Iterator[SourceClient]:
    """A client whose failures are worded as the source's, not this site's."""
    try:
        with SourceClient(source.url, source.token, timeout=30) as client:
            yield client
    except SiteError as error:
        if error.status == 401:
            message = f'The source "{source.name}" does not accept this site\'s token. Ask for a new invitation.'
            raise SiteError(502, message) from error
        raise SiteError(
            error.status if error.status in (404, 503) else 502, f'Source "{source.name}": {error}'
        ) from error


@router.post("", status_code=201)
def add_source(session: Transaction, new: schemas.NewSource) -> schemas.Source:
    """A new invitation with the same key, given under the same name, replaces the address and the token."""
    invitation = Invitation.decode(new.invitation)
    identity = {"name": new.name, "public_key": invitation.public_key}
    source = session.scalar(select(SourceRow).filter_by(**identity)) or SourceRow(**identity)
    source.url, source.token = str(invitation.url).rstrip("/"), invitation.token
    session.add(source)
    insert_new(session, f'There is already a source "{new.name}", with another key. Choose another name.')
    return _describe(source)


@router.get("")
def list_sources(session: Transaction, paging: Paging) -> schemas.Page[schemas.Source]:
    return paging.page(session, select(SourceRow).order_by(SourceRow.name), _describe)


@router.get("/{name}/models")
def list_offered_models(session: Transaction, name: str, paging: Paging) -> schemas.Page[schemas.ModelVersion]:
    """Asks the source what this site may pull."""
    with calling(find_source(session, name)) as client:
        return paging.page_from(client.models()[paging.offset :])


def _describe(source: SourceRow) -> schemas.Source:
    return schemas.Source.model_validate(source)
