"""Models pulled or imported from sources, and the checks that they pass first."""

from sqlalchemy import select
from sqlalchemy.orm import Session

import faultferry as ff
from faultferry.errors import ModelFileError, OptionError, SiteError
from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.recordings.names import LONGEST_NAME, overlong
from faultferry.service import schemas, target_schemas
from faultferry.service.invitation import public_key_from_hex
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.sources.rules import MOST_JSON_BYTES, ask_for_offer, calling, find_source, run_limited_for
from faultferry_target.tables import PulledRow, SourceRow


def find_pulled(session: Session, name: str, source: str | None, version: int | None = None) -> PulledRow:
    """By default the latest version that is not withdrawn, from the only source that has a model of this name."""
    query = select(PulledRow).filter_by(name=name).order_by(PulledRow.withdrawn, PulledRow.version.desc())
    if source:
        query = query.filter_by(source_id=find_source(session, source).id)
    elif len({row.source_id for row in session.scalars(query)}) > 1:
        raise SiteError(409, f'Several sources have a model "{name}". Say which with `source`.')
    if version:
        missing = f'Version {version} of "{name}" has not been pulled. Pull it first.'
        return find_one(session, query.filter_by(version=version), missing)
    return find_one(session, query, f'No model "{name}" has been pulled. Pull it first.')


async def pull_model(work: UnitOfWork, request: target_schemas.PullRequest) -> target_schemas.PulledModel:
    return await run_limited_for(request.source, lambda: _pull(work, request))


def _pull(work: UnitOfWork, request: target_schemas.PullRequest) -> target_schemas.PulledModel:
    source = find_source(work.session, request.source)
    offered = [each.version for each in ask_for_offer(work, source) if each.name == request.name]
    if not (version := request.version or max(offered, default=None)):
        raise SiteError(404, f'The source "{source.name}" offers no model "{request.name}". List what it offers.')
    with calling(source) as client:
        content = client.weights(request.name, version)
    title = f'The file sent for version {version} of "{request.name}"'
    file = _verified(content, source, title)
    if (file.manifest.name, file.manifest.version) != (request.name, version):
        raise ModelFileError(f'{title} is version {file.manifest.version} of "{file.manifest.name}". Tell its owner.')
    return _keep(work, "pulled", source, file, len(content))


def import_model(work: UnitOfWork, source: str, content: bytes) -> target_schemas.PulledModel:
    signer = find_source(work.session, source)
    return _keep(work, "imported", signer, _verified(content, signer, "The imported file"), len(content))


def list_pulled_models(session: Session, paging: Paging) -> schemas.Page[target_schemas.PulledModel]:
    return paging.page(session, select(PulledRow).order_by(PulledRow.name, PulledRow.version, PulledRow.id), _describe)


def _verified(content: bytes, source: SourceRow, title: str) -> ModelFile:
    file = ModelFile.parse(content, title, most_header_bytes=MOST_JSON_BYTES)
    if not file.is_signed_by(public_key_from_hex(source.public_key)):
        raise ModelFileError(
            f'{title} is not signed by the key of "{source.name}". Ask for a published file or a new invitation.'
        )
    ff.Model.from_file(file, title)  # only to check that the tensors fit the manifest
    return file


def _keep(work: UnitOfWork, action: str, source: SourceRow, file: ModelFile, size: int) -> target_schemas.PulledModel:
    try:
        named = target_schemas.PullRequest.parse(
            source=source.name, name=file.manifest.name, version=file.manifest.version or 0
        )
    except OptionError:
        raise ModelFileError("The file has no valid name and version. Ask its owner for a published one.") from None
    lock_for_writing(work.session)
    identity = {"source": source, "name": named.name, "version": named.version}
    row = work.session.scalar(select(PulledRow).filter_by(**identity))
    if row is None:
        _check_name_lengths(file.manifest)
        row = PulledRow(**identity, digest=file.digest, size=size, withdrawn=False, manifest_json=file.manifest_json)
        work.session.add(row)
    elif row.digest != file.digest:
        raise SiteError(409, f'Version {row.version} of "{row.name}" has changed since it was pulled. Tell its owner.')
    work.site.store_model(file)
    work.audit(action, f"{row.name} version {row.version}", f"from {source.name}, digest {file.digest}")
    work.session.commit()  # in this thread: the shared ones may all be waiting for the write lock that it holds
    return _describe(row)


def _check_name_lengths(manifest: Manifest) -> None:
    if name := overlong([*manifest.classes, *manifest.channels, *manifest.units.values(), *manifest.parts]):
        raise ModelFileError(
            f'The model has a name of over {LONGEST_NAME} characters ("{name}"). Ask its owner to shorten it, and '
            "to train again."
        )


def _describe(row: PulledRow) -> target_schemas.PulledModel:
    return target_schemas.PulledModel(
        source=row.source.name,
        name=row.name,
        version=row.version,
        digest=row.digest,
        size=row.size,
        withdrawn=row.withdrawn,
        manifest=row.manifest,
    )
