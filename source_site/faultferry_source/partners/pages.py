"""Partners, and what they pulled."""

from functools import partial

from fastapi import Response
from sqlalchemy import select

from faultferry.service.source_schemas import InvitedPartner, NewPartner
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.store.audit import list_entries
from faultferry.site.store.paging import all_pages
from faultferry.site.store.tables import AuditRow
from faultferry_source.partners import rules
from faultferry_source.tables import VersionRow

pages = Pages()


@pages.get("/partners")
def partners(visit: Visit) -> Response:
    return _show(visit, None)


@pages.post("/partners")
def invite(visit: Visit) -> Response:
    new, state = visit.body(NewPartner), visit.request.app.state
    return _show(visit, rules.invite_partner(visit.work, new, state.public_url, state.pinned_certificate))


@pages.post("/partners/{name}/revoke", "DELETE /v1/partners/{name}")
def revoke_partner(visit: Visit, name: str) -> Response:
    rules.revoke_partner(visit.work, name)
    return visit.go(visit.url("partners"), f"Revoked {name}. It can pull nothing more, and keeps what it has pulled.")


def _show(visit: Visit, invited: InvitedPartner | None) -> Response:
    pulls = list_entries(visit.session, visit.paging, AuditRow.action == "pulled", newest_first=True)
    return visit.show(
        "partners.html",
        invited=invited,
        partners=all_pages(partial(rules.list_partners, visit.session)),
        models=visit.session.scalars(select(VersionRow.name).distinct().order_by(VersionRow.name)).all(),
        pulls=pulls if visit.may("audit") else None,
    )
