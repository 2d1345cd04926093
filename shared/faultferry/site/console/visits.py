"""What a page's function is given: all that the rules take, and the ways to answer."""

from dataclasses import dataclass
from typing import Annotated, TypeVar, get_origin

from fastapi import Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ValidationError
from sqlalchemy import update
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from faultferry.site.console.failures import FieldsError
from faultferry.site.console.rendering import render
from faultferry.site.console.sessions import SignInRow
from faultferry.site.http.dependencies import Caller, Work
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site

Body = TypeVar("Body", bound=BaseModel)

ROWS = 50


@dataclass
class _Visit:
    request: Request
    work: Work
    caller: Caller
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0

    @property
    def site(self) -> Site:
        return self.work.site

    @property
    def session(self) -> Session:
        return self.work.session

    @property
    def paging(self) -> Paging:
        return Paging(offset=self.offset, limit=ROWS)

    @property
    def form(self) -> FormData:
        form: FormData = self.request.state.form
        return form

    def body(self, kind: type[Body], **given: object) -> Body:
        """The form as the request that a rule takes. A field left blank keeps its default."""
        values: dict[str, object] = {}
        for name, field in kind.model_fields.items():
            entries = [entry.strip() if isinstance(entry, str) else entry for entry in self.form.getlist(name)]
            if filled := [entry for entry in entries if entry != ""]:
                values[name] = filled if get_origin(field.annotation) is list else filled[0]
        try:
            return kind.model_validate(values | given)
        except ValidationError as error:
            raise FieldsError.of(error) from None

    def may(self, page: str) -> bool:
        return bool(self.request.app.state.console.pages[page].allows(self.request))

    def url(self, page: str, /, **values: object) -> str:
        return str(self.request.app.state.console.pages[page].url(**values))

    def show(self, template: str, **values: object) -> Response:
        if notice := self.request.state.sign_in.notice:
            self._set_notice([])
        return render(self.request, template, 200, notice=notice, offset=self.offset, rows=ROWS, **values)

    def go(self, url: str, *notice: str) -> Response:
        """The next page shows `notice`, which is stored until then and so must hold no secret."""
        if notice:
            self._set_notice(list(notice))
        return RedirectResponse(url, 303)

    def _set_notice(self, notice: list[str]) -> None:
        use_reserve(self.session)
        self.session.execute(update(SignInRow).filter_by(id=self.request.state.sign_in.id).values(notice=notice))


Visit = Annotated[_Visit, Depends(scope="function")]
