"""The page of notifiers and their deliveries."""

from functools import partial

from fastapi import Response

from faultferry.service.message_schemas import AddedNotifier, NewNotifier
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.store.paging import all_pages
from faultferry_target.messages import deliveries, rules

pages = Pages()


@pages.get("/notifiers", "GET /v1/notifiers", "GET /v1/deliveries")
def notifiers(visit: Visit, failures: bool = False) -> Response:
    return _show(visit, failures=failures)


@pages.post("/notifiers")
def add_notifier(visit: Visit) -> Response:
    tags = str(visit.form.get("tags", "")).replace(",", " ").split()
    return _show(visit, added=rules.add_notifier(visit.work, visit.body(NewNotifier, tags=tags)))


@pages.post("/notifiers/{name}/test")
def test_notifier(visit: Visit, name: str) -> Response:
    return visit.go(visit.url("notifiers"), rules.test_notifier(visit.work, name).outcome)


@pages.post("/notifiers/{name}/remove", "DELETE /v1/notifiers/{name}")
def remove_notifier(visit: Visit, name: str) -> Response:
    rules.remove_notifier(visit.work, name)
    return visit.go(visit.url("notifiers"), f"Removed {name}.")


def _show(visit: Visit, *, added: AddedNotifier | None = None, failures: bool = False) -> Response:
    chosen = [deliveries.IN_TROUBLE] if failures else []
    return visit.show(
        "notifiers.html",
        notifiers=all_pages(partial(rules.list_notifiers, visit.session)),
        deliveries=deliveries.list_deliveries(visit.session, visit.paging, *chosen),
        fields=NewNotifier.model_fields,
        added=added,
        failures=failures,
    )
