"""Starting an adaptation job."""

from fastapi import APIRouter
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.models.manifest import Manifest
from faultferry.recordings.recording import Recording
from faultferry.service import jobs, schemas
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, ThisSite, Transaction
from faultferry.service.recordings import load_recordings
from faultferry.service.site import Site
from faultferry_target.assets import find_asset
from faultferry_target.pulled import find_pulled
from faultferry_target.tables import PulledRow

router = APIRouter(prefix="/jobs", tags=["jobs"], dependencies=ADMINISTRATOR_ONLY)


def inputs_of(site: Site, session: Session, request: schemas.AdaptationRequest) -> tuple[PulledRow, list[Recording]]:
    """The source model to start from, and the recordings to adapt on."""
    asset = find_asset(session, request.asset)
    recordings = load_recordings(site, session, asset.id)
    if not recordings:
        raise RecordingError(f'The asset "{asset.name}" has no recordings to adapt on. Upload some first.')
    return find_pulled(session, asset.model, asset.source.name, request.version), recordings


@router.post("", status_code=202)
def start_adaptation(
    site: ThisSite,
    session: Transaction,
    request: schemas.AdaptationRequest,
    idempotency_key: jobs.IdempotencyKey = None,
) -> schemas.Job:
    """The job's result is the number of the asset's new model, which becomes active if it is trusted."""

    def check() -> None:
        pulled, recordings = inputs_of(site, session, request)
        Manifest.model_validate_json(pulled.manifest).layout.conform(recordings)

    return jobs.submit(site, session, request.asset, request, idempotency_key, check)
