"""The source sites that this one was invited to."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas, source_schemas, target_schemas
from faultferry.service.addresses import check_confidential
from faultferry.service.deadline import Deadline
from faultferry.service.invitation import Invitation
from faultferry.service.source_client import SourceClient
from faultferry.site.limiters import Result, run_limited
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.tables import PulledRow, SourceRow

DEADLINE_SECONDS = 60  # for all of a list's pages, or for one file
MOST_JSON_BYTES = 2**19  # since finding junk invalid takes up to 300 times its size
LONGEST_REFUSAL = 1000


def find_source(session: Session, name: str) -> SourceRow:
    missing = f'There is no source "{name}". Add it from an invitation first.'
    return find_one(session, select(SourceRow).filter_by(name=name), missing)


async def run_limited_for(source: str, work: Callable[[], Result]) -> Result:
    """For a request that calls a source, so that a slow one holds up only the requests that need it."""
    return await run_limited(f'earlier calls to the source "{source}"', work)


@contextmanager
def calling(source: SourceRow) -> Iterator[SourceClient]:
    """A client whose failures are worded as the source's, not this site's."""
    try:
        with (
            closing(Deadline(DEADLINE_SECONDS)) as deadline,
            SourceClient(
                source.url,
                source.token,
                certificate=source.certificate,
                timeout=30,
                deadline=deadline,
                most_json_bytes=MOST_JSON_BYTES,
            ) as client,
        ):
            yield client
    except SiteError as error:
        if error.status == 401:
            message = f'The source "{source.name}" does not accept this site\'s token. Ask for a new invitation.'
            raise SiteError(502, message) from error
        message = f'Source "{source.name}": {str(error)[:LONGEST_REFUSAL]}'
        raise SiteError(error.status if error.status in (404, 503) else 502, message) from error


def ask_for_offer(work: UnitOfWork, source: SourceRow) -> list[source_schemas.ModelVersion]:
    """Also flags the versions that the source has stopped offering, without telling it which ones are here."""
    held = work.session.scalars(
        select(PulledRow).filter_by(source=source)
    ).all()  # first: a later pull is not in the offer
    with calling(source) as client:
        offer = client.models(most_pages=100)  # of 50 versions. A hostile source could go on for ever.
    digests = {version.digest for version in offer}
    for row in held:
        if row.digest not in digests and not row.withdrawn:
            work.audit("flagged", f"{row.name} version {row.version}", f"as withdrawn by {source.name}")
        row.withdrawn = row.digest not in digests
    work.session.commit()  # the flags stand even if the rest of the request fails
    return offer


def add_source(work: UnitOfWork, new: target_schemas.NewSource) -> target_schemas.Source:
    invitation = Invitation.decode(new.invitation)
    check_confidential(url := str(invitation.url).rstrip("/"))
    lock_for_writing(work.session)
    source = work.session.scalar(select(SourceRow).filter_by(name=new.name)) or SourceRow(name=new.name)
    if source.public_key not in (None, invitation.public_key) and not new.new_key:
        raise SiteError(
            409,
            f'The source "{new.name}" has another signing key. If its owner confirms that the key was replaced, '
            "give `new_key`. Otherwise choose another name.",
        )
    source.url, source.token = url, invitation.token
    source.public_key, source.certificate = invitation.public_key, invitation.certificate
    work.session.add(source)
    work.audit("added", f"source {new.name}", f"with key {source.public_key}")
    return target_schemas.Source.model_validate(source)


def list_sources(session: Session, paging: Paging) -> schemas.Page[target_schemas.Source]:
    return paging.page(session, select(SourceRow).order_by(SourceRow.name), target_schemas.Source.model_validate)


async def list_offered_models(work: UnitOfWork, name: str, paging: Paging) -> schemas.Page[source_schemas.ModelVersion]:
    offer = await run_limited_for(name, lambda: ask_for_offer(work, find_source(work.session, name)))
    return paging.page_from(offer[paging.offset :])
