"""The bodies of the source site's requests and responses."""

from datetime import datetime

from pydantic import BaseModel, Field

from faultferry.models.manifest import Manifest
from faultferry.options import Options, TrainOptions
from faultferry.service.schemas import Days, FromRow, Name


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
