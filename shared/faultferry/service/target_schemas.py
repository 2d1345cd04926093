"""The bodies of the target site's requests and responses."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, Report
from faultferry.options import AdaptOptions, Options
from faultferry.service.schemas import FromRow, Name, Notes, Number

Withdrawn = Annotated[bool, Field(description="The source no longer offers the version that the model comes from.")]
WITHDRAWN = "Its source has withdrawn the version that this model comes from. Ask why, and pull another."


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
