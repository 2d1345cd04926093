"""Assets, each one machine or sensor position."""

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.service import schemas
from faultferry.service.database import insert_new, one
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Audit, Paging, ThisSite, Transaction
from faultferry.service.recordings import Shelf
from faultferry.service.site import Site
from faultferry_target.pulled import find_pulled
from faultferry_target.tables import AssetModelRow, AssetRow

router = APIRouter(prefix="/assets", tags=["assets"], dependencies=ADMINISTRATOR_ONLY)


def find_asset(session: Session, name: str) -> AssetRow:
    return one(session, select(AssetRow).filter_by(name=name), f'There is no asset "{name}". Create it first.')


@router.post("", status_code=201)
def create_asset(site: ThisSite, session: Transaction, audit: Audit, new: schemas.NewAsset) -> schemas.Asset:
    """The asset starts with the pulled model as its model 1, so it can diagnose at once."""
    pulled = find_pulled(session, new.model, new.source)
    asset = AssetRow(name=new.name, source=pulled.source, model=pulled.name, active_model=1)
    session.add(AssetModelRow(asset=asset, pulled=pulled, number=1, digest=pulled.digest, manifest=pulled.manifest))
    insert_new(session, f'There is already an asset "{new.name}". Upload to it, or choose another name.')
    audit.add("created", f"asset {new.name}", f"with {pulled.name} version {pulled.version}")
    return _describe(site, session, asset)


@router.get("")
def list_assets(site: ThisSite, session: Transaction, paging: Paging) -> schemas.Page[schemas.Asset]:
    return paging.page(session, select(AssetRow).order_by(AssetRow.name), lambda row: _describe(site, session, row))


@router.get("/{name}")
def get_asset(site: ThisSite, session: Transaction, name: str) -> schemas.Asset:
    return _describe(site, session, find_asset(session, name))


def _describe(site: Site, session: Session, asset: AssetRow) -> schemas.Asset:
    return schemas.Asset(
        name=asset.name,
        source=asset.source.name,
        model=asset.model,
        recordings=Shelf(site, session, asset).count(),
        active_model=asset.active_model,
    )
