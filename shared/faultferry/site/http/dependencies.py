"""What routes ask for: the site, a transaction, the caller, the audit log, and a page of a list."""

from collections.abc import Callable, Iterator
from typing import Annotated, TypeVar

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import Session

from faultferry.service.schemas import Page
from faultferry.site.store.site import Site
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.unit_of_work import AuditLog

Row = TypeVar("Row")
Item = TypeVar("Item")


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> TokenRow:
    caller: TokenRow = request.state.caller
    return caller


ThisSite = Annotated[Site, Depends(_site)]
Caller = Annotated[TokenRow, Depends(_caller)]
PathNumber = Annotated[int, Path(ge=1, lt=2**31)]


def _transaction(site: ThisSite) -> Iterator[Session]:
    with site.sessions() as session:
        yield session
        session.commit()


# With this scope the commit comes before the response, so whatever is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]


async def _audit_log(session: Transaction, caller: Caller) -> AuditLog:
    return AuditLog(session, caller.name)


Audit = Annotated[AuditLog, Depends(_audit_log, scope="function")]


class _Paging(BaseModel):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=1000)

    def page(self, session: Session, query: Select[Row], describe: Callable[[Row], Item]) -> Page[Item]:
        rows = session.scalars(query.offset(self.offset).limit(self.limit + 1)).all()
        return self.page_from([describe(row) for row in rows])

    def page_from(self, rest: list[Item]) -> Page[Item]:
        """`rest` starts at the offset."""
        return Page(items=rest[: self.limit], next_offset=self.offset + self.limit if len(rest) > self.limit else None)


Paging = Annotated[_Paging, Query()]
