"""The REST routes for alarms and for tags."""

from typing import Annotated

from fastapi import APIRouter, Query

from faultferry.service import schemas
from faultferry.service.alarm_schemas import Alarm, AlarmFilter, Comment, Shelving, Tag, TagSettings
from faultferry.site.http.dependencies import PagingQuery, PathNumber, Transaction, Work
from faultferry.site.store.paging import Paging
from faultferry_target.alarms import rules, tags

router = APIRouter(tags=["alarms"])


class AlarmsPage(AlarmFilter, Paging):
    pass


@router.get("/alarms")
def list_alarms(session: Transaction, query: Annotated[AlarmsPage, Query()]) -> schemas.Page[Alarm]:
    """Newest first, and by default the open ones."""
    return rules.list_alarms(session, query, query)


@router.get("/alarms/{alarm_id}")
def get_alarm(session: Transaction, alarm_id: PathNumber) -> Alarm:
    return rules.get_alarm(session, alarm_id)


@router.post("/alarms/{alarm_id}/acknowledge")
def acknowledge_alarm(work: Work, alarm_id: PathNumber, body: Comment | None = None) -> Alarm:
    """Says that someone has seen it. It leaves the list once it has cleared too."""
    return rules.acknowledge(work, alarm_id, body.comment if body else "")


@router.post("/alarms/{alarm_id}/shelve")
def shelve_alarm(work: Work, alarm_id: PathNumber, body: Shelving) -> Alarm:
    """It asks for no attention until then, unless the fault gets much worse or changes its name."""
    return rules.shelve(work, alarm_id, body)


@router.post("/alarms/{alarm_id}/unshelve")
def unshelve_alarm(work: Work, alarm_id: PathNumber, body: Comment | None = None) -> Alarm:
    return rules.unshelve(work, alarm_id, body.comment if body else "")


@router.post("/alarms/{alarm_id}/clear")
def clear_alarm(work: Work, alarm_id: PathNumber, body: Comment | None = None) -> Alarm:
    """If the fault is still there, the next recording that shows it raises a new alarm."""
    return rules.clear(work, alarm_id, body.comment if body else "")


@router.get("/tags")
def list_tags(session: Transaction, paging: PagingQuery) -> schemas.Page[Tag]:
    return tags.list_tags(session, paging)


@router.patch("/tags/{name}")
def change_tag(work: Work, name: schemas.Name, settings: TagSettings) -> Tag:
    """An asset takes the highest sensitivity of its tags, unless it has its own."""
    return tags.change_tag(work, name, settings)
