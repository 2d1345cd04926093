"""The web application that both sites are built on."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi_offline import FastAPIOffline
from sqlalchemy import select

from faultferry.errors import SiteError
from faultferry.service import administration, jobs
from faultferry.service.access import DOCS_ASSETS, Permissions, bearer, check_access
from faultferry.service.body_limits import limit_bodies
from faultferry.service.dependencies import Transaction
from faultferry.service.problems import answer_with_problems
from faultferry.service.schemas import Problem
from faultferry.service.site import Site
from faultferry.service.supervisor import Supervisor

MAX_FILES = 10_000

health = APIRouter(tags=["health"])


def create_app(site: Site, routers: Sequence[APIRouter], permissions: Permissions, task_name: str) -> FastAPI:
    """`task_name` is the `module:function` that runs this site's jobs. Only the worker imports it."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with Supervisor(site, task_name) as app.state.supervisor:
            yield

    app = FastAPIOffline(
        title=f"FaultFerry {site.kind} site",
        version=version("faultferry"),
        lifespan=lifespan,
        redirect_slashes=False,  # behind a proxy, the redirect would point at plain HTTP
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_files": MAX_FILES, "max_fields": 2 * MAX_FILES + 100, "max_part_size": 2**14},
    )
    app.state.site, app.state.permissions = site, permissions
    app.add_middleware(limit_bodies)
    app.middleware("http")(check_access)
    answer_with_problems(app)
    app.include_router(health)
    for router in (*routers, jobs.router, administration.router):
        app.include_router(router, prefix="/v1", dependencies=[Depends(bearer)], responses={"4XX": {"model": Problem}})
    return app


@health.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "alive"}


@health.get("/readyz")
def is_ready(request: Request, session: Transaction) -> dict[str, str]:
    """The database answers and the worker is running."""
    session.execute(select(1))
    if not request.app.state.supervisor.worker_is_alive:
        raise SiteError(503, "The worker is not running. The site's log says why.")
    return {"status": "ready"}
