"""The commands that tell the site what was true."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator
from typer import Argument, Option

from faultferry.cli.arguments import files_under
from faultferry.cli.output import progress_bar
from faultferry.cli.wording import in_words
from faultferry.recordings.options import ReadOptions
from faultferry.service.alarm_schemas import Comment, Feedback, FeedbackResult, NamedFault, Verdict
from faultferry.service.schemas import Name
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import AssetModel
from faultferry_target.feedback.wording import feedback_in_words


class Subject(Comment):
    alarm: int | None = Field(None, description="The alarm's id.")
    asset: Name | None = Field(None, description="Or an asset, with `diagnosis`.")
    diagnosis: int | None = Field(None, description="The id of one of that asset's diagnoses.")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.alarm is None) == (self.diagnosis is None) or (self.asset is None) != (self.diagnosis is None):
            raise ValueError("give either `alarm`, or `asset` and `diagnosis`")
        return self


class Outcome(FeedbackResult):
    model: AssetModel | None


def confirm(site: TargetClient, subject: Subject) -> Outcome:
    """Say that an alarm or a diagnosis was right. The model learns from its recordings."""
    return _judge(site, subject, "confirmed")


def correct(
    site: TargetClient,
    subject: Subject,
    label: Annotated[str, Argument(help="The true class.")],
    new_fault: Annotated[bool, Option("--new-fault", help=Feedback.model_fields["new_fault"].description)] = False,
) -> Outcome:
    """Give the true class of an alarm or a diagnosis. The model learns from its recordings."""
    return _judge(site, subject, "corrected", label=label, new_fault=new_fault)


def reject(site: TargetClient, subject: Subject) -> Outcome:
    """Say that the machine was healthy, so that the same false alarm does not come back."""
    return _judge(site, subject, "rejected")


def name_fault(site: TargetClient, reading: ReadOptions, asset: str, name: str, paths: list[Path]) -> NamedFault:
    """Name a fault that the model does not have, from a few recordings. Like assets then know it too."""
    with progress_bar("Uploading") as progress:
        return site.name_fault(asset, name, files_under(paths), reading, progress).fault


def faults(site: TargetClient) -> list[NamedFault]:
    """List the faults that were named at this site."""
    return site.faults()


def forget_fault(site: TargetClient, fault_id: int) -> NamedFault:
    """Delete a named fault, as it was learned on one asset."""
    return site.forget_fault(fault_id)


def _judge(site: TargetClient, subject: Subject, verdict: Verdict, **more: object) -> Outcome:
    if subject.alarm is not None:
        result = site.alarm_feedback(subject.alarm, verdict, comment=subject.comment, **more)
    else:
        asset, diagnosis = str(subject.asset), subject.diagnosis or 0
        result = site.diagnosis_feedback(asset, diagnosis, verdict, comment=subject.comment, **more)
    if not result.job:
        return Outcome(**dict(result), model=None)
    with progress_bar("Adapting") as progress:
        site.wait(result.job, progress)
    return Outcome(**dict(result), model=site.asset_models(result.asset)[-1])


@in_words.register
def _outcome(outcome: Outcome) -> str:
    return "\n".join([feedback_in_words(outcome), *([in_words(outcome.model)] if outcome.model else [])])


COMMANDS = [confirm, correct, reject, name_fault, faults, forget_fault]
