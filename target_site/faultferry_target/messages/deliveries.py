"""What became of each message."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session, joinedload

from faultferry.service.message_schemas import Delivery
from faultferry.service.schemas import Page
from faultferry.site.store.database import find_one
from faultferry.site.store.paging import Paging
from faultferry.site.store.site import Site
from faultferry_target.messages.tables import DeliveryRow

KEPT = timedelta(days=30)
OF_ALARMS = DeliveryRow.asset_id.is_not(None)  # the rest are tests
IN_TROUBLE = DeliveryRow.error.is_not(None)

_NEWEST_FIRST = select(DeliveryRow).options(joinedload(DeliveryRow.notifier)).order_by(DeliveryRow.id.desc())


def list_deliveries(session: Session, paging: Paging, *conditions: ColumnElement[bool]) -> Page[Delivery]:
    return paging.page(session, _NEWEST_FIRST.where(*conditions), _describe)


def get_delivery(session: Session, key: str) -> Delivery:
    return _describe(find_one(session, _NEWEST_FIRST.filter_by(key=key), "The notifier was removed in the meantime."))


def forget_old_deliveries(site: Site) -> None:
    is_old = (DeliveryRow.attempted_at < datetime.now(UTC) - KEPT) & (DeliveryRow.state != "waiting")
    with site.sessions() as session:
        old = session.scalars(select(DeliveryRow.id).where(is_old).limit(500)).all()
    if old:
        with site.writing() as session:
            session.execute(delete(DeliveryRow).where(DeliveryRow.id.in_(old), is_old))


def _describe(row: DeliveryRow) -> Delivery:
    own = {"id": row.key, "notifier": row.notifier.name, "alarm": row.message["alarm"], "title": row.message["title"]}
    return Delivery(**{name: getattr(row, name) for name in Delivery.model_fields.keys() - own} | own)
