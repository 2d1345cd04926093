"""The REST routes for feedback, and for the faults that were named at this site."""

from typing import Annotated

from fastapi import APIRouter, Form

from faultferry.service.alarm_schemas import FaultNaming, Feedback, FeedbackResult, NamedFault
from faultferry.service.schemas import Page
from faultferry.site.http.dependencies import PagingQuery, PathNumber, Transaction, Work
from faultferry_target.diagnoses.forms import DiagnosisId
from faultferry_target.feedback import naming, rules
from faultferry_target.feedback.forms import FaultFiles

router = APIRouter(tags=["feedback"])


@router.post("/assets/{name}/diagnoses/{diagnosis_id}/feedback")
def judge_diagnosis(work: Work, name: str, diagnosis_id: DiagnosisId, feedback: Feedback) -> FeedbackResult:
    """Its recording becomes an anchor, where the site still has it, and the asset or its pool adapts again."""
    return rules.judge_diagnosis(work, name, diagnosis_id, feedback)


@router.post("/alarms/{alarm_id}/feedback")
def judge_alarm(work: Work, alarm_id: PathNumber, feedback: Feedback) -> FeedbackResult:
    """The same for all of an alarm's diagnoses. It acknowledges the alarm, and a rejection clears it."""
    return rules.judge_alarm(work, alarm_id, feedback)


@router.post("/assets/{name}/faults", status_code=201)
def name_fault(work: Work, name: str, form: Annotated[FaultFiles, Form()]) -> FaultNaming:
    """Learns a fault that the model lacks from a few files. Every asset with the same source model then knows it."""
    return naming.name_fault(work, name, form.fault, form)


@router.get("/faults")
def list_faults(session: Transaction, paging: PagingQuery) -> Page[NamedFault]:
    return naming.list_faults(session, paging)


@router.delete("/faults/{fault_id}")
def forget_fault(work: Work, fault_id: PathNumber) -> NamedFault:
    """With its examples. The diagnoses that have its name keep it."""
    return naming.forget_fault(work, fault_id)
