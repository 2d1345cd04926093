"""Keeping a site's database, storage and secrets together, and apart from any other site's.

The wrong storage would be swept empty, and the wrong secrets folder would replace the keys.
"""

import uuid

from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from faultferry.errors import FaultFerryError
from faultferry.site.store.site import Site
from faultferry.site.store.storage import MARK_FILE, Storage
from faultferry.site.store.tables import IdentityRow


def check_kind(site: Site) -> None:
    with site.engine.connect() as connection:
        is_in_use = inspect(connection).has_table(IdentityRow.__tablename__)
        if is_in_use and (kind := connection.scalar(select(IdentityRow.kind))) not in (site.kind, None):
            raise FaultFerryError(f"That is a {kind} site's database. Give this site its own `database_url`.")


def claim_places(site: Site) -> None:
    """The key is committed before any place is marked with it, so that a crash in between does no harm."""
    with site.writing() as session:
        if not session.scalar(select(IdentityRow)):
            session.add(IdentityRow(kind=site.kind, key=uuid.uuid4().hex))
    with site.writing() as session:
        identity, unmarked = check_places(site, session)
        site.create_folders()
        for place in unmarked:
            place.create()
            place.put(MARK_FILE, f"{_mark(identity)}\n".encode())
        identity.marked = True


def check_places(site: Site, session: Session) -> tuple[IdentityRow, list[Storage]]:
    """Gives the identity and, for a site that is new, the places that are still to be marked with it."""
    identity, unmarked = session.scalars(select(IdentityRow)).one(), []
    for option, place in {"`storage_url`": site.storage, "`secrets`": Storage(str(site.secrets))}.items():
        if MARK_FILE in place:
            if (found := place.get(MARK_FILE).decode(errors="replace").strip()) != _mark(identity):
                raise FaultFerryError(
                    f"{place.url} belongs to another site ({found[:40]}), not to this database's ({_mark(identity)}). "
                    f"Give each site its own {option}, and the `database_url` that goes with it."
                )
        elif identity.marked:
            raise FaultFerryError(
                f"{place.url} is not where this site keeps its files. Give the {option} that it was first started "
                f'with. If that is lost for good, write "{_mark(identity)}" to {MARK_FILE} in the new place.'
            )
        else:
            unmarked.append(place)
    return identity, unmarked


def _mark(identity: IdentityRow) -> str:
    return f"{identity.kind} {identity.key}"
