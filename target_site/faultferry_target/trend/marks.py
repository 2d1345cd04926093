"""What happened to an asset, to mark on its trend: alarms, changes of model and replacements."""

import json
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import Alarm
from faultferry.service.target_schemas import Period
from faultferry.service.trend_schemas import Mark
from faultferry.site.store.tables import AuditRow
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow


def marks_of(session: Session, asset: AssetRow, period: Period) -> list[Mark]:
    """In order of time. An alarm that began before the period is among them if it lasted into it."""

    def is_within(mark: Mark) -> bool:
        last = mark.until if mark.kind == "alarm" else mark.at
        return not (period.until and mark.at >= period.until) and not (period.since and last and last < period.since)

    replaced = [Mark(kind="replacement", at=at, description="Part replaced") for at in replacements(session, asset)]
    marks = [*_alarms(session, asset), *_activations(session, asset), *replaced]
    return sorted(filter(is_within, marks), key=lambda mark: mark.at)


def replacements(session: Session, asset: AssetRow) -> list[datetime]:
    """In order. A time that was later undone, or corrected to an earlier one, is left out."""
    times: list[datetime] = []
    for entry in _audited(session, asset, "changed", [f"asset {asset.name}"]):
        if "replaced_at" not in (changes := json.loads(entry.detail)):
            continue
        if changes["replaced_at"]:
            given = min(datetime.fromisoformat(changes["replaced_at"]), entry.created_at)  # as the asset was told
            times = [*(time for time in times if time < given), given]
        else:
            times = times[:-1]
    current = asset.replaced_at
    return [*(time for time in times if time < current), current] if current else times


def _activations(session: Session, asset: AssetRow) -> list[Mark]:
    numbers = session.scalars(select(AssetModelRow.number).filter_by(asset_id=asset.id))
    subjects = {f"model {number} of asset {asset.name}": number for number in numbers}
    marks, active = [], 1
    for entry in _audited(session, asset, "activated", list(subjects)):
        if subjects[entry.subject] != active:
            active = subjects[entry.subject]
            marks.append(
                Mark(kind="model", at=entry.created_at, number=active, description=f"Model {active} activated")
            )
    return marks


def _audited(session: Session, asset: AssetRow, action: str, subjects: list[str]) -> list[AuditRow]:
    """The audit log has the history. Entries older than the asset are of a deleted one that had its name."""
    own = select(AuditRow).where(AuditRow.action == action, AuditRow.subject.in_(subjects))
    return list(session.scalars(own.where(AuditRow.created_at >= asset.created_at).order_by(AuditRow.id)))


def _alarms(session: Session, asset: AssetRow) -> list[Mark]:
    """One ends with the last recording that showed it, which may have been sent, and cleared, much later."""
    rows = session.execute(
        select(AlarmRow, DiagnosisRow.recorded_at)
        .outerjoin(DiagnosisRow, DiagnosisRow.id == AlarmRow.diagnosis)
        .where(AlarmRow.asset_id == asset.id)
    )
    return [
        Mark(
            kind="alarm",
            at=alarm.since,
            until=alarm.cleared_at and max(last_shown or alarm.cleared_at, alarm.since),
            number=alarm.id,
            description=f"Alarm {alarm.id}: {Alarm.model_construct(**vars(alarm)).title}",
        )
        for alarm, last_shown in rows
    ]
