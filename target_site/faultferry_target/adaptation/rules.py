"""What an adaptation works on, and starting one for one asset."""

from datetime import datetime
from typing import NamedTuple, get_args

from fastapi import APIRouter
from sqlalchemy.orm import Session

from faultferry.errors import OptionError, RecordingError
from faultferry.methods.baselines.source import source_set
from faultferry.models.manifest import Manifest
from faultferry.options import BaselineName
from faultferry.recordings.recording import Recording
from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import Audit, ThisSite, Transaction
from faultferry.site.jobs import queue as jobs
from faultferry.site.store.recordings import Shelf, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets.periods import within
from faultferry_target.assets.rules import find_asset
from faultferry_target.sources.pulled import find_pulled
from faultferry_target.tables import AssetRow, PulledRow

router = APIRouter(prefix="/jobs", tags=["jobs"])


class Inputs(NamedTuple):
    asset: AssetRow
    pulled: PulledRow
    rows: list[RecordingRow]
    recordings: list[Recording]
    source: list[Recording] | None  # None for a private method


def inputs_of(site: Site, session: Session, request: target_schemas.AdaptationRequest) -> Inputs:
    """What a job works on, checked against the source model."""
    asset = find_asset(session, request.asset)
    pulled = find_pulled(session, asset.model, asset.source.name, request.version)
    manifest = Manifest.model_validate_json(pulled.manifest)
    source = _source_recordings(Shelf(site, session, asset, "source"), manifest, request)
    if not (rows := rows_to_learn_from(site, session, asset, request)):
        when = " from that period" if start_of(asset, request) or request.until else ""
        raise RecordingError(f'The asset "{asset.name}" has no recordings{when} to adapt on. Upload some first.')
    recordings = [load_recording(site, row, asset) for row in rows]
    manifest.layout.conform(recordings)
    return Inputs(asset, pulled, rows, recordings, source)


def start_of(asset: AssetRow, period: target_schemas.Period) -> datetime | None:
    """What was recorded before this is neither learned from nor held against a new model."""
    return period.since or asset.replaced_at


def rows_to_learn_from(
    site: Site, session: Session, asset: AssetRow, period: target_schemas.Period
) -> list[RecordingRow]:
    chosen = within(RecordingRow, start_of(asset, period), period.until)
    return list(session.scalars(Shelf(site, session, asset).query.where(*chosen)))


def _source_recordings(
    shelf: Shelf, manifest: Manifest, request: target_schemas.AdaptationRequest
) -> list[Recording] | None:
    method = request.method or manifest.method
    if method not in get_args(BaselineName):
        if request.non_private:
            raise OptionError(
                f"The {method} method uses no source recordings. Leave out `non_private`, or give `method` one of: "
                f"{', '.join(get_args(BaselineName))}."
            )
        return None
    if not (request.non_private and (source := shelf.load())):
        raise OptionError(
            f"The {method} method is non-private: it trains on the source's own recordings. Upload them as the "
            "asset's source recordings and acknowledge that with `non_private`, or use a private method."
        )
    source_set(source, manifest)
    return source


@router.post("", status_code=202)
def start_adaptation(
    site: ThisSite,
    session: Transaction,
    audit: Audit,
    request: target_schemas.AdaptationRequest,
    idempotency_key: jobs.IdempotencyKey = None,
) -> schemas.Job:
    """The job's result is the number of the asset's new model.

    That becomes active if it is trusted, and would call no earlier fault or unfamiliar recording healthy.
    """
    return jobs.submit(site, audit, request.asset, request, idempotency_key, lambda: inputs_of(site, session, request))
