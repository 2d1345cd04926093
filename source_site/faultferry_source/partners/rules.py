"""Partners, each of whom is a token limited to named models."""

from pydantic import HttpUrl
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.service import schemas, source_schemas
from faultferry.service.invitation import Invitation
from faultferry.site.store.database import find_one
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.tokens import issue_token
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.tables import VersionRow
from faultferry_source.versions.signing import signing_key

PARTNERS = select(TokenRow).filter_by(role="partner").order_by(TokenRow.name)


def invite_partner(
    work: UnitOfWork, new: source_schemas.NewPartner, url: HttpUrl, certificate: str | None
) -> source_schemas.InvitedPartner:
    """`url` and `certificate` are those by which the partner is to reach this site."""
    for name in new.models:
        find_one(work.session, select(VersionRow).filter_by(name=name), f'There is no model "{name}". Train it first.')
    issued = issue_token(work.session, new.name, "partner", new.days, new.models)
    invitation = Invitation(
        url=url,
        token=issued.token,
        public_key=signing_key(work.site).public_key().public_bytes_raw().hex(),
        certificate=certificate,
    )
    work.audit("invited", f"partner {new.name}", f"to {', '.join(new.models)}")
    return source_schemas.InvitedPartner(
        name=new.name, models=new.models, expires_at=issued.expires_at, invitation=invitation.encode()
    )


def list_partners(session: Session, paging: Paging) -> schemas.Page[source_schemas.Partner]:
    return paging.page(session, PARTNERS, source_schemas.Partner.model_validate)


def revoke_partner(work: UnitOfWork, name: str) -> source_schemas.Partner:
    use_reserve(work.session)
    row = find_one(
        work.session,
        PARTNERS.filter_by(name=name),
        f'There is no partner "{name}". List the partners to see which are.',
    )
    work.session.delete(row)
    work.audit("revoked", f"partner {name}")
    return source_schemas.Partner.model_validate(row)
