"""The alarms that time alone changes. Every worker checks them, and the locks make each change happen once."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from faultferry.site.store.site import Site
from faultferry_target.alarms import states
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.tables import AssetRow

# After the site itself was down, gateways need time to send what they hold. Or every asset would seem silent.
GRACE, _STARTED = timedelta(minutes=10), datetime.now(UTC)
_HEARD_AT = func.coalesce(AssetRow.heard_at, AssetRow.created_at)
_EPISODE = (AlarmRow.asset_id == AssetRow.id) & (AlarmRow.kind == "silent") & (AlarmRow.since >= _HEARD_AT)


def raise_for_silence(site: Site) -> None:
    """By when recordings arrived, since one that was just uploaded may have been made long ago."""
    with site.sessions() as session:
        silent = _newly_silent(session)
    for asset_id in silent:
        with site.writing() as session:
            states.lock_asset(session, asset_id)
            for hours, heard_at in _newly_silent(session, AssetRow.id == asset_id).values():
                reason = f"No recording has arrived for over {hours:g} hours. Check its sensor, logger and gateway."
                alarm = AlarmRow(asset_id=asset_id, kind="silent", since=heard_at, reason=reason)
                states.announce(session, alarm, "raised")


def end_shelving(site: Site) -> None:
    is_due = select(AlarmRow).where(AlarmRow.state == "shelved", AlarmRow.shelved_until <= datetime.now(UTC))
    with site.sessions() as session:
        due = session.scalars(is_due).all()
    for each in due:
        with site.writing() as session:
            states.lock_asset(session, each.asset_id)
            if alarm := session.scalar(is_due.filter_by(id=each.id)):
                states.announce(session, alarm, "unshelved")


def _newly_silent(session: Session, *conditions: ColumnElement[bool]) -> dict[int, tuple[float, datetime]]:
    """One silence has one alarm, even if someone has cleared that."""
    unalarmed = select(AssetRow.id, AssetRow.silent_hours, _HEARD_AT).where(~select(1).where(_EPISODE).exists())
    now, rows = datetime.now(UTC), session.execute(unalarmed.where(*conditions))
    return {
        asset: (hours, heard_at)
        for asset, hours, heard_at in rows
        if now - heard_at > (limit := timedelta(hours=hours)) and now - _STARTED > min(limit, GRACE)
    }
