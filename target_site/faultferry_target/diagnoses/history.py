"""An asset's stored diagnoses, in the order in which they were recorded."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session

from faultferry import files
from faultferry.errors import SiteError
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.service.diagnoses_csv import stored_rows
from faultferry.site.store.paging import Paging
from faultferry.site.store.recordings import load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets.periods import within
from faultferry_target.assets.rules import find_asset
from faultferry_target.diagnoses.measuring import describe_indicators
from faultferry_target.tables import DetailRow, DiagnosisRow


class DiagnosesPage(target_schemas.Period, Paging):
    order: Literal["oldest", "newest"] = Field("oldest", description="Which come first, by the time of recording.")
    format: Literal["json", "csv"] = Field(
        "json", description="csv gives the whole period, unpaged, with no timelines."
    )


def get_diagnosis(session: Session, name: str, diagnosis_id: int) -> target_schemas.StoredDiagnosis:
    query = _chosen(session, name, DiagnosesPage()).where(DiagnosisRow.id == diagnosis_id)
    if not (row := session.execute(query).first()):
        raise SiteError(404, f'The asset "{name}" has no diagnosis {diagnosis_id}. List them to see their ids.')
    return _describe(row)


def stored_diagnoses(session: Session, ids: list[int]) -> list[target_schemas.StoredDiagnosis]:
    query = _all(timelines=True)
    return [_describe(session.execute(query.where(DiagnosisRow.id == number)).one()) for number in ids]


def diagnoses_of(
    session: Session, name: str, paging: DiagnosesPage, *, timelines: bool = True
) -> schemas.Page[target_schemas.StoredDiagnosis]:
    """The timelines of long recordings take most of the time."""
    query = _chosen(session, name, paging, timelines=timelines).offset(paging.offset).limit(paging.limit + 1)
    return paging.page_from([_describe(row) for row in session.execute(query)])


def as_csv(session: Session, name: str, wanted: DiagnosesPage) -> bytes:
    rows = session.execute(_chosen(session, name, wanted, timelines=False).execution_options(yield_per=1000))
    return files.as_csv(stored_rows(map(_describe, rows)))


def samples_of(site: Site, session: Session, diagnosis: target_schemas.StoredDiagnosis) -> Recording | None:
    """To draw the signal, where it is kept. No route may return it."""
    row = session.get(RecordingRow, diagnosis.recording_id) if diagnosis.recording_id else None
    return load_recording(site, row, None) if row else None


def _chosen(session: Session, name: str, wanted: DiagnosesPage, *, timelines: bool = True) -> Select[*tuple[Any, ...]]:
    order = (DiagnosisRow.recorded_at, DiagnosisRow.id)
    return (
        _all(timelines=timelines)
        .where(DiagnosisRow.asset_id == find_asset(session, name).id, *within(DiagnosisRow, wanted.since, wanted.until))
        .order_by(*(column.desc() if wanted.order == "newest" else column for column in order))
    )


def _all(*, timelines: bool) -> Select[*tuple[Any, ...]]:
    kept = select(func.min(RecordingRow.id)).where(
        RecordingRow.owner == DiagnosisRow.asset_id,
        RecordingRow.purpose != "source",
        RecordingRow.digest == DiagnosisRow.samples_hash,
    )
    whole = select(DetailRow.timeline).where(DetailRow.id == DiagnosisRow.id).scalar_subquery()
    timeline = [func.coalesce(whole, DiagnosisRow.timeline).label("timeline")] if timelines else []
    columns = (column for column in DiagnosisRow.__table__.columns if column.name != "timeline")
    return select(*columns, *timeline, kept.label("recording_id"))


def _describe(row: Row[*tuple[Any, ...]]) -> target_schemas.StoredDiagnosis:
    indicators = describe_indicators(row.channels, row.indicators)
    return target_schemas.StoredDiagnosis.model_validate({"timeline": []} | row._asdict() | {"indicators": indicators})
