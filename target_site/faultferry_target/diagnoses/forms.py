"""Requests about diagnoses, as REST and the console take them."""

from typing import Annotated

from fastapi import Path
from pydantic import Field

from faultferry.service.schemas import Number
from faultferry.site.http.uploads import FilesForm

DiagnosisId = Annotated[int, Path(ge=1, lt=2**63)]


class FilesToDiagnose(FilesForm):
    model: Number | None = Field(None, description="One of the asset's models. By default, the active one.")
