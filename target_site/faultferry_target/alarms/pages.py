"""The alarms, what operators do with them, and the tags' sensitivities."""

from typing import Annotated

from fastapi import Depends, Response

from faultferry.service.alarm_schemas import SENSITIVITY, AlarmFilter, Comment, Shelving, TagSettings
from faultferry.service.schemas import Name
from faultferry.site.console.pages import Pages
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry_target.alarms import rules, tags
from faultferry_target.assets.models import find_asset_model
from faultferry_target.feedback.rules import known_labels

ONE = "/alarms/{alarm_id}"

pages = Pages()


@pages.get("/alarms")
def alarms(visit: Visit, wanted: Annotated[AlarmFilter, Depends()]) -> Response:
    return visit.show("alarms.html", alarms=rules.list_alarms(visit.session, wanted, visit.paging), wanted=wanted)


@pages.get(ONE)
def alarm(visit: Visit, alarm_id: PathNumber) -> Response:
    found = rules.get_alarm(visit.session, alarm_id)
    labels = known_labels(visit.session, active := find_asset_model(visit.session, found.asset, None))
    return visit.show("alarm.html", alarm=found, labels=[each for each in labels if each != active.manifest.healthy])


@pages.post(f"{ONE}/acknowledge")
def acknowledge(visit: Visit, alarm_id: PathNumber) -> Response:
    done = rules.acknowledge(visit.work, alarm_id, visit.body(Comment).comment)
    return visit.go(visit.url("alarms"), f"Acknowledged the alarm of {done.asset}.")


@pages.post(f"{ONE}/shelve")
def shelve(visit: Visit, alarm_id: PathNumber) -> Response:
    rules.shelve(visit.work, alarm_id, visit.body(Shelving))
    return visit.go(visit.url("alarm", alarm_id=alarm_id), "Shelved. It comes back sooner if it gets much worse.")


@pages.post(f"{ONE}/unshelve")
def unshelve(visit: Visit, alarm_id: PathNumber) -> Response:
    rules.unshelve(visit.work, alarm_id, visit.body(Comment).comment)
    return visit.go(visit.url("alarm", alarm_id=alarm_id), "It is no longer shelved.")


@pages.post(f"{ONE}/clear")
def clear(visit: Visit, alarm_id: PathNumber) -> Response:
    done = rules.clear(visit.work, alarm_id, visit.body(Comment).comment)
    return visit.go(visit.url("alarms"), f"Cleared the alarm of {done.asset}.")


@pages.get("/tags")
def tag_list(visit: Visit) -> Response:
    return visit.show("tags.html", tags=tags.list_tags(visit.session, visit.paging), explanation=SENSITIVITY)


@pages.post("/tags/{name}", "PATCH /v1/tags/{name}")
def change_tag(visit: Visit, name: Name) -> Response:
    tags.change_tag(visit.work, name, visit.body(TagSettings))
    return visit.go(visit.url("tag_list"), f"Saved the sensitivity of {name}.")
