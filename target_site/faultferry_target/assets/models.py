"""An asset's numbered models, of which one is active."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.service import schemas, target_schemas
from faultferry.site.limiters import run_limited
from faultferry.site.store.database import lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.assets.loading import load_model
from faultferry_target.assets.rules import find_asset
from faultferry_target.tables import AssetModelRow


def find_asset_model(session: Session, name: str, number: int | None) -> AssetModelRow:
    """By default, the active one."""
    asset = find_asset(session, name)
    query = select(AssetModelRow).filter_by(asset=asset, number=number or asset.active_model)
    if not (row := session.scalar(query)):
        raise no_such_model(name, number)
    return row


def no_such_model(name: str, number: int | None) -> SiteError:
    return SiteError(404, f'The asset "{name}" has no model {number}. List its models to see their numbers.')


def activate(work: UnitOfWork, row: AssetModelRow) -> None:
    row.asset.active_model, row.waiting = row.number, None
    non_private = row.manifest.non_private
    work.audit(
        "activated", f"model {row.number} of asset {row.asset.name}", f"digest {row.digest}", non_private=non_private
    )


def list_asset_models(
    session: Session, name: str, paging: Paging, *, newest_first: bool = False
) -> schemas.Page[target_schemas.AssetModel]:
    query = select(AssetModelRow).filter_by(asset=find_asset(session, name))
    order = AssetModelRow.number.desc() if newest_first else AssetModelRow.number
    return paging.page(session, query.order_by(order), _describe)


def get_asset_model(session: Session, name: str, number: int) -> target_schemas.AssetModel:
    return _describe(find_asset_model(session, name, number))


def download_asset_model(work: UnitOfWork, name: str, number: int) -> bytes:
    content = work.site.model_bytes(find_asset_model(work.session, name, number).digest)
    work.audit("downloaded", f"model {number} of asset {name}")
    return content


async def export_asset_model(work: UnitOfWork, name: str, number: int) -> bytes:
    def export() -> bytes:
        from faultferry.exporting import to_onnx

        content = to_onnx(load_model(work.site, find_asset_model(work.session, name, number).digest))
        work.audit("exported", f"model {number} of asset {name}")
        return content

    return await run_limited("earlier exports", export)


def activate_asset_model(work: UnitOfWork, name: str, number: int) -> target_schemas.AssetModel:
    lock_for_writing(work.session)
    row = find_asset_model(work.session, name, number)
    activate(work, row)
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
        report=row.manifest.report,
        to_label=[target_schemas.Suggestion(**each) for each in row.to_label],
    )
