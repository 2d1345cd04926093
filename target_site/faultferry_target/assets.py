"""Assets, each one machine or sensor position."""

from fastapi import APIRouter
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from faultferry.service import schemas, target_schemas
from faultferry.service.database import insert_new, lock_for_writing, one
from faultferry.service.dependencies import Audit, Paging, ThisSite, Transaction
from faultferry.service.recordings import Shelf, delete_owner
from faultferry.service.site import Site
from faultferry_target.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow, PulledRow

router = APIRouter(prefix="/assets", tags=["assets"])


def find_asset(session: Session, name: str) -> AssetRow:
    return one(session, select(AssetRow).filter_by(name=name), f'There is no asset "{name}". Create it first.')


@router.post("", status_code=201)
def create_asset(
    site: ThisSite, session: Transaction, audit: Audit, new: target_schemas.NewAsset
) -> target_schemas.Asset:
    """The asset starts with the pulled model as its model 1, so it can diagnose at once."""
    pulled = find_pulled(session, new.model, new.source)
    asset = AssetRow(name=new.name, source=pulled.source, model=pulled.name, active_model=1)
    session.add(AssetModelRow(asset=asset, pulled=pulled, number=1, digest=pulled.digest, manifest=pulled.manifest))
    insert_new(session, f'There is already an asset "{new.name}". Upload to it, or choose another name.')
    audit.add("created", f"asset {new.name}", f"with {pulled.name} version {pulled.version}")
    return _describe(site, session, asset)


@router.get("")
def list_assets(site: ThisSite, session: Transaction, paging: Paging) -> schemas.Page[target_schemas.Asset]:
    return paging.page(session, select(AssetRow).order_by(AssetRow.name), lambda row: _describe(site, session, row))


@router.get("/{name}")
def get_asset(site: ThisSite, session: Transaction, name: str) -> target_schemas.Asset:
    return _describe(site, session, find_asset(session, name))


@router.delete("/{name}")
def delete_asset(site: ThisSite, session: Transaction, audit: Audit, name: str) -> target_schemas.Asset:
    """Deletes its recordings, its diagnoses and its adapted models too."""
    lock_for_writing(session)
    described = _describe(site, session, asset := find_asset(session, name))
    for table in (DiagnosisRow, AssetModelRow):
        session.execute(delete(table).filter_by(asset_id=asset.id))
    delete_owner(site, session, asset)
    audit.add("deleted", f"asset {name}", f"{described.recordings} recordings")
    session.commit()  # first, so that a crash cannot leave a model without its file
    lock_for_writing(session)
    site.models.keep_only(set(session.scalars(select(PulledRow.digest).union(select(AssetModelRow.digest)))))
    return described


def _describe(site: Site, session: Session, asset: AssetRow) -> target_schemas.Asset:
    active = select(AssetModelRow).filter_by(asset=asset, number=asset.active_model)
    return target_schemas.Asset(
        name=asset.name,
        source=asset.source.name,
        model=asset.model,
        recordings=Shelf(site, session, asset).count(),
        active_model=asset.active_model,
        withdrawn=session.scalars(active).one().pulled.withdrawn,
    )
