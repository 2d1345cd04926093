"""Partners, each of whom is a token limited to named models."""

from fastapi import APIRouter, Request
from sqlalchemy import select

from faultferry.service import schemas, source_schemas
from faultferry.service.invitation import Invitation
from faultferry.site.http.dependencies import Audit, Paging, ThisSite, Transaction
from faultferry.site.store.database import one
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.tokens import issue_token
from faultferry_source.tables import VersionRow
from faultferry_source.versions.signing import signing_key

router = APIRouter(prefix="/partners", tags=["partners"])

PARTNERS = select(TokenRow).filter_by(role="partner").order_by(TokenRow.name)


@router.post("", status_code=201)
def invite_partner(
    request: Request, site: ThisSite, session: Transaction, audit: Audit, new: source_schemas.NewPartner
) -> source_schemas.InvitedPartner:
    for name in new.models:
        one(session, select(VersionRow).filter_by(name=name), f'There is no model "{name}". Train it first.')
    issued = issue_token(session, new.name, "partner", new.days, new.models)
    invitation = Invitation(
        url=request.app.state.public_url,
        token=issued.token,
        public_key=signing_key(site).public_key().public_bytes_raw().hex(),
        certificate=request.app.state.pinned_certificate,
    )
    audit.add("invited", f"partner {new.name}", f"to {', '.join(new.models)}")
    return source_schemas.InvitedPartner(
        name=new.name, models=new.models, expires_at=issued.expires_at, invitation=invitation.encode()
    )


@router.get("")
def list_partners(session: Transaction, paging: Paging) -> schemas.Page[source_schemas.Partner]:
    return paging.page(session, PARTNERS, source_schemas.Partner.model_validate)


@router.delete("/{name}")
def revoke_partner(session: Transaction, audit: Audit, name: str) -> source_schemas.Partner:
    """Its token stops working at once. What it has pulled stays with it."""
    use_reserve(session)
    row = one(
        session, PARTNERS.filter_by(name=name), f'There is no partner "{name}". List the partners to see which are.'
    )
    session.delete(row)
    audit.add("revoked", f"partner {name}")
    return source_schemas.Partner.model_validate(row)
