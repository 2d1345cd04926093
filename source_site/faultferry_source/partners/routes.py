"""The REST routes for partners."""

from fastapi import APIRouter, Request

from faultferry.service import schemas, source_schemas
from faultferry.site.http.dependencies import PagingQuery, Transaction, Work
from faultferry_source.partners import rules

router = APIRouter(prefix="/partners", tags=["partners"])


@router.post("", status_code=201)
def invite_partner(request: Request, work: Work, new: source_schemas.NewPartner) -> source_schemas.InvitedPartner:
    return rules.invite_partner(work, new, request.app.state.public_url, request.app.state.pinned_certificate)


@router.get("")
def list_partners(session: Transaction, paging: PagingQuery) -> schemas.Page[source_schemas.Partner]:
    return rules.list_partners(session, paging)


@router.delete("/{name}")
def revoke_partner(work: Work, name: str) -> source_schemas.Partner:
    """Its token stops working at once. What it has pulled stays with it."""
    return rules.revoke_partner(work, name)
