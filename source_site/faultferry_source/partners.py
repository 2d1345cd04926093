"""Partners, each of whom is a token limited to named models."""

from fastapi import APIRouter, Request
from sqlalchemy import select

from faultferry.service import schemas
from faultferry.service.database import insert_new, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Paging, ThisSite, Transaction
from faultferry.service.invitation import Invitation
from faultferry.service.tables import TokenRow
from faultferry.service.tokens import issue_token
from faultferry_source.signing import signing_key
from faultferry_source.tables import VersionRow

router = APIRouter(prefix="/partners", tags=["partners"], dependencies=ADMINISTRATOR_ONLY)


@router.post("", status_code=201)
def invite_partner(
    request: Request, site: ThisSite, session: Transaction, new: schemas.NewPartner
) -> schemas.InvitedPartner:
    for name in new.models:
        one(session, select(VersionRow).filter_by(name=name), f'There is no model "{name}". Train it first.')
    token = issue_token(session, new.name, "partner", new.models)
    insert_new(session, f'There is already a partner "{new.name}". Choose another name.')
    public_key = signing_key(site).public_key().public_bytes_raw().hex()
    invitation = Invitation(url=request.app.state.public_url, token=token, public_key=public_key)
    return schemas.InvitedPartner(name=new.name, models=new.models, invitation=invitation.encode())


@router.get("")
def list_partners(session: Transaction, paging: Paging) -> schemas.Page[schemas.Partner]:
    partners = select(TokenRow).filter_by(role="partner").order_by(TokenRow.name)
    return paging.page(session, partners, lambda row: schemas.Partner(name=row.name, models=row.models))
