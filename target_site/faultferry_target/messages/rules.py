"""Notifiers, and queueing messages for them."""

import re
import time
import uuid
from collections.abc import Sequence

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from faultferry.errors import OptionError
from faultferry.service.alarm_schemas import Alarm, EventKind
from faultferry.service.message_schemas import AddedNotifier, Delivery, NewNotifier, Notifier
from faultferry.service.schemas import Page
from faultferry.site.jobs.queue import enqueue_errand
from faultferry.site.store.database import find_one, insert_new, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.messages import content, deliveries, services, webhooks
from faultferry_target.messages.tables import DeliveryRow, NotifierRow
from faultferry_target.tables import AssetRow

QUEUE = "messages"
TEST_SECONDS = services.SECONDS + 5

# The lock keeps a notifier until the transaction ends. Its removal would else undo the alarm, by a foreign key.
_NOTIFIERS = select(NotifierRow.id, NotifierRow.tags).with_for_update(read=True, key_share=True)
_INSERT = insert(DeliveryRow).returning(DeliveryRow.id)


def queue_messages(session: Session, alarm: Alarm, event: EventKind, tags: Sequence[str]) -> None:
    """One for each notifier of an asset with these tags. They commit with the alarm's change."""
    notifiers = session.connection().execute(_NOTIFIERS)
    if chosen := [each.id for each in notifiers if not each.tags or set(each.tags) & set(tags)]:
        asset_id = session.scalars(select(AssetRow.id).filter_by(name=alarm.asset)).one()
        message = content.message_for(alarm, event, tags)
        for notifier_id in chosen:
            _queue(session, notifier_id, asset_id, message)


def add_notifier(work: UnitOfWork, new: NewNotifier) -> AddedNotifier:
    url = new.url.strip()
    if not (url.isprintable() and re.match(r"[A-Za-z0-9]+://", url)):
        raise OptionError("Give one URL that starts with its scheme, such as https:// or mailtos://.")
    if _scheme(url) in services.LOCAL_SCHEMES:
        raise OptionError("That URL would act on the site's own machine. Give a service on the network.")
    is_webhook = _scheme(url) in webhooks.SCHEMES
    (webhooks if is_webhook else services).check_url(url)
    secret = webhooks.new_secret() if is_webhook else None
    work.session.add(row := NotifierRow(name=new.name, url=url, secret=secret, tags=sorted(set(new.tags))))
    insert_new(work.session, f'There is already a notifier "{new.name}". Remove it first, or choose another name.')
    work.audit("added", f"notifier {row.name}", f"{_scheme(url)}, for {', '.join(row.tags) or 'all assets'}")
    return AddedNotifier(**dict(_describe(work.session, row)), secret=secret)


def list_notifiers(session: Session, paging: Paging) -> Page[Notifier]:
    return paging.page(session, select(NotifierRow).order_by(NotifierRow.name), lambda row: _describe(session, row))


def remove_notifier(work: UnitOfWork, name: str) -> Notifier:
    """With its deliveries, so those that wait are never sent."""
    use_reserve(work.session)
    lock_for_writing(work.session)
    row = find_notifier(work.session, name)
    removed = _describe(work.session, row)
    work.session.execute(delete(NotifierRow).filter_by(id=row.id))
    work.audit("removed", f"notifier {name}", f"{removed.waiting} messages were waiting")
    return removed


def test_notifier(work: UnitOfWork, name: str) -> Delivery:
    """By way of a worker, as an alarm goes, but with one attempt. It still waits if no worker took it in time."""
    key = _queue(work.session, find_notifier(work.session, name).id, None, content.TEST)
    work.audit("tested", f"notifier {name}")
    work.session.commit()
    end = time.monotonic() + TEST_SECONDS
    while True:
        time.sleep(0.1)
        with work.site.sessions() as session:
            delivery = deliveries.get_delivery(session, key)
        if delivery.state != "waiting" or time.monotonic() > end:
            return delivery


def find_notifier(session: Session, name: str) -> NotifierRow:
    missing = "There is no notifier of that name. List the notifiers to see their names."  # it may be a misplaced URL
    return find_one(session, select(NotifierRow).filter_by(name=name), missing)


def _queue(session: Session, notifier_id: int, asset_id: int | None, message: content.Message) -> str:
    """A notifier gets an asset's messages in order, so an old "cleared" never arrives after a new "raised"."""
    key = f"msg_{uuid.uuid4().hex}"
    row = {"key": key, "notifier_id": notifier_id, "asset_id": asset_id, "message": message.model_dump(mode="json")}
    place = session.connection().scalars(_INSERT, row).one()
    line = str(notifier_id) if asset_id else f"{notifier_id} test"  # so that a test does not wait behind a backlog
    enqueue_errand(session, QUEUE, key, line, partition=f"{notifier_id} {asset_id or key}", place=place)
    return key


def _describe(session: Session, row: NotifierRow) -> Notifier:
    own = select(func.count()).where(deliveries.OF_ALARMS, DeliveryRow.notifier == row)
    waiting, failed = (session.scalars(own.where(DeliveryRow.state == state)).one() for state in ("waiting", "failed"))
    return Notifier(
        name=row.name, scheme=_scheme(row.url), tags=row.tags, waiting=waiting, failed=failed, created_at=row.created_at
    )


def _scheme(url: str) -> str:
    return url.partition("://")[0].lower()
