"""Feedback on diagnoses and alarms, and the faults that were named at this site."""

from fastapi import Response

from faultferry.service.alarm_schemas import Feedback, FeedbackResult
from faultferry.site.console.failures import FieldsError
from faultferry.site.console.pages import Pages
from faultferry.site.console.uploads import uploaded_files
from faultferry.site.console.visits import Visit
from faultferry.site.http.dependencies import PathNumber
from faultferry_target.diagnoses.forms import DiagnosisId
from faultferry_target.feedback import naming, rules
from faultferry_target.feedback.forms import FaultFiles
from faultferry_target.feedback.wording import feedback_in_words

pages = Pages()


@pages.post("/assets/{name}/diagnoses/{diagnosis_id}/feedback")
def judge_diagnosis(visit: Visit, name: str, diagnosis_id: DiagnosisId) -> Response:
    result = rules.judge_diagnosis(visit.work, name, diagnosis_id, _feedback(visit))
    return _go_on(visit, result, visit.url("diagnosis", name=name, diagnosis_id=diagnosis_id))


@pages.post("/alarms/{alarm_id}/feedback")
def judge_alarm(visit: Visit, alarm_id: PathNumber) -> Response:
    result = rules.judge_alarm(visit.work, alarm_id, _feedback(visit))
    return _go_on(visit, result, visit.url("alarm", alarm_id=alarm_id))


@pages.get("/faults")
def faults(visit: Visit) -> Response:
    return visit.show("faults.html", faults=naming.list_faults(visit.session, visit.paging))


@pages.post("/faults", "POST /v1/assets/{name}/faults")
def name_fault(visit: Visit) -> Response:
    with uploaded_files(visit, FaultFiles) as form:
        named = naming.name_fault(visit.work, str(visit.form.get("asset", "")).strip(), form.fault, form)
    return visit.go(visit.url("faults"), f"Later recordings like these are called {named.fault.name}.", *named.notes)


@pages.post("/faults/{fault_id}/forget", "DELETE /v1/faults/{fault_id}")
def forget_fault(visit: Visit, fault_id: PathNumber) -> Response:
    forgotten = naming.forget_fault(visit.work, fault_id)
    return visit.go(visit.url("faults"), f"Forgot {forgotten.name}, as it was learned on {forgotten.asset}.")


def _feedback(visit: Visit) -> Feedback:
    """The form has one choice, which is a verdict or a class, and a field for a new name."""
    choice, new_name = str(visit.form.get("truth", "")), str(visit.form.get("label", "")).strip()
    if new_name or choice == "new":
        return visit.body(Feedback, verdict="corrected", label=new_name, new_fault=True)
    if not choice:
        raise FieldsError({"truth": "Choose what you found."})
    verdict, _, label = choice.partition(":")
    return visit.body(Feedback, verdict=verdict, label=label or None)


def _go_on(visit: Visit, result: FeedbackResult, back: str) -> Response:
    return visit.go(visit.url("job", job_id=result.job) if result.job else back, feedback_in_words(result))
