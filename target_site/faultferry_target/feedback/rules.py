"""An operator's verdict on a diagnosis, or on all the diagnoses of an alarm."""

from sqlalchemy import ColumnElement, case, func, select, update
from sqlalchemy.orm import Session

from faultferry.errors import OptionError, SiteError
from faultferry.recordings.names import key
from faultferry.service.alarm_schemas import Feedback, FeedbackResult, Verdict
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.alarms import states
from faultferry_target.alarms.conditions import update_alarms
from faultferry_target.alarms.rules import lock_alarm, mark_seen
from faultferry_target.alarms.tables import AlarmRow
from faultferry_target.assets.models import find_asset_model
from faultferry_target.feedback.learning import learn
from faultferry_target.feedback.naming import fault_names
from faultferry_target.tables import AssetModelRow, DiagnosisRow

# Of an alarm's recordings, the latest. A false alarm takes more, to show all of the state that the baseline lacked.
FAULT_ANCHORS, HEALTHY_ANCHORS = 5, 20


def judge_diagnosis(work: UnitOfWork, name: str, diagnosis_id: int, feedback: Feedback) -> FeedbackResult:
    lock_for_writing(work.session)
    active = find_asset_model(work.session, name, None)
    missing = f'The asset "{name}" has no diagnosis {diagnosis_id}. List them to see their ids.'
    row = find_one(work.session, select(DiagnosisRow).filter_by(asset_id=active.asset_id, id=diagnosis_id), missing)
    if row.healthy and feedback.verdict == "rejected":
        raise OptionError(f"Diagnosis {diagnosis_id} says healthy. If that is wrong, correct it with the true class.")
    if row.stopped:
        raise OptionError(f"Diagnosis {diagnosis_id} is of a stopped machine, which shows no class. Choose another.")
    label = _true_label(work.session, active, feedback, None if row.unfamiliar else row.label)
    result = _apply(work, active, feedback.verdict, label, DiagnosisRow.id == diagnosis_id)
    work.audit(feedback.verdict, f"diagnosis {diagnosis_id} of asset {name}", _detail(label, feedback))
    update_alarms(work.session, active.asset_id, may_raise=row.healthy and label != active.manifest.healthy)
    return result


def judge_alarm(work: UnitOfWork, alarm_id: int, feedback: Feedback) -> FeedbackResult:
    alarm = lock_alarm(work.session, alarm_id)
    if alarm.kind != "fault":
        raise SiteError(409, f"Alarm {alarm_id} is not about a fault, so it teaches nothing. Acknowledge or clear it.")
    active = find_asset_model(work.session, alarm.asset.name, None)
    label = _true_label(work.session, active, feedback, alarm.label)
    chosen = _diagnoses_of(alarm)
    if feedback.verdict == "confirmed" and label:  # an episode often begins with recordings of no clear name
        chosen += [DiagnosisRow.label == label, ~DiagnosisRow.unfamiliar]
    result = _apply(work, active, feedback.verdict, label, *chosen)
    mark_seen(alarm)
    states.record(alarm, feedback.verdict, _detail(label, feedback), work.actor)
    if not label or label != active.manifest.healthy:
        alarm.label, alarm.announced_labels = label, [*alarm.announced_labels, label]
    elif alarm.state != "cleared":
        states.clear(work.session, alarm, "It was a false alarm.", work.actor)
    work.audit(feedback.verdict, f"alarm {alarm_id} of asset {alarm.asset.name}", _detail(label, feedback))
    return result


def known_labels(session: Session, active: AssetModelRow) -> list[str]:
    return [*active.manifest.classes, *fault_names(session, active.asset)]


def _true_label(session: Session, active: AssetModelRow, feedback: Feedback, diagnosed: str | None) -> str | None:
    if feedback.verdict == "rejected":
        if not active.manifest.healthy:
            raise OptionError("The model has no healthy class. Correct the diagnosis with its true class.")
        return active.manifest.healthy
    if not feedback.label:
        return diagnosed
    known = known_labels(session, active)
    if found := next((each for each in known if key(each) == key(feedback.label)), None):
        return found
    if not feedback.new_fault:
        raise OptionError(
            f'There is no class "{feedback.label}". Give one of {", ".join(known)}, or name it with `new_fault`.'
        )
    return feedback.label.strip()


def _diagnoses_of(alarm: AlarmRow) -> list[ColumnElement[bool]]:
    """Those with a channel's problem say nothing of the machine."""
    chosen = [DiagnosisRow.recorded_at >= alarm.since, ~DiagnosisRow.healthy, ~DiagnosisRow.stopped]
    if alarm.state == "cleared":
        last = select(DiagnosisRow.recorded_at).filter_by(id=alarm.diagnosis).correlate(None).scalar_subquery()
        chosen.append(DiagnosisRow.recorded_at <= last)
    return [*chosen, ~DiagnosisRow.unfamiliar | (func.json_array_length(DiagnosisRow.problems) == 0)]


def _apply(
    work: UnitOfWork, active: AssetModelRow, verdict: Verdict, label: str | None, *chosen: ColumnElement[bool]
) -> FeedbackResult:
    chosen += (DiagnosisRow.asset_id == active.asset_id,)
    is_healthy = bool(label) and label == active.manifest.healthy
    states.lock_asset(work.session, active.asset_id)
    judged = (
        update(DiagnosisRow)
        .where(*chosen)
        .values(
            feedback="rejected" if is_healthy and verdict == "corrected" else verdict,
            true_label=label,
            suspect=case((DiagnosisRow.suspect.is_not(None), not is_healthy)),
        )
    )
    count = work.session.connection().execute(judged).rowcount
    kept = select(RecordingRow).filter_by(owner=active.asset_id).where(RecordingRow.purpose != "source")
    kept = kept.where(RecordingRow.digest.in_(select(DiagnosisRow.samples_hash).where(*chosen)))
    by_digest = {row.digest: row for row in work.session.scalars(kept.order_by(RecordingRow.recorded_at))}
    rows = [*by_digest.values()][-(HEALTHY_ANCHORS if is_healthy else FAULT_ANCHORS) :] if label else []
    job = learn(work, active, rows, label) if rows and label else None
    return FeedbackResult(asset=active.asset.name, label=label, diagnoses=count, anchors=len(rows), job=job)


def _detail(label: str | None, feedback: Feedback) -> str:
    return f"As {label or 'an unnamed fault'}. {feedback.comment}".strip()
