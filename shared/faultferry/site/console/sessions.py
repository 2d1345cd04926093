"""Who is signed in. The database knows, so any API process can answer, and the cookie is never a token."""

import secrets
from datetime import UTC, datetime, timedelta

from fastapi import Request, Response
from sqlalchemy import JSON, ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from faultferry.site.http.access import CONSOLE
from faultferry.site.store.reserve import use_reserve
from faultferry.site.store.tables import Base, TokenRow
from faultferry.site.store.tokens import hash_of

LIFETIME = timedelta(hours=12)


class SignInRow(Base):
    __tablename__ = "sign_ins"

    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"))
    hash: Mapped[str] = mapped_column(unique=True)  # of the cookie
    notice: Mapped[list[str]] = mapped_column(JSON)  # what the next page says of the last action
    token: Mapped[TokenRow] = relationship(lazy="joined")


def start_session(request: Request, session: Session, token: TokenRow, response: Response) -> None:
    use_reserve(session)
    cookie = secrets.token_urlsafe(32)
    replaced = SignInRow.hash == hash_of(_cookie(request))
    session.execute(delete(SignInRow).where(replaced | (SignInRow.created_at < datetime.now(UTC) - LIFETIME)))
    session.add(SignInRow(token_id=token.id, hash=hash_of(cookie), notice=[]))
    secure = str(request.app.state.public_url).startswith("https")  # also behind a proxy, where requests are plain
    response.set_cookie(_cookie_name(request), cookie, path=CONSOLE, secure=secure, httponly=True, samesite="strict")


def find_session(request: Request) -> SignInRow | None:
    now = datetime.now(UTC)
    query = select(SignInRow).where(SignInRow.hash == hash_of(_cookie(request)), SignInRow.created_at > now - LIFETIME)
    with request.app.state.site.sessions() as session:
        row: SignInRow | None = session.scalar(query)
    return None if row and row.token.expires_at and row.token.expires_at <= now else row


def end_session(request: Request, session: Session, response: Response) -> None:
    use_reserve(session)
    session.execute(delete(SignInRow).filter_by(hash=hash_of(_cookie(request))))
    response.delete_cookie(_cookie_name(request), path=CONSOLE)


def form_token(request: Request) -> str:
    """What each form carries, to prove that it came from one of this session's pages."""
    return hash_of(f"form {_cookie(request)}")


def _cookie_name(request: Request) -> str:
    # Browsers keep one set of cookies for all the ports of a host.
    return f"faultferry-{request.app.state.site.kind}-{request.url.port or 'default'}"


def _cookie(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")
