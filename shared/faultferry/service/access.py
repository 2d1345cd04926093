"""Who may call what. As middleware this covers every route, and refuses before the body is read."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from faultferry.service.problems import problem
from faultferry.service.schemas import Role
from faultferry.service.tokens import find_token

OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")
DOCS_ASSETS = "/docs/static"

# For each role, patterns of "METHOD /path", in which * is one segment. An administrator may call anything.
Permissions = dict[Role, list[str]]

bearer = HTTPBearer(auto_error=False)


async def check_access(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    path = request.scope["path"]
    if path in OPEN_PATHS or path.startswith(f"{DOCS_ASSETS}/"):
        return await proceed(request)
    given = await bearer(request)
    caller = await run_in_threadpool(find_token, request.app.state.site, given.credentials) if given else None
    if not caller:
        detail = "The token is missing, expired, revoked or another site's. Send one as `Authorization: Bearer TOKEN`."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})
    patterns = (pattern.replace("*", "[^/]+") for pattern in request.app.state.permissions.get(caller.role, []))
    if caller.role != "administrator" and not any(re.fullmatch(each, f"{request.method} {path}") for each in patterns):
        return problem(403, f"The {caller.role} role may not do this. Ask the site's administrator for another token.")
    request.state.caller = caller
    return await proceed(request)
