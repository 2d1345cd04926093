"""Giving each request an id, a line in the log, a place in the metrics, and an answer whatever fails."""

import logging
import time
import uuid
from http import HTTPMethod

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faultferry.site import logs, metrics
from faultferry.site.http.access import CONSOLE
from faultferry.site.http.problems import problem_for

ROUTINE = ("/healthz", "/readyz", "/metrics")
PREFIXES = ("/v1", CONSOLE)  # which the pattern of an included route may lack
CLIENT_LEFT = 499

log = logging.getLogger(__name__)


def observe(app: ASGIApp) -> ASGIApp:
    async def observed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        logs.request_id.set(request_id := uuid.uuid4().hex)
        start, status = time.perf_counter(), CLIENT_LEFT

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await app(scope, receive, send_with_id)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status != CLIENT_LEFT:  # the answer has begun, and can only be cut off
                raise
            await problem_for(error)(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - start)

    return observed


def _record(scope: Scope, status: int, seconds: float) -> None:
    route = _route(scope)
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    metrics.count_request(method, route, status, seconds)
    caller = getattr(scope.get("state", {}).get("caller"), "name", None)
    fields = logs.with_fields(method=method, route=route, status=status, seconds=round(seconds, 4), caller=caller)
    log.log(logging.DEBUG if route in ROUTINE and status == 200 else logging.INFO, "request", extra=fields)


def _route(scope: Scope) -> str:
    """Its pattern, since a path or a query is the caller's text: it may hold a secret, and has no bound."""
    if (pattern := getattr(scope.get("route"), "path", None)) is None:
        return "none"
    prefix = next((each for each in PREFIXES if scope["path"].startswith(each)), "")
    return prefix + str(pattern).removeprefix(prefix)
