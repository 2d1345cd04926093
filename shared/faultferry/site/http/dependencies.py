"""What routes ask for: the site, a transaction, the caller, a unit of work, and a page of a list."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from sqlalchemy.orm import Session

from faultferry.site.store.paging import Paging
from faultferry.site.store.site import Site
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.unit_of_work import UnitOfWork


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> TokenRow:
    caller: TokenRow = request.state.caller
    return caller


ThisSite = Annotated[Site, Depends(_site)]
Caller = Annotated[TokenRow, Depends(_caller)]
PathNumber = Annotated[int, Path(ge=1, lt=2**31)]
PagingQuery = Annotated[Paging, Query()]
IdempotencyKey = Annotated[str | None, Header(max_length=200, description="Repeats with one key take effect once.")]


def _transaction(site: ThisSite) -> Iterator[Session]:
    with site.sessions() as session:
        yield session
        session.commit()


# With this scope the commit comes before the response, so whatever is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]


async def _work(site: ThisSite, session: Transaction, caller: Caller) -> UnitOfWork:
    return UnitOfWork(site, session, caller.name)


Work = Annotated[UnitOfWork, Depends(_work, scope="function")]
