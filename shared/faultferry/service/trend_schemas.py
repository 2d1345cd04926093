"""The bodies of the target site's responses about trends and spectra."""

from pydantic import BaseModel


class Trend(BaseModel):
    asset: str


class SpectrumComparison(BaseModel):
    diagnosis: int
