"""The routes that only an administrator has, at either site."""

from fastapi import APIRouter, Request
from sqlalchemy import select

from faultferry.errors import SiteError
from faultferry.service import schemas
from faultferry.site.http.dependencies import Audit, Paging, ThisSite, Transaction
from faultferry.site.store.database import one
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import AuditRow, TokenRow
from faultferry.site.store.tokens import FIRST_ADMINISTRATOR, issue_token

router = APIRouter(tags=["administration"])

STAFF = select(TokenRow).where(TokenRow.role != "partner").order_by(TokenRow.name)


@router.post("/tokens", status_code=201)
def create_token(
    request: Request, site: ThisSite, session: Transaction, audit: Audit, new: schemas.NewToken
) -> schemas.IssuedToken:
    if new.role not in ("administrator", *request.app.state.permissions):
        raise SiteError(422, f"A {site.kind} site has nothing for the {new.role} role to do. Choose another.")
    issued = issue_token(session, new.name, new.role, new.days)
    audit.add("created", f"token {new.name}", new.role)
    return issued


@router.get("/tokens")
def list_tokens(session: Transaction, paging: Paging) -> schemas.Page[schemas.Token]:
    return paging.page(session, STAFF, schemas.Token.model_validate)


@router.delete("/tokens/{name}")
def revoke_token(session: Transaction, audit: Audit, name: str) -> schemas.Token:
    use_reserve(session)
    if name == FIRST_ADMINISTRATOR:
        raise SiteError(409, "That would lock you out. To replace this token, delete admin.token and restart the site.")
    row = one(session, STAFF.filter_by(name=name), f'There is no token "{name}". List the tokens to see their names.')
    session.delete(row)
    audit.add("revoked", f"token {name}")
    return schemas.Token.model_validate(row)


@router.get("/audit")
def list_audit_log(session: Transaction, paging: Paging) -> schemas.Page[schemas.AuditEntry]:
    """Who did what, oldest first."""
    return paging.page(session, select(AuditRow).order_by(AuditRow.id), schemas.AuditEntry.model_validate)
