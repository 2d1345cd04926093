"""The sensitivity that a tag gives to its assets."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import Tag, TagSettings
from faultferry.service.schemas import Page
from faultferry.site.store.database import lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms.conditions import update_alarms
from faultferry_target.alarms.tables import TagSettingsRow
from faultferry_target.tables import TagRow


def list_tags(session: Session, paging: Paging) -> Page[Tag]:
    """Those that an asset has, or that have a sensitivity."""
    counts = dict(session.execute(select(TagRow.tag, func.count()).group_by(TagRow.tag)).all())
    levels = {row.tag: row.sensitivity for row in session.scalars(select(TagSettingsRow)) if row.sensitivity}
    tags = [Tag(tag=tag, assets=counts.get(tag, 0), sensitivity=levels.get(tag)) for tag in sorted(counts | levels)]
    return paging.page_from(tags[paging.offset :])


def change_tag(work: UnitOfWork, tag: str, settings: TagSettings) -> Tag:
    lock_for_writing(work.session)
    work.session.add(row := work.session.scalar(select(TagSettingsRow).filter_by(tag=tag)) or TagSettingsRow(tag=tag))
    row.sensitivity = settings.sensitivity
    assets = work.session.scalars(select(TagRow.asset_id).filter_by(tag=tag).order_by(TagRow.asset_id)).all()
    for asset_id in assets:
        update_alarms(work.session, asset_id)
    work.audit("changed", f"tag {tag}", f"sensitivity {settings.sensitivity or 'default'}")
    return Tag(tag=tag, assets=len(assets), sensitivity=row.sensitivity)
