"""The bodies of the target site's requests and responses about alarms and feedback."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from faultferry.options import Options
from faultferry.recordings.times import Time
from faultferry.service.schemas import FromRow, Name, ReplyToFiles

AlarmKind = Literal["fault", "channel", "silent"]
AlarmState = Literal["raised", "acknowledged", "shelved", "cleared"]
Verdict = Literal["confirmed", "corrected", "rejected"]
EventKind = Literal["raised", "worsened", "renamed", "acknowledged", "shelved", "unshelved", "cleared", Verdict]
Sensitivity = Literal["low", "normal", "high"]
ClassName = Annotated[str, Field(pattern=r"\S", max_length=200)]

RAISING_FILES, CLEARING_FILES = 5, 10  # how many of an asset's latest files decide each
FILES_NEEDED: dict[Sensitivity, int] = {"high": 1, "normal": 2, "low": 4}
SENSITIVITY = (
    f"How many of the latest {RAISING_FILES} files raise an alarm: "
    f"{', '.join(f'{count} for {level}' for level, count in FILES_NEEDED.items())}."
)


class AlarmEvent(FromRow):
    event: EventKind
    actor: str | None = Field(description="The name of the token that was used. Null if the site did it by itself.")
    comment: str
    created_at: datetime


class Alarm(BaseModel):
    id: int
    asset: str
    kind: AlarmKind
    state: AlarmState
    open: bool = Field(description="It is listed: it has not cleared, or no one has acknowledged it.")
    label: str | None = Field(description="The fault's name. Null if it is unfamiliar, and for the other kinds.")
    severity: float | None = Field(description="Of the latest recording that showed it.")
    since: datetime = Field(
        description="When the first recording that showed it was made, or the asset was last heard."
    )
    reason: str
    evidence: list[str]
    diagnosis: int | None = Field(description="The id of the latest diagnosis that showed it.")
    shelved_until: datetime | None
    cleared_at: datetime | None
    events: list[AlarmEvent] = Field(description="All that has happened to it, oldest first.")

    @property
    def title(self) -> str:
        others = {"fault": "unfamiliar state", "channel": "broken channel", "silent": "no recordings"}
        return self.label or others[self.kind]


class AlarmFilter(Options):
    state: Literal["open", "all", AlarmState] = Field(
        "open", description="open is those that have not cleared, or that no one has acknowledged."
    )
    asset: Name | None = Field(None, description="Only this asset's.")
    tag: Name | None = Field(None, description="Only those of the assets with this tag.")
    kind: AlarmKind | None = Field(None, description="Only those of this kind.")


class Comment(Options):
    comment: str = Field("", max_length=1000, description="What you found or did.")


class Shelving(Comment):
    until: Time | None = Field(None, description="When it comes back, as in 2026-03-01T14:30.")
    hours: float | None = Field(None, gt=0, le=10_000, description="Or for how long it is shelved.")

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if (self.until is None) == (self.hours is None):
            raise ValueError("give either `until` or `hours`")
        return self


class Feedback(Comment):
    verdict: Verdict = Field(description="rejected means that the machine was healthy.")
    label: ClassName | None = Field(None, description="The true class, where the verdict is corrected.")
    new_fault: bool = Field(False, description="The label names a fault that the model does not have.")

    @model_validator(mode="after")
    def _corrects_with_a_label(self) -> Self:
        if (self.verdict == "corrected") != bool(self.label) or (self.new_fault and not self.label):
            raise ValueError("give the true class with a correction, and none with another verdict")
        return self


class FeedbackResult(BaseModel):
    asset: str
    label: str | None = Field(description="The true class. Null if an unfamiliar state was confirmed.")
    diagnoses: int = Field(description="How many it was about.")
    anchors: int = Field(description="How many of their recordings are now learned from.")
    job: str | None = Field(description="The id of the job that adapts the asset or its pool again.")


class NamedFault(FromRow):
    """A fault that was named at this site. Every asset with the same source model knows it."""

    id: int
    name: str
    model: str
    asset: str = Field(description="That it was learned on.")
    recordings: int = Field(description="That it was learned from.")
    created_at: datetime


class FaultNaming(ReplyToFiles):
    fault: NamedFault


class TagSettings(Options):
    sensitivity: Sensitivity | None = Field(None, description=f"{SENSITIVITY} Null leaves it to the default.")


class Tag(BaseModel):
    tag: str
    assets: int
    sensitivity: Sensitivity | None
