"""The fleet, and adding, changing and deleting its assets."""

from typing import Literal, get_args

from fastapi import Response
from sqlalchemy import select

from faultferry.recordings.rotation_text import bearing_orders
from faultferry.service.schemas import Name
from faultferry.service.target_schemas import AssetChanges, FleetFilter, NewAsset
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry_target.assets import rules
from faultferry_target.fleet.rules import get_asset, page_of, statuses
from faultferry_target.tables import PulledRow, SourceRow, TagRow

Flag = Literal["attention", "silent", "behind"]
CLEARABLE = ("replaced_at", "sensitivity", "speed", "orders")

pages = Pages()


@pages.get("/assets")
def fleet(visit: Visit, only: Flag | None = None, tag: Name | None = None, find: str = "") -> Response:
    ranked = statuses(visit.session, FleetFilter(tag=tag, order="attention"))
    chosen = [
        each for each in ranked if find.strip().lower() in each.name.lower() and (not only or getattr(each, only))
    ]
    models = select(SourceRow.name, PulledRow.name).join(PulledRow.source).distinct().order_by(PulledRow.name)
    return visit.show(
        "fleet.html",
        assets=page_of(visit.session, chosen, visit.paging),
        counts={None: len(ranked)} | {flag: sum(getattr(each, flag) for each in ranked) for flag in get_args(Flag)},
        find=find,
        only=only,
        tag=tag,
        tags=visit.session.scalars(select(TagRow.tag).distinct().order_by(TagRow.tag)).all(),
        models={f"{source}/{name}": f"{name}, from {source}" for source, name in visit.session.execute(models)},
        options=NewAsset.model_fields,
    )


@pages.post("/assets")
def create_asset(visit: Visit) -> Response:
    source, _, model = str(visit.form.get("model", "")).partition("/")
    new = visit.body(NewAsset, source=source, model=model, tags=_tags(visit))
    rules.create_asset(visit.work, new)
    return visit.go(visit.url("commission_form", name=new.name), f"Added {new.name}.")


@pages.get("/assets/{name}/settings", "GET /v1/assets/{name}", "PATCH /v1/assets/{name}")
def settings(visit: Visit, name: str) -> Response:
    return visit.show("settings.html", asset=get_asset(visit.session, name), options=AssetChanges.model_fields)


@pages.post("/assets/{name}/settings", "PATCH /v1/assets/{name}")
def change_asset(visit: Visit, name: str) -> Response:
    clearable = {field: str(visit.form.get(field, "")).strip() or None for field in CLEARABLE}
    changes = visit.body(AssetChanges, tags=_tags(visit), **clearable)
    if changes.bearing and changes.orders == rules.find_asset(visit.session, name).orders:
        # The form came filled with these, and they would win over the bearing that was typed.
        changes = changes.model_copy(update={"orders": changes.orders | bearing_orders(changes.bearing)})
    replaced_at = get_asset(visit.session, name).replaced_at
    rules.change_asset(visit.work, name, changes)
    if changes.replaced_at not in (None, replaced_at):
        return visit.go(visit.url("commission_form", name=name), "Saved. Now give the new part a baseline.")
    return visit.go(visit.url("settings", name=name), "Saved.")


@pages.post("/assets/{name}/delete", "DELETE /v1/assets/{name}")
def delete_asset(visit: Visit, name: str) -> Response:
    rules.delete_asset(visit.work, name)
    return visit.go(visit.url("fleet"), f"Deleted {name} with its recordings, diagnoses and adapted models.")


def _tags(visit: Visit) -> list[str]:
    return str(visit.form.get("tags", "")).replace(",", " ").split()
