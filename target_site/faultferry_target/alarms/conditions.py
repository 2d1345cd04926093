"""When an asset's diagnoses raise an alarm, make it worse, or clear it.

It is raised by several of the latest few files (the on-delay), and clears only when there are fewer in a longer run
(the deadband), so that a machine near the limit has one alarm and not many.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, bindparam, exists, func, select, update
from sqlalchemy.orm import Session

from faultferry.service.alarm_schemas import (
    CLEARING_FILES,
    FILES_NEEDED,
    RAISING_FILES,
    AlarmKind,
    EventKind,
    Sensitivity,
)
from faultferry_target.alarms import states
from faultferry_target.alarms.tables import IS_ACTIVE, AlarmRow, TagSettingsRow
from faultferry_target.tables import EVER, AssetRow, DiagnosisRow, TagRow

MUCH_WORSE = 1.5  # times the severity that people were last told of
AGREEING_FILES = 2  # that a new name or a higher severity needs, and the fewest that keep an alarm up

File = Row[*tuple[Any, ...]]  # the one diagnosis that counts for it

# Built once, since a busy site runs them hundreds of times a second.
_NOTE_ARRIVAL = (
    update(AssetRow)
    .where(AssetRow.id == bindparam("asset"))
    .values(heard_at=bindparam("now"))
    .returning(exists().where(AlarmRow.asset_id == bindparam("asset"), IS_ACTIVE))
)
_ACTIVE = select(AlarmRow).where(AlarmRow.asset_id == bindparam("asset"), IS_ACTIVE)
_START = select(func.coalesce(AssetRow.replaced_at, EVER)).where(AssetRow.id == bindparam("asset")).scalar_subquery()
_LATEST_FILES = (
    select(DiagnosisRow.id, DiagnosisRow.recorded_at, DiagnosisRow.suspect, DiagnosisRow.severity)
    .add_columns(DiagnosisRow.label, DiagnosisRow.true_label, DiagnosisRow.unfamiliar)
    .add_columns(DiagnosisRow.problems, DiagnosisRow.evidence, DiagnosisRow.notes)
    .where(DiagnosisRow.asset_id == bindparam("asset"), DiagnosisRow.suspect.is_not(None))
    .where(DiagnosisRow.recorded_at >= _START)
    # Of files with one time the suspect come first, whichever arrived last.
    .order_by(DiagnosisRow.recorded_at.desc(), DiagnosisRow.suspect.desc(), DiagnosisRow.id.desc())
    .limit(CLEARING_FILES)
)
_SENSITIVITIES = (
    select(AssetRow.sensitivity, TagSettingsRow.sensitivity)
    .outerjoin(AssetRow.tags)
    .outerjoin(TagSettingsRow, TagSettingsRow.tag == TagRow.tag)
    .where(AssetRow.id == bindparam("asset"))
)


def note_arrival(session: Session, asset_id: int, *, is_suspect: bool = False) -> None:
    """Call it for each new file of an asset, once its diagnosis is stored."""
    has_alarm = session.connection().scalar(_NOTE_ARRIVAL, {"asset": asset_id, "now": datetime.now(UTC)})
    if has_alarm or is_suspect:
        active = active_alarms(session, asset_id)
        if "silent" in active:
            states.clear(session, active["silent"], "A recording arrived.")
        _update(session, asset_id, active, may_raise=is_suspect)


def update_alarms(session: Session, asset_id: int, *, may_raise: bool = True) -> None:
    """After a change to which of its diagnoses count, or to its sensitivity."""
    states.lock_asset(session, asset_id)
    session.flush()
    _update(session, asset_id, active_alarms(session, asset_id), may_raise=may_raise)


def active_alarms(session: Session, asset_id: int) -> dict[AlarmKind, AlarmRow]:
    return {alarm.kind: alarm for alarm in session.scalars(_ACTIVE, {"asset": asset_id})}


def sensitivity_of(session: Session, asset_id: int) -> Sensitivity:
    """Its own, or else the highest of its tags'."""
    rows = session.connection().execute(_SENSITIVITIES, {"asset": asset_id}).all()
    levels: list[Sensitivity] = [level for own, of_tag in rows if (level := own or of_tag)]
    return min(levels, key=FILES_NEEDED.__getitem__, default="normal")


