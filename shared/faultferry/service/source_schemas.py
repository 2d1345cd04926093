"""The bodies of the source site's requests and responses."""

from datetime import datetime

from pydantic import BaseModel, Field

from faultferry.models.manifest import Manifest
from faultferry.models.results import Examination
from faultferry.options import Options, TrainOptions
from faultferry.privacy.results import ClassSpectra, Item, MembershipAudit, PrivacyTotal
from faultferry.service.schemas import Days, FromRow, Name, Notes, UsualOrders, UsualSpeed


class NewDataset(Options):
    name: Name


class Dataset(BaseModel):
    name: str
    recordings: dict[str, int] = Field(description="How many of each label.")
    speed: UsualSpeed
    orders: UsualOrders
    notes: Notes = []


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
    notes: list[str] = Field([], description="What reading and training left out. Partners are not told.")
    manifest: Manifest


class Disclosure(BaseModel):
    """What would leave with a version, and what that reveals. It is for the owner alone."""

    name: str
    version: int
    digest: str
    size: int = Field(description="Of the file, in bytes.")
    summary: str = Field(description="What a partner can and cannot rebuild from the file.")
    spectra: ClassSpectra | None = Field(description="Null for a network that holds none.")
    tensors: list[Item]
    fields: list[Item] = Field(description="Of the manifest. Beside it, the file has only its digest and signature.")
    membership: MembershipAudit
    total: PrivacyTotal
    examination: Examination = Field(description="The held-out confusion matrix, which does not leave.")
    refusal: str | None = Field(None, description="Why publishing needs an override, if it does, and what would do.")


class Approval(Options):
    digest: str | None = Field(None, description="Publish only if this, from the disclosure, is the version's digest.")
    override: str | None = Field(
        None, pattern=r"\S", max_length=500, description="Why to publish although the disclosure has a refusal."
    )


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
