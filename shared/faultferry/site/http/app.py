"""The web application that both sites are built on."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from sqlalchemy import select

from faultferry.errors import SiteError
from faultferry.service.schemas import Problem
from faultferry.site import metrics
from faultferry.site.http import routes
from faultferry.site.http.access import DOCS_ASSETS, Permissions, bearer, require_access
from faultferry.site.http.body_limits import FileRoutes, limit_bodies
from faultferry.site.http.dependencies import ThisSite, Transaction
from faultferry.site.http.observing import observe
from faultferry.site.http.problems import answer_with_problems
from faultferry.site.store.outages import MAKE_ROOM
from faultferry.site.store.reserve import has_room
from faultferry.site.store.site import Site

MAX_FILES = 10_000
NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}

health = APIRouter(tags=["health"])


def create_app(site: Site, routers: Sequence[APIRouter], permissions: Permissions, file_routes: FileRoutes) -> FastAPI:
    """A site's REST application, from its own routes and the shared ones."""
    app = FastAPIOffline(
        title=f"FaultFerry {site.kind} site",
        version=version("faultferry"),
        redirect_slashes=False,  # behind a proxy, the redirect would point at plain HTTP
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=NO_TELEMETRY,
        form_limits={"max_files": MAX_FILES, "max_fields": 2 * MAX_FILES + 100, "max_part_size": 2**14},
    )
    app.state.site, app.state.permissions = site, permissions
    app.state.supervisor, app.state.slow_imports, app.state.collectors = None, [], []
    app.state.file_routes = dict(file_routes)
    app.add_middleware(limit_bodies)
    app.add_middleware(require_access)
    app.add_middleware(observe)
    answer_with_problems(app)
    app.include_router(health)
    for router in (*routers, routes.jobs, routes.administration):
        app.include_router(router, prefix="/v1", dependencies=[Depends(bearer)], responses={"4XX": {"model": Problem}})
    return app


@health.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "alive"}


@health.get("/readyz")
def is_ready(request: Request, site: ThisSite, session: Transaction) -> dict[str, str]:
    """The database and the storage answer, the disk has room, and this process's workers have come up."""
    session.execute(select(1))
    site.storage.check()
    if not (has_room(site.home) and site.storage.has_room()):
        raise SiteError(503, f"The site's disk is full, or takes no writes. {MAKE_ROOM}")
    if (supervisor := request.app.state.supervisor) and not supervisor.has_started:
        raise SiteError(503, "The workers have not started yet. If that lasts, the site's log says why.")
    return {"status": "ready"}


@health.get("/metrics", response_class=Response, dependencies=[Depends(bearer)])
def get_metrics(request: Request, session: Transaction) -> Response:
    """For Prometheus. It needs a token, since the names of the classes are private."""
    return Response(metrics.exposition(session, request.app.state.collectors), media_type=metrics.MEDIA_TYPE)
