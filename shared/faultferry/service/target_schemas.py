"""The bodies of the target site's requests and responses."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, Report
from faultferry.options import AdaptOptions, Options
from faultferry.recordings.options import RotationOptions
from faultferry.recordings.times import Time
from faultferry.service.alarm_schemas import SENSITIVITY, Sensitivity, Verdict
from faultferry.service.schemas import (
    FromRow,
    Job,
    JobState,
    Name,
    Number,
    ReplyToFiles,
    Upload,
    UsualOrders,
    UsualSpeed,
)

Withdrawn = Annotated[bool, Field(description="The source no longer offers the version that the model comes from.")]
Tags = Annotated[list[Name], Field(max_length=50)]
SilentHours = Annotated[float, Field(gt=0, le=10**6, description="Hours with no new recording until it is silent.")]
StoredSeverity = Annotated[float | None, Field(description="1 is the limit. Null if an earlier release stored it.")]
OwnSensitivity = Annotated[
    Sensitivity | None, Field(description=f"{SENSITIVITY} By default its tags' highest, or else normal.")
]
SILENT_HOURS = 24
MAX_BATCH = 10_000
WITHDRAWN = "Its source has withdrawn the version that this model comes from. Ask why, and pull another."
FAULTY_BASELINE = "Recordings that were labelled healthy look faulty. Inspect the machine, or correct their labels."


class NewSource(Options):
    name: Name
    invitation: str
    new_key: bool = Field(False, description="Accept a signing key other than the one that this source had.")


class Source(FromRow):
    name: str
    url: str
    public_key: str


class PullRequest(Options):
    source: Name
    name: Name
    version: Number | None = Field(None, description="By default, the latest that is published.")


class PulledModel(BaseModel):
    source: str
    name: str
    version: int
    digest: str
    size: int = Field(description="Of the file, in bytes.")
    withdrawn: Withdrawn
    manifest: Manifest


class NewAsset(RotationOptions):
    name: Name
    model: Name
    source: Name | None = Field(None, description="Needed only where two sources have a model of that name.")
    tags: Tags = Field([], description="Assets that share one can be listed and adapted together, or as a pool.")
    silent_hours: SilentHours = SILENT_HOURS


class AssetChanges(RotationOptions):
    """What is left out stays. Null clears the sensitivity, speed or orders. Orders replace all that it has."""

    tags: Tags = Field([], description="In place of all that it has.")
    silent_hours: SilentHours = SILENT_HOURS
    sensitivity: OwnSensitivity = None
    replaced_at: Time | None = Field(
        None, description="When its part was replaced. What was recorded earlier no longer counts. Null undoes that."
    )


class LatestDiagnosis(FromRow):
    id: int
    recording: str
    recorded_at: datetime
    label: str
    confidence: float
    unfamiliar: bool
    stopped: bool
    model: int = Field(description="The number of the asset's model that made it.")
    severity: StoredSeverity
    healthy: bool = Field(description="The label is the healthy class, and the recording is not unfamiliar.")

    @property
    def state(self) -> str:
        return Diagnosis.model_construct(**dict(self)).state


class Asset(BaseModel):
    name: str
    source: str
    model: str
    tags: list[str]
    recordings: int
    active_model: int
    source_version: int = Field(description="The version that the active model comes from.")
    trusted: bool | None = Field(description="The active model's verdict. Null if it is not adapted.")
    waiting_model: int | None = Field(description="A later model that did not become active by itself.")
    withdrawn: Withdrawn
    behind: bool = Field(description="A later version of the source model has been pulled.")
    latest: LatestDiagnosis | None = Field(description="Of the file that was recorded last, by its worst part.")
    last_recorded_at: datetime | None = Field(description="Of all that were uploaded or diagnosed.")
    silent: bool
    silent_hours: SilentHours
    replaced_at: datetime | None
    speed: UsualSpeed
    orders: UsualOrders
    sensitivity: OwnSensitivity
    needs_baseline: bool = Field(description="It is not adapted, or has no recordings of the part that was put in.")
    alarms: int = Field(description="How many of its alarms are open.")
    attention: bool = Field(description="It has an alarm for a fault or a channel that is neither cleared nor shelved.")
    reason: str | None = Field(
        description="Why it needs attention. Also given if only the latest recording is a fault."
    )


class FleetFilter(Options):
    tag: Name | None = Field(None, description="Only the assets with this tag.")
    attention: bool | None = Field(None, description="Only the assets that need attention.")
    silent: bool | None = Field(None, description="Only the assets that have gone silent.")
    behind: bool | None = Field(None, description="Only the assets that are behind the latest pulled version.")
    order: Literal["name", "attention"] = Field("name", description="attention puts the most urgent first.")


class Period(Options):
    since: Time | None = Field(
        None, description="Only what was recorded at this time or later, as in 2026-03-01T14:30."
    )
    until: Time | None = Field(None, description="Only what was recorded before this time.")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("since must be earlier than until")
        return self


class JobOptions(Period, AdaptOptions):
    version: Number | None = Field(
        None, description="The source version to start from. By default, the latest not withdrawn."
    )


class AdaptationRequest(JobOptions):
    asset: Name


class BatchRequest(JobOptions):
    assets: list[Name] = Field([], max_length=MAX_BATCH)
    tag: Name | None = None
    all: bool = False
    pool: bool = Field(False, description="Adapt one model on the recordings of all the assets with the tag.")

    @model_validator(mode="after")
    def _chooses_in_one_way(self) -> Self:
        if bool(self.assets) + bool(self.tag) + self.all != 1:
            raise ValueError("choose the assets in one way: by name, by tag, or all")
        if self.pool and not self.tag:
            raise ValueError("a pool is the assets that share a tag, so give the tag")
        return self


class Commissioning(Upload):
    job: Job = Field(description="Its result is the number of the asset's new model.")


class Failure(BaseModel):
    subject: str = Field(description="The asset or pool.")
    error: str


class Batch(BaseModel):
    """The jobs that one request made. `GET /v1/jobs?batch=ID` lists them."""

    id: str
    created_at: datetime
    finished: bool
    progress: float
    jobs: dict[JobState, int] = Field(description="How many are in each state.")
    failures: list[Failure]


class Suggestion(BaseModel):
    asset: str
    recording_id: int
    name: str


class AssetModel(BaseModel):
    asset: str
    number: int
    source_version: int
    digest: str
    pool: str | None = Field(description="The tag of the pool that it was adapted on, if not on this asset alone.")
    active: bool
    withdrawn: Withdrawn
    waiting: str | None = Field(description="Why it did not become active by itself. Null once it has been active.")
    report: Report | None = Field(description="Null for the source model as it was pulled.")
    to_label: list[Suggestion] = Field(description="The stored recordings that the report finds most worth labelling.")


class PoolModel(BaseModel):
    tag: str
    number: int
    source: str
    model: str
    source_version: int
    digest: str
    withdrawn: Withdrawn
    report: Report | None


class Anchor(Options):
    label: str | None = Field(min_length=1, max_length=200, description="One of the model's classes. Null clears it.")


class Diagnoses(ReplyToFiles):
    model: int = Field(description="The number of the asset's model that was used.")
    withdrawn: Withdrawn
    diagnoses: list[Diagnosis]
    ids: list[int] = Field(description="Under which the diagnoses are stored, in order. A trial has none.")


class ChannelIndicators(BaseModel):
    """All but the mean are taken about the mean."""

    channel: str
    unit: str | None = Field(description="The recording's, or else the model's.")
    rms: float
    peak: float
    crest_factor: float | None = Field(description="Peak over RMS. Null if the channel never changes.")
    kurtosis: float | None = Field(description="3 for Gaussian noise. Null if the channel never changes.")
    velocity_rms: float | None = Field(
        description="In mm/s, from 10 to 1,000 Hz, or from 2 Hz at or under 600 rpm (ISO 20816). "
        "Null unless the unit is an acceleration's and the recording covers that band."
    )
    mean: float


class StoredDiagnosis(Diagnosis):
    id: int
    severity: StoredSeverity  # type: ignore[assignment]
    recorded_at: datetime
    healthy: bool = Field(description="The label is the healthy class, and the recording is not unfamiliar.")
    model: int = Field(description="The number of the asset's model that made it.")
    recording_id: int | None = Field(description="Of its samples, where the site still keeps them.")
    feedback: Verdict | None = Field(description="What an operator said of it.")
    true_label: str | None = Field(description="By that feedback.")
    indicators: list[ChannelIndicators] = Field([], description="Empty if an earlier release stored it.")
    created_at: datetime
