"""Bearer tokens. The database holds only their hashes."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from faultferry.errors import SiteError
from faultferry.files import write_atomically
from faultferry.service.connection import TOKEN_FILE
from faultferry.service.schemas import IssuedToken, NewToken, Page, Role, Token
from faultferry.site.store.database import find_one, insert_new
from faultferry.site.store.paging import Paging
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.site import Site
from faultferry.site.store.tables import TokenRow
from faultferry.site.store.unit_of_work import UnitOfWork

FIRST_ADMINISTRATOR = "admin"
_STAFF = select(TokenRow).where(TokenRow.role != "partner").order_by(TokenRow.name)
# Built once, since every request runs it.
_UNEXPIRED = select(TokenRow.__table__).where(
    TokenRow.hash == bindparam("hash"), TokenRow.expires_at.is_(None) | (TokenRow.expires_at > bindparam("now"))
)


def create_token(work: UnitOfWork, new: NewToken, roles: Collection[Role]) -> IssuedToken:
    """`roles` are those that this site has, beside the administrator."""
    if new.role not in ("administrator", *roles):
        raise SiteError(422, f"A {work.site.kind} site has nothing for the {new.role} role to do. Choose another.")
    issued = issue_token(work.session, new.name, new.role, new.days)
    work.audit("created", f"token {new.name}", new.role)
    return issued


def list_tokens(session: Session, paging: Paging) -> Page[Token]:
    return paging.page(session, _STAFF, Token.model_validate)


def revoke_token(work: UnitOfWork, name: str) -> Token:
    use_reserve(work.session)
    if name == FIRST_ADMINISTRATOR:
        raise SiteError(409, "That would lock you out. To replace this token, delete admin.token and restart the site.")
    missing = f'There is no token "{name}". List the tokens to see their names.'
    work.session.delete(row := find_one(work.session, _STAFF.filter_by(name=name), missing))
    work.audit("revoked", f"token {name}")
    return Token.model_validate(row)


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
