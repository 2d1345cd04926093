"""Bearer tokens. The database holds only their hashes."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from faultferry.files import write_atomically
from faultferry.service.schemas import IssuedToken, Role
from faultferry.site.settings import TOKEN_FILE
from faultferry.site.store.database import insert_new
from faultferry.site.store.site import Site
from faultferry.site.store.tables import TokenRow

FIRST_ADMINISTRATOR = "admin"
# Built once, since every request runs it.
_UNEXPIRED = select(TokenRow.__table__).where(
    TokenRow.hash == bindparam("hash"), TokenRow.expires_at.is_(None) | (TokenRow.expires_at > bindparam("now"))
)


def issue_token(
    session: Session, name: str, role: Role, days: float | None = None, models: Sequence[str] = ()
) -> IssuedToken:
    token = f"ff_{secrets.token_urlsafe(32)}"
    expires_at = datetime.now(UTC) + timedelta(days) if days else None
    session.add(TokenRow(name=name, role=role, hash=hash_of(token), models=list(models), expires_at=expires_at))
    insert_new(session, f'There is already a token or a partner "{name}". Revoke it, or choose another name.')
    return IssuedToken(name=name, role=role, expires_at=expires_at, token=token)


def find_token(site: Site, token: str) -> TokenRow | None:
    with site.engine.connect() as connection:
        row = connection.execute(_UNEXPIRED, {"hash": hash_of(token), "now": datetime.now(UTC)}).first()
    return TokenRow(**row._asdict()) if row else None


def ensure_admin_token(site: Site) -> None:
    """Write a token on first start. One that is lost is replaced by deleting its file and restarting."""
    path = site.secrets / TOKEN_FILE
    with site.writing() as session:
        if path.exists() and find_token(site, path.read_text(errors="replace").strip()):
            return
        session.execute(delete(TokenRow).filter_by(name=FIRST_ADMINISTRATOR))
        issued = issue_token(session, FIRST_ADMINISTRATOR, "administrator")
        write_atomically(path, f"{issued.token}\n".encode(), mode=0o600)


def hash_of(token: str) -> str:
    # A token or a cookie is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
