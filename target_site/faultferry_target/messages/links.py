"""Where a message's reader finds the console."""

from sqlalchemy import delete, select

from faultferry.site.store.outages import ignoring_outage
from faultferry.site.store.site import Site
from faultferry_target.messages.tables import PublicUrlRow

PUBLIC_URL = select(PublicUrlRow.url)


def remember_public_url(site: Site, url: str) -> None:
    url = url.rstrip("/")
    with ignoring_outage("Messages link to the site's earlier address"), site.writing() as session:
        if session.scalar(PUBLIC_URL) != url:
            session.execute(delete(PublicUrlRow))
            session.add(PublicUrlRow(url=url))


def link_to(public_url: str | None, alarm: int | None) -> str:
    return f"{public_url or ''}/console/{f'alarms/{alarm}' if alarm else 'notifiers'}"