def _update(session: Session, asset_id: int, active: dict[AlarmKind, AlarmRow], *, may_raise: bool) -> None:
    files = session.connection().execute(_LATEST_FILES, {"asset": asset_id}).all()
    needed = FILES_NEEDED[sensitivity_of(session, asset_id)]
    kinds: tuple[AlarmKind, ...] = ("fault", "channel")
    for kind in kinds:
        alarm, recent = active.get(kind), files[:RAISING_FILES]
        # A broken channel may hide a fault, so it never clears that alarm.
        holding = [file for file in files if file.suspect and (kind == "fault" or file.problems)]
        if alarm and len(holding) < min(needed, AGREEING_FILES):
            states.clear(session, alarm, "Its latest recordings no longer show it.")
        elif len(showing := _showing(kind, recent, needed)) >= needed and (alarm or may_raise):
            _raise_or_follow(session, alarm or _new_alarm(asset_id, kind, showing), showing, len(recent))
        elif alarm and len(holding) > len(showing):
            alarm.reason = _reason(kind, holding, len(files))


def _showing(kind: AlarmKind, files: Sequence[File], needed: int) -> list[File]:
    """The files that count towards this kind of alarm. Those that are too few for a channel's count as a fault's."""
    suspect = [file for file in files if file.suspect]
    broken = [file for file in suspect if file.problems]
    if kind == "channel":
        return broken
    return suspect if len(broken) < needed else [file for file in suspect if _name(file) or not file.problems]


def _new_alarm(asset_id: int, kind: AlarmKind, showing: Sequence[File]) -> AlarmRow:
    alarm = AlarmRow(asset_id=asset_id, kind=kind, since=showing[-1].recorded_at)
    if kind == "fault":
        alarm.label = next(filter(None, map(_name, showing)), None)
    return alarm


def _raise_or_follow(session: Session, alarm: AlarmRow, showing: Sequence[File], of_files: int) -> None:
    alarm.reason, alarm.diagnosis = _reason(alarm.kind, showing, of_files), showing[0].id
    news = _follow_fault(alarm, showing[:AGREEING_FILES]) if alarm.kind == "fault" else None
    if event := "raised" if alarm.id is None else news:
        states.announce(session, alarm, event)


def _follow_fault(alarm: AlarmRow, latest: Sequence[File]) -> EventKind | None:
    """Bring its name and severity up to date, and say whether people must be told again."""
    alarm.severity = latest[0].severity
    alarm.evidence = [*latest[0].notes, *(each["description"] for each in latest[0].evidence)]
    severities, announced = [file.severity or 1 for file in latest], alarm.announced_labels or [alarm.label]
    news: EventKind | None = None
    if len(latest) == AGREEING_FILES:
        if len(names := set(map(_name, latest))) == 1:
            alarm.label = names.pop()
        if alarm.label not in announced:  # only once for each name, since a growing fault often wavers between two
            news = "renamed"
        elif alarm.announced_severity and min(severities) >= MUCH_WORSE * alarm.announced_severity:
            news = "worsened"
    if news or not alarm.announced_severity:
        alarm.announced_severity = max(alarm.announced_severity or 1, *severities)
    alarm.announced_labels = [*dict.fromkeys([*announced, alarm.label])]
    return news


def _reason(kind: AlarmKind, showing: Sequence[File], of_files: int) -> str:
    share = f"{len(showing)} of the latest {of_files} recordings"
    if kind == "channel":
        return f"{share} could not be read whole. {' '.join(showing[0].problems)}"
    return f"{share} are not healthy, most recently {_name(showing[0]) or 'an unfamiliar state'}."


def _name(file: File) -> str | None:
    return str(file.true_label or file.label) if file.true_label or not file.unfamiliar else None
