"""The REST route that lists the fleet."""

from typing import Annotated

from fastapi import APIRouter, Query

from faultferry.service import schemas, target_schemas
from faultferry.site.http.dependencies import (
    Transaction,
)
from faultferry.site.store.paging import Paging
from faultferry_target.fleet import rules

router = APIRouter(prefix="/assets", tags=["assets"])


class FleetPage(target_schemas.FleetFilter, Paging):
    pass


@router.get("")
def list_assets(session: Transaction, query: Annotated[FleetPage, Query()]) -> schemas.Page[target_schemas.Asset]:
    """The fleet, with each asset's active model, latest diagnosis and whatever is amiss."""
    return rules.list_assets(session, query, query)
