"""Who may call what. As middleware this covers every route, and refuses before the body is read."""

import re
from functools import cache

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from faultferry.service.schemas import Role
from faultferry.site.http.problems import problem
from faultferry.site.store.tokens import find_token

DOCS_ASSETS = "/docs/static"
CONSOLE = "/console"  # its pages have sessions in place of tokens, and check roles with `role_may`
NEEDS_NO_TOKEN = re.compile(rf"/(healthz|readyz|docs|openapi\.json)?|{DOCS_ASSETS}/.*|{CONSOLE}(/.*)?")

# For each role, patterns of "METHOD /path", in which * is one segment. An administrator may call anything.
Permissions = dict[Role, list[str]]
AT_EVERY_SITE: Permissions = {"read-only": ["GET /metrics"], "operator": ["GET /metrics"]}

bearer = HTTPBearer(auto_error=False)


def role_may(permissions: Permissions, role: Role, call: str) -> bool:
    """`call` is "METHOD /path"."""
    patterns = (*permissions.get(role, []), *AT_EVERY_SITE.get(role, []))
    return role == "administrator" or any(_compiled(pattern).fullmatch(call) for pattern in patterns)


def forbidden(role: Role) -> str:
    return f"The {role} role may not do this. Ask the site's administrator for another token."


def require_access(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await _refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guarded


async def _refusal(request: Request) -> Response | None:
    path, state = request.scope["path"], request.app.state
    if NEEDS_NO_TOKEN.fullmatch(path):
        return None
    given = await bearer(request)
    caller = await run_in_threadpool(find_token, state.site, given.credentials) if given else None
    if not caller:
        detail = "The token is missing, expired, revoked or another site's. Send one as `Authorization: Bearer TOKEN`."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})
    if not role_may(state.permissions, caller.role, f"{request.method} {path}"):
        return problem(403, forbidden(caller.role))
    request.state.caller = caller
    return None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("*", "[^/]+"))
