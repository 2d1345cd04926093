"""Lists, a page at a time."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import Session

from faultferry.service.schemas import Page

Row = TypeVar("Row")
Item = TypeVar("Item")


class Paging(BaseModel):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=1000)

    def page(self, session: Session, query: Select[Row], describe: Callable[[Row], Item]) -> Page[Item]:
        rows = session.scalars(query.offset(self.offset).limit(self.limit + 1)).all()
        return self.page_from([describe(row) for row in rows])

    def page_from(self, rest: list[Item]) -> Page[Item]:
        """`rest` starts at the offset."""
        return Page(items=rest[: self.limit], next_offset=self.offset + self.limit if len(rest) > self.limit else None)


def all_pages(listing: Callable[[Paging], Page[Item]]) -> list[Item]:
    """The whole of a short list."""
    items: list[Item] = []
    while True:
        page = listing(Paging(offset=len(items), limit=1000))
        items += page.items
        if page.next_offset is None:
            return items
