"""The bodies of REST requests and responses, shared by the sites and their client."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, Report
from faultferry.options import AdaptOptions, Options, TrainOptions

Item = TypeVar("Item")
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]
Number = Annotated[int, Field(ge=1, lt=2**31)]
Notes = Annotated[list[str], Field(description="What reading the files left out, and where it split them.")]
Days = Annotated[float | None, Field(gt=0, le=36_500, description="Days until it expires. By default, it never does.")]
StaffRole = Literal["administrator", "operator", "read-only", "diagnose-only"]
Role = Literal[StaffRole, "partner"]
Withdrawn = Annotated[bool, Field(description="The source no longer offers the version that the model comes from.")]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]

MAX_UPLOAD_BYTES = 8 * 2**30
WITHDRAWN = "Its source has withdrawn the version that this model comes from. Ask why, and pull another."
OWN_LABELS = "*"  # in place of a label: take them from the file's label column, or from an archive's folders


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_offset: int | None = Field(description="Pass it as `offset` for the next page. Null on the last page.")


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Job(BaseModel):
    id: str
    subject: str = Field(description="The model being trained, or the asset being adapted to.")
    state: JobState
    progress: float
    result: int | None = Field(description="The number of the model that the job made.")
    error: str | None
    created_at: datetime


class FromRow(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class AuditEntry(FromRow):
    created_at: datetime
    actor: str = Field(description="The name of the token that was used.")
    action: str
    subject: str
    detail: str
    non_private: bool = Field(description="The source's own recordings were involved.")


class NewToken(Options):
    name: Name
    role: StaffRole
    days: Days = None


class Token(FromRow):
    name: str
    role: Role
    expires_at: datetime | None


class IssuedToken(Token):
    token: str = Field(description="A secret, shown only once.")


class StoredRecording(FromRow):
    id: int
    name: str
    label: str | None
    channels: list[str]
    units: dict[str, str]
    rate: float
    samples: int


class Upload(BaseModel):
    added: list[StoredRecording]
    already_stored: int
    notes: Notes = []


class NewDataset(Options):
    name: Name


class Dataset(BaseModel):
    name: str
    recordings: dict[str, int] = Field(description="How many of each label.")


class TrainingRequest(TrainOptions):
    dataset: Name
    model: Name | None = Field(None, description="By default, the dataset's name.")


class ModelVersion(BaseModel):
    name: str
    version: int
    digest: str
    published: bool
    withdrawn: bool
    warnings: list[str]
    manifest: Manifest


class NewPartner(Options):
    name: Name
    models: list[Name] = Field(min_length=1)
    days: Days = None


class Partner(FromRow):
    name: str
    models: list[str]
    expires_at: datetime | None


class InvitedPartner(Partner):
    invitation: str = Field(description="A secret, shown only once.")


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


class NewAsset(Options):
    name: Name
    model: Name
    source: Name | None = Field(None, description="Needed only where two sources have a model of that name.")


class Asset(BaseModel):
    name: str
    source: str
    model: str
    recordings: int
    active_model: int
    withdrawn: Withdrawn


class AdaptationRequest(AdaptOptions):
    asset: Name
    version: Number | None = Field(
        None, description="The source version to start from. By default, the latest not withdrawn."
    )


class AssetModel(BaseModel):
    asset: str
    number: int
    source_version: int
    digest: str
    active: bool
    withdrawn: Withdrawn
    waiting: str | None = Field(description="Why it did not become active by itself. Null once it has been active.")
    report: Report | None = Field(description="Null for the source model as it was pulled.")


class Diagnoses(BaseModel):
    model: int = Field(description="The number of the asset's model that was used.")
    withdrawn: Withdrawn
    diagnoses: list[Diagnosis]
    notes: Notes = []


class StoredDiagnosis(Diagnosis):
    model: int = Field(description="The number of the asset's model that made it.")
    created_at: datetime
