"""Tokens and the audit log."""

from functools import partial
from typing import get_args

from fastapi import Response

from faultferry.service import schemas
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.store import tokens as rules
from faultferry.site.store.audit import list_entries
from faultferry.site.store.paging import all_pages

pages = Pages()


@pages.get("/tokens")
def tokens(visit: Visit) -> Response:
    return _show_tokens(visit, None)


@pages.post("/tokens")
def create_token(visit: Visit) -> Response:
    new = visit.body(schemas.NewToken)
    return _show_tokens(visit, rules.create_token(visit.work, new, visit.request.app.state.permissions))


@pages.post("/tokens/{name}/revoke", "DELETE /v1/tokens/{name}")
def revoke_token(visit: Visit, name: str) -> Response:
    rules.revoke_token(visit.work, name)
    return visit.go(visit.url("tokens"), f"Revoked {name}. Whoever signed in with it is signed out.")


@pages.get("/audit")
def audit(visit: Visit) -> Response:
    return visit.show("audit.html", entries=list_entries(visit.session, visit.paging, newest_first=True))


def _show_tokens(visit: Visit, issued: schemas.IssuedToken | None) -> Response:
    roles = [role for role in get_args(schemas.StaffRole) if role in visit.request.app.state.permissions]
    return visit.show(
        "tokens.html",
        tokens=all_pages(partial(rules.list_tokens, visit.session)),
        roles=[*roles, "administrator"],
        first=rules.FIRST_ADMINISTRATOR,
        issued=issued,
    )
