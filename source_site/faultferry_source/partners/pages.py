"""Partners, and what they pulled."""

from fastapi import Response
from sqlalchemy import select

from faultferry.service.source_schemas import InvitedPartner, NewPartner
from faultferry.site.console.administration import latest_entries
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit, every
from faultferry.site.store.tables import AuditRow
from faultferry_source.partners import rules as rest
from faultferry_source.tables import VersionRow

pages = Pages()


@pages.get("/partners")
def partners(visit: Visit) -> Response:
    return _show(visit, None)


@pages.post("/partners")
def invite(visit: Visit) -> Response:
    new = visit.body(NewPartner)
    return _show(visit, rest.invite_partner(visit.request, visit.site, visit.session, visit.audit, new))


@pages.post("/partners/{name}/revoke", "DELETE /v1/partners/{name}")
def revoke_partner(visit: Visit, name: str) -> Response:
    rest.revoke_partner(visit.session, visit.audit, name)
    return visit.go(visit.url("partners"), f"Revoked {name}. It can pull nothing more, and keeps what it has pulled.")


def _show(visit: Visit, invited: InvitedPartner | None) -> Response:
    return visit.show(
        "partners.html",
        invited=invited,
        partners=every(lambda paging: rest.list_partners(visit.session, paging)),
        models=visit.session.scalars(select(VersionRow.name).distinct().order_by(VersionRow.name)).all(),
        pulls=latest_entries(visit, AuditRow.action == "pulled") if visit.may("audit") else None,
    )
