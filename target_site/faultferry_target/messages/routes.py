"""The REST routes for notifiers and their deliveries."""

from typing import Annotated

from fastapi import APIRouter, Query

from faultferry.service.message_schemas import AddedNotifier, Delivery, NewNotifier, Notifier
from faultferry.service.schemas import Name, Page
from faultferry.site.http.dependencies import PagingQuery, Transaction, Work
from faultferry.site.store.paging import Paging
from faultferry_target.messages import deliveries, rules
from faultferry_target.messages.tables import DeliveryRow

router = APIRouter(tags=["messages"])


class DeliveriesPage(Paging):
    notifier: Name | None = None


@router.post("/notifiers", status_code=201)
def add_notifier(work: Work, new: NewNotifier) -> AddedNotifier:
    """A webhook's signing secret is given only here."""
    return rules.add_notifier(work, new)


@router.get("/notifiers")
def list_notifiers(session: Transaction, paging: PagingQuery) -> Page[Notifier]:
    return rules.list_notifiers(session, paging)


@router.delete("/notifiers/{name}")
def remove_notifier(work: Work, name: str) -> Notifier:
    """With its deliveries, so those that wait are never sent."""
    return rules.remove_notifier(work, name)


@router.post("/notifiers/{name}/test")
def test_notifier(work: Work, name: str) -> Delivery:
    """A worker tries one message once, and the answer's `state` says how that went."""
    return rules.test_notifier(work, name)


@router.get("/deliveries")
def list_deliveries(session: Transaction, query: Annotated[DeliveriesPage, Query()]) -> Page[Delivery]:
    """Newest first."""
    chosen = [DeliveryRow.notifier == rules.find_notifier(session, query.notifier)] if query.notifier else []
    return deliveries.list_deliveries(session, query, *chosen)
