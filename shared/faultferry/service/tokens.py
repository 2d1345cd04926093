"""Bearer tokens. The database holds only their hashes."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from faultferry.files import write_atomically
from faultferry.service.settings import TOKEN_FILE
from faultferry.service.site import Site
from faultferry.service.tables import Role, TokenRow


def issue_token(session: Session, name: str, role: Role, models: Sequence[str] = ()) -> str:
    token = f"ff_{secrets.token_urlsafe(32)}"
    session.add(TokenRow(name=name, role=role, hash=_hash(token), models=list(models)))
    return token


def find_token(site: Site, token: str) -> TokenRow | None:
    with site.sessions() as session:
        return session.scalar(select(TokenRow).where(TokenRow.hash == _hash(token)))


def ensure_admin_token(site: Site) -> None:
    """Write a token on first start. One that is lost is replaced by deleting its file and restarting."""
    path = site.home / TOKEN_FILE
    if path.exists() and find_token(site, path.read_text().strip()):
        return
    with site.sessions.begin() as session:
        session.execute(delete(TokenRow).filter_by(name="admin", role="administrator"))
        write_atomically(path, f"{issue_token(session, 'admin', 'administrator')}\n".encode(), mode=0o600)


def _hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
