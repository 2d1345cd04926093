"""Declaring pages and forms, each with the REST calls that a role must be allowed in order to use it."""

import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from fastapi import APIRouter, Depends, Request

from faultferry.errors import SiteError
from faultferry.site.console.sessions import find_session, form_token
from faultferry.site.http.access import CONSOLE, forbidden, role_may
from faultferry.site.http.app import MAX_FILES

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

ANY_ROLE = "nothing"
ADMINISTRATORS = "what no REST route offers"  # so no role's patterns match it


class NotSignedInError(Exception):
    pass


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    needs: tuple[str, ...]

    def allows(self, request: Request) -> bool:
        permissions, role = request.app.state.permissions, request.state.caller.role
        return all(call == ANY_ROLE or role_may(permissions, role, call) for call in self.needs)

    def url(self, **values: object) -> str:
        """Values that the path has no place for go in the query."""
        path = self.path.format_map({key: quote(str(value), safe="") for key, value in values.items()})
        query = {key: value for key, value in values.items() if f"{{{key}}}" not in self.path and value is not None}
        return f"{CONSOLE}{path}?{urlencode(query)}" if query else f"{CONSOLE}{path}"


class Pages:
    """Templates know a page by its function's name. By default it needs the same method and path under /v1."""

    def __init__(self) -> None:
        self.router = APIRouter()
        self.by_name: dict[str, Page] = {}

    def get(self, path: str, *needs: str) -> Callable[[Endpoint], Endpoint]:
        return self._add(Page("GET", path, needs or (f"GET /v1{path}",)))

    def post(self, path: str, *needs: str) -> Callable[[Endpoint], Endpoint]:
        return self._add(Page("POST", path, needs or (f"POST /v1{path}",)), _read_form)

    def _add(self, page: Page, *then: Callable[..., object]) -> Callable[[Endpoint], Endpoint]:
        def admit(request: Request) -> None:
            if not (sign_in := find_session(request)):
                raise NotSignedInError
            request.state.sign_in, request.state.caller = sign_in, sign_in.token
            if not page.allows(request):
                raise SiteError(403, forbidden(sign_in.token.role))

        def add(endpoint: Endpoint) -> Endpoint:
            self.by_name[endpoint.__name__] = page
            steps = [Depends(step) for step in (admit, *then)]
            self.router.add_api_route(page.path, endpoint, methods=[page.method], dependencies=steps)
            return endpoint

        return add


def check_same_origin(request: Request) -> None:
    """SameSite is not enough: another port of this host counts as the same site."""
    if sent_from := request.headers.get("sec-fetch-site"):
        is_own = sent_from == "same-origin"
    else:
        public = urlsplit(str(request.app.state.public_url))
        own = [f"{url.scheme}://{url.netloc}" for url in (request.url, public)]
        is_own = request.headers.get("origin") in (None, *own)
    if not is_own:
        raise SiteError(403, "This form was sent from another site, so nothing was done. Use this console's own page.")


async def _read_form(request: Request) -> AsyncIterator[None]:
    """Endpoints declare no body, since FastAPI would read it before anyone is admitted."""
    check_same_origin(request)
    async with request.form(max_files=MAX_FILES, max_fields=MAX_FILES + 100, max_part_size=2**14) as form:
        if not secrets.compare_digest(str(form.get("csrf")).encode(), form_token(request).encode()):
            raise SiteError(403, "This form belongs to an earlier sign-in, so nothing was done. Reload the page.")
        request.state.form = form
        yield
