"""How large a request's body may be."""

import re

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from faultferry.site.http.problems import problem

# The most bytes for each pattern of a path that takes files, which are spooled to disk. The rest are held in memory.
FileRoutes = dict[str, int]
MAX_OTHER_BYTES = 2**20


def limit_bodies(app: ASGIApp) -> ASGIApp:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        limits = scope["app"].state.file_routes
        most = next((size for path, size in limits.items() if re.fullmatch(path, scope["path"])), MAX_OTHER_BYTES)
        if int(Headers(scope=scope).get("content-length", 0)) > most:
            # Starlette would answer in plain text, and leave the client to send the rest.
            detail = f"The request is over this route's limit of {most >> 20:,} MiB. Send less at a time."
            return await problem(413, detail, {"Connection": "close"})(scope, receive, send)
        return await RequestBodyLimitMiddleware(app, most)(scope, receive, send)

    return limited
