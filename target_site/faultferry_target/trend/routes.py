"""The REST routes for an asset's trend, and a diagnosis's spectra."""

from typing import Annotated

from fastapi import APIRouter, Query

from faultferry.service import target_schemas, trend_schemas
from faultferry.site.http.dependencies import ThisSite, Transaction
from faultferry_target.diagnoses.forms import DiagnosisId
from faultferry_target.trend import rules, spectra

router = APIRouter(prefix="/assets/{name}", tags=["trend"])


@router.get("/trend")
def get_trend(
    session: Transaction, name: str, period: Annotated[target_schemas.Period, Query()]
) -> trend_schemas.Trend:
    """Severity and indicators over a period, by default the asset's whole life. Nothing is averaged."""
    return rules.trend_of(session, name, period)


@router.get("/diagnoses/{diagnosis_id}/spectrum")
def get_spectrum(
    site: ThisSite, session: Transaction, name: str, diagnosis_id: DiagnosisId
) -> trend_schemas.SpectrumComparison:
    """Against the baseline's, in bands that are too coarse to give the samples back."""
    return spectra.compare_spectra(site, session, name, diagnosis_id)
