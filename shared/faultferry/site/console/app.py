"""Putting a console on a site."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faultferry.site.console import administration, jobs, signing_in
from faultferry.site.console.failures import answer_with_pages
from faultferry.site.console.pages import Page, Pages
from faultferry.site.console.rendering import Console
from faultferry.site.http.access import CONSOLE
from faultferry.site.http.app import NO_TELEMETRY

STATIC = Path(__file__).parent / "static"
SHARED_PAGES = [signing_in.pages, jobs.pages, administration.pages]
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def mount_console(
    app: FastAPI, title: str, menu: dict[str, str], own: Sequence[Pages], texts: Mapping[str, str] = {}
) -> FastAPI:
    parts = [*SHARED_PAGES, *own]
    pages = {name: page for part in parts for name, page in part.by_name.items()}
    menu = menu | {"jobs": "Jobs", "tokens": "Tokens", "audit": "Audit"}
    app.state.console = Console(title, menu, pages, texts)

    console = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=NO_TELEMETRY)
    console.state = app.state
    answer_with_pages(console)
    for router in (signing_in.open_to_all, *(part.router for part in parts)):
        console.include_router(router)
    console.mount("/static", StaticFiles(directory=STATIC))
    for page in pages.values():
        _share_size_limit(page, app.state.file_routes)
    app.mount(CONSOLE, _with_headers(console))
    for path in ("/", CONSOLE):
        app.add_route(path, _to_console, include_in_schema=False)
    return app


def _share_size_limit(page: Page, limits: dict[str, int]) -> None:
    """A form may be as large as the REST call that it makes."""
    for path, size in list(limits.items()):
        if page.method == "POST" and any(re.fullmatch(f"POST {path}", call) for call in page.needs):
            limits[CONSOLE + re.sub(r"{\w+}", "[^/]+", page.path)] = size


async def _to_console(_: Request) -> Response:
    return RedirectResponse(f"{CONSOLE}/")


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return answer
