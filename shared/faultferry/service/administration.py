"""The routes that only an administrator has, at either site."""

from fastapi import APIRouter
from sqlalchemy import select

from faultferry.service import schemas
from faultferry.service.dependencies import ADMINISTRATOR_ONLY, Paging, Transaction
from faultferry.service.tables import AuditRow

router = APIRouter(tags=["administration"], dependencies=ADMINISTRATOR_ONLY)


@router.get("/audit")
def list_audit_log(session: Transaction, paging: Paging) -> schemas.Page[schemas.AuditEntry]:
    """Who did what, oldest first."""
    return paging.page(session, select(AuditRow).order_by(AuditRow.id), schemas.AuditEntry.model_validate)
