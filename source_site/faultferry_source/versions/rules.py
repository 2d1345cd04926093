"""Model versions: listing, publishing, withdrawing and serving them. A partner sees only its own."""

from functools import partial

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas, source_schemas
from faultferry.site.store.database import find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_source.tables import VersionRow
from faultferry_source.versions.disclosure import approve, disclose
from faultferry_source.versions.signing import signing_key


def list_versions(session: Session, caller: TokenRow, paging: Paging) -> schemas.Page[source_schemas.ModelVersion]:
    return paging.page(
        session, _visible_to(caller).order_by(VersionRow.name, VersionRow.version), partial(_describe, caller)
    )


def get_latest_version(session: Session, caller: TokenRow, name: str) -> source_schemas.ModelVersion:
    latest = _visible_to(caller).filter_by(name=name).order_by(VersionRow.version.desc())
    return _describe(
        caller, find_one(session, latest, f'No model "{name}" is available. List the models to see which are.')
    )


def get_version(session: Session, caller: TokenRow, name: str, version: int) -> source_schemas.ModelVersion:
    return _describe(caller, _find(session, caller, name, version))


def get_disclosure(
    site: Site, session: Session, caller: TokenRow, name: str, version: int
) -> source_schemas.Disclosure:
    return disclose(site, session, _find(session, caller, name, version))


def publish_version(
    work: UnitOfWork,
    caller: TokenRow,
    name: str,
    version: int,
    approval: source_schemas.Approval | None = None,
) -> source_schemas.ModelVersion:
    lock_for_writing(work.session)
    row = _find(work.session, caller, name, version)
    if not row.published:
        approve(disclose(work.site, work.session, row), approval or source_schemas.Approval(), work)
        work.site.store_model(work.site.model_file(row.digest).signed(signing_key(work.site)))
        row.published, row.withdrawn = True, False
        work.audit("published", f"{name} version {version}", f"digest {row.digest}")
    return _describe(caller, row)


def withdraw_version(work: UnitOfWork, caller: TokenRow, name: str, version: int) -> source_schemas.ModelVersion:
    use_reserve(work.session)
    lock_for_writing(work.session)
    row = _find(work.session, caller, name, version)
    if row.published:
        row.published, row.withdrawn = False, True
        work.audit("withdrew", f"{name} version {version}", f"digest {row.digest}")
    elif not row.withdrawn:
        raise SiteError(409, f'Version {version} of "{name}" was never published, so there is nothing to withdraw.')
    return _describe(caller, row)


def pull_weights(work: UnitOfWork, caller: TokenRow, name: str, version: int) -> bytes:
    row = _find(work.session, caller, name, version)
    work.audit("pulled", f"{name} version {version}", f"digest {row.digest}")
    return work.site.model_bytes(row.digest)


def _visible_to(caller: TokenRow) -> Select[VersionRow]:
    if caller.role != "partner":
        return select(VersionRow)
    return select(VersionRow).where(VersionRow.published, VersionRow.name.in_(caller.models))


def _find(session: Session, caller: TokenRow, name: str, version: int) -> VersionRow:
    # One answer for absent, private and not granted, so that a partner cannot tell them apart.
    missing = f'Version {version} of "{name}" is not available. List the models to see which are.'
    return find_one(session, _visible_to(caller).filter_by(name=name, version=version), missing)


def _describe(caller: TokenRow, row: VersionRow) -> source_schemas.ModelVersion:
    return source_schemas.ModelVersion(
        name=row.name,
        version=row.version,
        digest=row.digest,
        published=row.published,
        withdrawn=row.withdrawn,
        warnings=row.manifest.held_out.warnings(),
        notes=[] if caller.role == "partner" else row.notes,
        manifest=row.manifest,
    )
