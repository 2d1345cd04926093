"""An asset's numbered models, of which one is active."""

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.models.manifest import Manifest
from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import Audit, Paging, PathNumber, ThisSite, Transaction
from faultferry.site.http.downloads import FileDownload, saved_as
from faultferry.site.http.limiters import in_turn
from faultferry.site.store.database import lock_for_writing
from faultferry.site.store.site import Site
from faultferry.site.store.unit_of_work import AuditLog
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.rules import find_asset
from faultferry_target.tables import AssetModelRow

router = APIRouter(prefix="/assets/{name}/models", tags=["assets"])


def find_asset_model(session: Session, name: str, number: int | None) -> AssetModelRow:
    """By default, the active one."""
    asset = find_asset(session, name)
    query = select(AssetModelRow).filter_by(asset=asset, number=number or asset.active_model)
    if not (row := session.scalar(query)):
        raise no_such_model(name, number)
    return row


def no_such_model(name: str, number: int | None) -> SiteError:
    return SiteError(404, f'The asset "{name}" has no model {number}. List its models to see their numbers.')


def activate(row: AssetModelRow, audit: AuditLog) -> None:
    row.asset.active_model, row.waiting = row.number, None
    non_private = Manifest.model_validate_json(row.manifest).non_private
    audit.add(
        "activated", f"model {row.number} of asset {row.asset.name}", f"digest {row.digest}", non_private=non_private
    )


@router.get("")
def list_asset_models(session: Transaction, name: str, paging: Paging) -> schemas.Page[target_schemas.AssetModel]:
    query = select(AssetModelRow).filter_by(asset=find_asset(session, name)).order_by(AssetModelRow.number)
    return paging.page(session, query, _describe)


@router.get("/{number}")
def get_asset_model(session: Transaction, name: str, number: PathNumber) -> target_schemas.AssetModel:
    """With the report of its adaptation."""
    return _describe(find_asset_model(session, name, number))


@router.get("/{number}/weights", response_class=FileDownload)
def download_asset_model(site: ThisSite, session: Transaction, audit: Audit, name: str, number: PathNumber) -> Response:
    """The model's safetensors file, which `faultferry predict` and `faultferry.load` open."""
    content = site.model_bytes(find_asset_model(session, name, number).digest)
    audit.add("downloaded", f"model {number} of asset {name}")
    return FileDownload(content, headers=saved_as(f"{name}-{number}.safetensors"))


@router.get("/{number}/onnx", response_class=FileDownload)
async def export_asset_model(
    site: ThisSite, session: Transaction, audit: Audit, name: str, number: PathNumber
) -> Response:
    """The model as one ONNX file, which takes raw windows. The site needs the `export` extra."""
    return await in_turn("earlier exports", lambda: _export(site, session, audit, name, number))


def _export(site: Site, session: Session, audit: AuditLog, name: str, number: int) -> Response:
    from faultferry.exporting import to_onnx

    content = to_onnx(load_model(site, find_asset_model(session, name, number).digest))
    audit.add("exported", f"model {number} of asset {name}")
    return FileDownload(content, headers=saved_as(f"{name}-{number}.onnx"))


@router.post("/{number}/activate")
def activate_asset_model(
    session: Transaction, audit: Audit, name: str, number: PathNumber
) -> target_schemas.AssetModel:
    """Diagnoses use this model from now on. Activating an earlier one rolls back."""
    lock_for_writing(session)
    row = find_asset_model(session, name, number)
    activate(row, audit)
    return _describe(row)


def _describe(row: AssetModelRow) -> target_schemas.AssetModel:
    return target_schemas.AssetModel(
        asset=row.asset.name,
        number=row.number,
        source_version=row.pulled.version,
        digest=row.digest,
        pool=row.pool,
        active=row.number == row.asset.active_model,
        withdrawn=row.pulled.withdrawn,
        waiting=row.waiting,
        report=Manifest.model_validate_json(row.manifest).report,
        to_label=[target_schemas.Suggestion(**each) for each in row.to_label],
    )
