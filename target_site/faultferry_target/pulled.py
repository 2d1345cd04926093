"""Models pulled from sources, and the checks that they pass first."""

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import ModelFileError, SiteError
from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.service import schemas
from faultferry.service.database import lock_for_writing, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Audit, Paging, ThisSite, Transaction
from faultferry.service.invitation import public_key_from_hex
from faultferry_target.sources import calling, find_source
from faultferry_target.tables import PulledRow, SourceRow

router = APIRouter(prefix="/models", tags=["models"], dependencies=ADMINISTRATOR_ONLY)


def find_pulled(session: Session, name: str, source: str | None, version: int | None = None) -> PulledRow:
    """By default the latest version, from the only source that has a model of this name."""
    query = select(PulledRow).filter_by(name=name).order_by(PulledRow.version.desc())
    if source:
        query = query.filter_by(source_id=find_source(session, source).id)
    elif len({row.source_id for row in session.scalars(query)}) > 1:
        raise SiteError(409, f'Several sources have a model "{name}". Say which with --source.')
    if version:
        missing = f'Version {version} of "{name}" has not been pulled. Pull it first.'
        return one(session, query.filter_by(version=version), missing)
    return one(session, query, f'No model "{name}" has been pulled. Pull it first.')


@router.post("/pull", status_code=201)
def pull_model(site: ThisSite, session: Transaction, audit: Audit, request: schemas.PullRequest) -> schemas.PulledModel:
    """Downloads a version, and keeps it only if its digest, signature, name and number are right."""
    source = find_source(session, request.source)
    with calling(source) as client:
        version = request.version or client.latest(request.name).version
        content = client.weights(request.name, version)
    file = _verified(content, source, request.name, version)
    lock_for_writing(session)
    identity = {"source": source, "name": request.name, "version": version}
    row = session.scalar(select(PulledRow).filter_by(**identity))
    if row is None:
        row = PulledRow(**identity, digest=file.digest, size=len(content), manifest=file.manifest_json)
        session.add(row)
    elif row.digest != file.digest:
        raise SiteError(409, f'Version {version} of "{request.name}" has changed since it was pulled. Tell its owner.')
    site.store_model(file)
    audit.add("pulled", f"{row.name} version {version}", f"from {source.name}, digest {file.digest}")
    return _describe(row)


@router.get("")
def list_pulled_models(session: Transaction, paging: Paging) -> schemas.Page[schemas.PulledModel]:
    return paging.page(session, select(PulledRow).order_by(PulledRow.name, PulledRow.version, PulledRow.id), _describe)


def _verified(content: bytes, source: SourceRow, name: str, version: int) -> ModelFile:
    title = f'The file sent for version {version} of "{name}"'
    file = ModelFile.parse(content, title)
    if not file.is_signed_by(public_key_from_hex(source.public_key)):
        raise ModelFileError(
            f'{title} is not signed by the key of "{source.name}". Ask its owner for a new invitation.'
        )
    if (file.manifest.name, file.manifest.version) != (name, version):
        raise ModelFileError(f'{title} is version {file.manifest.version} of "{file.manifest.name}". Tell its owner.')
    return file


def _describe(row: PulledRow) -> schemas.PulledModel:
    return schemas.PulledModel(
        source=row.source.name,
        name=row.name,
        version=row.version,
        digest=row.digest,
        size=row.size,
        manifest=Manifest.model_validate_json(row.manifest),
    )
