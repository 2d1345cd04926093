"""How each asset stands. Any number of assets takes the same few queries, however long their histories."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Result, Select, func, select
from sqlalchemy.orm import Session, aliased

from faultferry.service.schemas import Page
from faultferry.service.target_schemas import Asset, FleetFilter, LatestDiagnosis
from faultferry.site.store.paging import Paging
from faultferry.site.store.tables import RecordingRow
from faultferry_target.alarms.tables import IS_ACTIVE, IS_OPEN, AlarmRow
from faultferry_target.assets.rules import find_asset
from faultferry_target.tables import EVER, AssetModelRow, AssetRow, DiagnosisRow, PulledRow, SourceRow, TagRow

Fields = dict[str, Any]


class AssetStatus(NamedTuple):
    """Enough of an asset to filter and order by."""

    id: int
    name: str
    attention: bool
    alarm_severity: float
    latest_is_suspect: bool
    last_recorded_at: datetime | None
    silent: bool
    behind: bool

    @property
    def urgency(self) -> tuple[bool, bool, float, bool]:
        return self.attention, self.latest_is_suspect, self.alarm_severity, self.silent


def statuses(session: Session, wanted: FleetFilter, *conditions: ColumnElement[bool]) -> list[AssetStatus]:
    """Every asset that passes the filter, in its order."""
    if wanted.tag:
        conditions += (AssetRow.tags.any(tag=wanted.tag),)
    found = sorted(_statuses(session, conditions), key=lambda each: each.name)
    for flag in ("attention", "silent", "behind"):
        if (value := getattr(wanted, flag)) is not None:
            found = [each for each in found if getattr(each, flag) == value]
    return sorted(found, key=lambda each: each.urgency, reverse=True) if wanted.order == "attention" else found


def describe(session: Session, chosen: Sequence[AssetStatus]) -> list[Asset]:
    """An asset that was deleted in the meantime is left out."""
    ids, connection = [each.id for each in chosen], session.connection()
    rows = {row["id"]: row for row in _as_dicts(connection.execute(_DETAILS.where(AssetRow.id.in_(ids))))}
    tags = defaultdict(list)
    for asset_id, tag in connection.execute(select(TagRow.asset_id, TagRow.tag).where(TagRow.asset_id.in_(ids))):
        tags[asset_id].append(tag)
    shown = {number for row in rows.values() for number in (row["latest_id"], row["counted_id"]) if number}
    brief = select(*(getattr(DiagnosisRow, field) for field in LatestDiagnosis.model_fields), DiagnosisRow.true_label)
    diagnoses = {row["id"]: row for row in _as_dicts(connection.execute(brief.where(DiagnosisRow.id.in_(shown))))}
    return [_asset(each, rows[each.id], sorted(tags[each.id]), diagnoses) for each in chosen if each.id in rows]


def list_assets(session: Session, wanted: FleetFilter, paging: Paging) -> Page[Asset]:
    return page_of(session, statuses(session, wanted), paging)


def page_of(session: Session, chosen: Sequence[AssetStatus], paging: Paging) -> Page[Asset]:
    return paging.page_from(describe(session, chosen[paging.offset :][: paging.limit + 1]))


def get_asset(session: Session, name: str) -> Asset:
    asset = find_asset(session, name)
    return describe(session, statuses(session, FleetFilter(), AssetRow.id == asset.id))[0]


def _newest_first(column: Any) -> Select[Any]:
    """Of the diagnoses of the enclosing query's asset, since its part was replaced."""
    of_this_part = DiagnosisRow.recorded_at >= func.coalesce(AssetRow.replaced_at, EVER)
    own = select(column).where(DiagnosisRow.asset_id == AssetRow.id, of_this_part).correlate(AssetRow)
    return own.order_by(DiagnosisRow.recorded_at.desc())


def _with_active_model(*columns: Any) -> Select[*tuple[Any, ...]]:
    is_active = (AssetModelRow.asset_id == AssetRow.id) & (AssetModelRow.number == AssetRow.active_model)
    return select(*columns).select_from(AssetRow).join(AssetModelRow, is_active).join(AssetModelRow.pulled)


