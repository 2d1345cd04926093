"""Model versions: listing, publishing, withdrawing and serving them. Only here may partners call."""

from functools import partial

from fastapi import APIRouter, Response
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.models.manifest import Manifest
from faultferry.service import schemas, source_schemas
from faultferry.site.http.dependencies import Audit, Caller, Paging, PathNumber, ThisSite, Transaction
from faultferry.site.store.database import lock_for_writing, one
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import TokenRow
from faultferry_source.tables import VersionRow
from faultferry_source.versions.disclosure import approve, disclose
from faultferry_source.versions.signing import signing_key

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_versions(session: Transaction, caller: Caller, paging: Paging) -> schemas.Page[source_schemas.ModelVersion]:
    return paging.page(
        session, _visible_to(caller).order_by(VersionRow.name, VersionRow.version), partial(_describe, caller)
    )


@router.get("/{name}")
def get_latest_version(session: Transaction, caller: Caller, name: str) -> source_schemas.ModelVersion:
    latest = _visible_to(caller).filter_by(name=name).order_by(VersionRow.version.desc())
    return _describe(caller, one(session, latest, f'No model "{name}" is available. List the models to see which are.'))


@router.get("/{name}/versions/{version}")
def get_version(session: Transaction, caller: Caller, name: str, version: PathNumber) -> source_schemas.ModelVersion:
    return _describe(caller, _find(session, caller, name, version))


@router.get("/{name}/versions/{version}/disclosure")
def get_disclosure(
    site: ThisSite, session: Transaction, caller: Caller, name: str, version: PathNumber
) -> source_schemas.Disclosure:
    """Read this before publishing."""
    return disclose(site, session, _find(session, caller, name, version))


@router.post("/{name}/versions/{version}/publish")
def publish_version(
    site: ThisSite,
    session: Transaction,
    audit: Audit,
    caller: Caller,
    name: str,
    version: PathNumber,
    approval: source_schemas.Approval | None = None,
) -> source_schemas.ModelVersion:
    """Signs the version, and lets the partners invited to this model pull it. A pulled file cannot be recalled."""
    lock_for_writing(session)
    row = _find(session, caller, name, version)
    if not row.published:
        approve(disclose(site, session, row), approval or source_schemas.Approval(), audit)
        site.store_model(site.model_file(row.digest).signed(signing_key(site)))
        row.published, row.withdrawn = True, False
        audit.add("published", f"{name} version {version}", f"digest {row.digest}")
    return _describe(caller, row)


@router.post("/{name}/versions/{version}/withdraw")
def withdraw_version(
    session: Transaction, audit: Audit, caller: Caller, name: str, version: PathNumber
) -> source_schemas.ModelVersion:
    """Stops further pulls. A partner's site flags its copies when it next asks this one."""
    use_reserve(session)
    lock_for_writing(session)
    row = _find(session, caller, name, version)
    if row.published:
        row.published, row.withdrawn = False, True
        audit.add("withdrew", f"{name} version {version}", f"digest {row.digest}")
    elif not row.withdrawn:
        raise SiteError(409, f'Version {version} of "{name}" was never published, so there is nothing to withdraw.')
    return _describe(caller, row)


@router.get("/{name}/versions/{version}/weights", response_class=Response)
def get_weights(
    site: ThisSite, session: Transaction, audit: Audit, caller: Caller, name: str, version: PathNumber
) -> Response:
    """The safetensors file."""
    row = _find(session, caller, name, version)
    audit.add("pulled", f"{name} version {version}", f"digest {row.digest}")
    return Response(site.model_bytes(row.digest), media_type="application/octet-stream")


def _visible_to(caller: TokenRow) -> Select[VersionRow]:
    if caller.role != "partner":
        return select(VersionRow)
    return select(VersionRow).where(VersionRow.published, VersionRow.name.in_(caller.models))


def _find(session: Session, caller: TokenRow, name: str, version: int) -> VersionRow:
    # One answer for absent, private and not granted, so that a partner cannot tell them apart.
    missing = f'Version {version} of "{name}" is not available. List the models to see which are.'
    return one(session, _visible_to(caller).filter_by(name=name, version=version), missing)


def _describe(caller: TokenRow, row: VersionRow) -> source_schemas.ModelVersion:
    manifest = Manifest.model_validate_json(row.manifest)
    return source_schemas.ModelVersion(
        name=row.name,
        version=row.version,
        digest=row.digest,
        published=row.published,
        withdrawn=row.withdrawn,
        warnings=manifest.held_out.warnings(),
        notes=[] if caller.role == "partner" else row.notes,
        manifest=manifest,
    )
