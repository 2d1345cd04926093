"""Tokens and the audit log."""

from typing import get_args

from fastapi import Response
from sqlalchemy import ColumnElement, select

from faultferry.service import schemas
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit, every
from faultferry.site.http import routes as rest
from faultferry.site.store.tables import AuditRow
from faultferry.site.store.tokens import FIRST_ADMINISTRATOR

pages = Pages()


@pages.get("/tokens")
def tokens(visit: Visit) -> Response:
    return _show_tokens(visit, None)


@pages.post("/tokens")
def create_token(visit: Visit) -> Response:
    new = visit.body(schemas.NewToken)
    return _show_tokens(visit, rest.create_token(visit.request, visit.site, visit.session, visit.audit, new))


@pages.post("/tokens/{name}/revoke", "DELETE /v1/tokens/{name}")
def revoke_token(visit: Visit, name: str) -> Response:
    rest.revoke_token(visit.session, visit.audit, name)
    return visit.go(visit.url("tokens"), f"Revoked {name}. Whoever signed in with it is signed out.")


@pages.get("/audit")
def audit(visit: Visit) -> Response:
    return visit.show("audit.html", entries=latest_entries(visit))


def latest_entries(visit: Visit, *conditions: ColumnElement[bool]) -> schemas.Page[schemas.AuditEntry]:
    query = select(AuditRow).where(*conditions).order_by(AuditRow.id.desc())
    return visit.paging.page(visit.session, query, schemas.AuditEntry.model_validate)


def _show_tokens(visit: Visit, issued: schemas.IssuedToken | None) -> Response:
    roles = [role for role in get_args(schemas.StaffRole) if role in visit.request.app.state.permissions]
    return visit.show(
        "tokens.html",
        tokens=every(lambda paging: rest.list_tokens(visit.session, paging)),
        roles=[*roles, "administrator"],
        first=FIRST_ADMINISTRATOR,
        issued=issued,
    )