_latest_file = (  # of those with one time, a suspect one, whichever arrived last
    _newest_first(DiagnosisRow.id)
    .where(DiagnosisRow.suspect.is_not(None))
    .order_by(DiagnosisRow.suspect.desc(), DiagnosisRow.id.desc())
    .limit(1)
)
_needs_attention = (AlarmRow.asset_id == AssetRow.id, IS_ACTIVE, AlarmRow.kind != "silent", AlarmRow.state != "shelved")
_uploaded = (RecordingRow.owner == AssetRow.id) & (RecordingRow.purpose == "learning")
_later_version, _later_model = aliased(PulledRow), aliased(AssetModelRow)

_STATUSES = _with_active_model(
    AssetRow.id,
    AssetRow.name,
    AssetRow.created_at,
    AssetRow.silent_hours,
    select(func.max(RecordingRow.recorded_at)).where(_uploaded).scalar_subquery(),
    _newest_first(DiagnosisRow.recorded_at).limit(1).scalar_subquery(),
    _latest_file.with_only_columns(DiagnosisRow.suspect).scalar_subquery(),
    select(func.max(func.coalesce(AlarmRow.severity, 1))).where(*_needs_attention).scalar_subquery(),
    select(_later_version.id)
    .where(_later_version.source_id == PulledRow.source_id, _later_version.name == PulledRow.name)
    .where(_later_version.version > PulledRow.version, ~_later_version.withdrawn)
    .exists(),
)
_DETAILS = _with_active_model(
    *(AssetRow.id, AssetRow.model, AssetRow.active_model, AssetRow.silent_hours, AssetRow.replaced_at),
    *(AssetRow.speed, AssetRow.orders, AssetRow.sensitivity),
    *(AssetModelRow.trusted, PulledRow.withdrawn, PulledRow.version.label("source_version")),
    SourceRow.name.label("source"),
    select(func.count()).where(_uploaded).label("recordings"),
    select(func.max(_later_model.number))
    .where(_later_model.asset_id == AssetRow.id, _later_model.number > AssetRow.active_model)
    .where(_later_model.waiting.is_not(None))
    .label("waiting_model"),
    _newest_first(DiagnosisRow.id)
    .where(DiagnosisRow.suspect.is_not(None) | DiagnosisRow.stopped)
    .order_by(DiagnosisRow.suspect.desc().nulls_last(), DiagnosisRow.id.desc())
    .limit(1)
    .label("latest_id"),
    _latest_file.label("counted_id"),
    select(AlarmRow.reason).where(*_needs_attention).order_by(AlarmRow.kind.desc()).limit(1).label("alarm_reason"),
    select(func.count()).where(AlarmRow.asset_id == AssetRow.id, IS_OPEN).label("alarms"),
    select(RecordingRow.id)
    .where(_uploaded, RecordingRow.recorded_at >= AssetRow.replaced_at)
    .exists()
    .label("has_new_part"),
).join(AssetRow.source)


def _statuses(session: Session, conditions: Sequence[ColumnElement[bool]]) -> list[AssetStatus]:
    now, found = datetime.now(UTC), []
    rows = session.connection().execute(_STATUSES.where(*conditions)).all()
    for number, name, created_at, hours, uploaded, diagnosed, latest_is_suspect, severity, behind in rows:
        last = max(filter(None, (uploaded, diagnosed)), default=None)
        silent = now - (last or created_at) > timedelta(hours=hours)
        alarmed = severity is not None, severity or 0
        found.append(AssetStatus(number, name, *alarmed, bool(latest_is_suspect), last, silent, behind))
    return found


def _as_dicts(result: Result[*tuple[Any, ...]]) -> list[Fields]:
    """Far quicker to read than rows."""
    names = list(result.keys())
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def _asset(status: AssetStatus, row: Fields, tags: list[str], diagnoses: dict[int, Fields]) -> Asset:
    reason = row["alarm_reason"]
    if not reason and status.latest_is_suspect and (file := diagnoses.get(row["counted_id"])):
        state = file["true_label"] or ("an unfamiliar state" if file["unfamiliar"] else file["label"])
        reason = f"The latest recording shows {state}."
    return Asset(
        **row,
        name=status.name,
        tags=tags,
        behind=status.behind,
        latest=diagnoses.get(row["latest_id"]),
        last_recorded_at=status.last_recorded_at,
        silent=status.silent,
        attention=status.attention,
        reason=reason,
        needs_baseline=row["trusted"] is None or bool(row["replaced_at"] and not row["has_new_part"]),
    )
