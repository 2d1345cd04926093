"""Signing in with a token, and out again."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from faultferry.site.console.failures import FieldsError
from faultferry.site.console.pages import ANY_ROLE, Pages, check_same_origin
from faultferry.site.console.rendering import render
from faultferry.site.console.sessions import end_session, start_session
from faultferry.site.console.visits import Visit
from faultferry.site.http.access import CONSOLE
from faultferry.site.http.dependencies import ThisSite, Transaction
from faultferry.site.store.tokens import find_token
from faultferry.site.store.unit_of_work import UnitOfWork

OWN_PAGE = re.compile(rf"{CONSOLE}(/\w[\w.-]*)+", re.ASCII)

open_to_all = APIRouter()
pages = Pages()


@open_to_all.get("/sign-in")
def sign_in_form(request: Request, then: str = "") -> Response:
    return render(request, "sign_in.html", then=then if OWN_PAGE.fullmatch(then) else "")


@open_to_all.post("/sign-in", dependencies=[Depends(check_same_origin)])
def sign_in(
    request: Request,
    site: ThisSite,
    session: Transaction,
    token: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "",
) -> Response:
    if not (caller := find_token(site, token.strip())):
        raise FieldsError({"token": "This token is mistyped, expired, revoked or another site's. Paste it again."})
    response = RedirectResponse(then if OWN_PAGE.fullmatch(then) else f"{CONSOLE}/", 303)
    start_session(request, session, caller, response)
    UnitOfWork(site, session, caller.name).audit("signed in", "to the console")
    return response


@pages.get("/", ANY_ROLE)
def home(visit: Visit) -> Response:
    return visit.go(visit.url(next(filter(visit.may, visit.request.app.state.console.menu))))


@pages.post("/sign-out", ANY_ROLE)
def sign_out(visit: Visit) -> Response:
    end_session(visit.request, visit.session, response := visit.go(f"{CONSOLE}/sign-in"))
    return response
