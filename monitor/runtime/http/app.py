"""Build the HTTP application from the parts that this process runs."""

from __future__ import annotations

import secrets
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.sessions import SessionMiddleware

from monitor.errors import MonitorError
from monitor.infra.clock import TRUSTED
from monitor.infra.service import Check, Service
from monitor.newsroom.desk.verdicts import Refusal
from monitor.newsroom.web.access import Access
from monitor.newsroom.web.desk import desk_routes
from monitor.newsroom.web.ownership import Ownership
from monitor.newsroom.web.pages import STATIC, page_routes
from monitor.newsroom.web.sign_in import session_routes
from monitor.runtime.http.components import Components
from monitor.runtime.http.errors import error_response
from monitor.runtime.http.middleware import limit_size, wait_for_desk
from monitor.runtime.http.revisions import revision_routes
from monitor.settings import Settings


def build_app(service: Service, settings: Settings, components: Components) -> FastAPI:
    # FastAPI's own docs pages load their scripts from another site.
    app = FastAPI(title="Headline Monitor", version=version("headline-monitor"), docs_url=None, redoc_url=None)
    access = Access(settings, components.desk.board.db if components.desk else None)
    bearer = [Depends(HTTPBearer(auto_error=False))]
    app.middleware("http")(partial(wait_for_desk, components))
    app.middleware("http")(limit_size)
    app.middleware("http")(access.guard)
    app.add_exception_handler(MonitorError, error_response)
    app.add_exception_handler(Refusal, error_response)
    app.add_exception_handler(RequestValidationError, error_response)
    app.mount("/static", StaticFiles(directory=STATIC))
    if components.inbox or components.desk:
        app.include_router(revision_routes(settings, access, components), dependencies=bearer)
    if components.desk:
        owners = Ownership(components.desk.board.db, settings.brands)
        app.include_router(desk_routes(access, components.desk, owners), dependencies=bearer)
        app.include_router(page_routes(access, components.desk, owners, settings.all_brands))
        app.include_router(session_routes(settings, access))
    if components.desk and settings.oidc:
        # This cookie lasts only while an editor is away at the provider, so its key need not outlive the process.
        is_secure = str(settings.desk_url).startswith("https:")
        name, key = f"{access.cookie}_signing_in", secrets.token_hex()
        app.add_middleware(SessionMiddleware, key, name, max_age=900, https_only=is_secure)

    @app.get("/docs", include_in_schema=False)
    def docs() -> FileResponse:
        return FileResponse(STATIC / "api.html")

    @app.get("/metrics", response_class=Response)
    def metrics(request: Request) -> Response:
        """Prometheus metrics. They count every brand, so at `desk_url` with a provider they are an administrator's."""
        if (
            settings.oidc
            and access.is_at_public_address(request)
            and access.require(request, "admin").brands("admin").names
        ):
            raise HTTPException(403, "The metrics count every brand.")
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def health() -> JSONResponse:
        """503 when the process cannot make progress."""
        return _health_response(service.health)

    @app.get("/readyz")
    async def readiness() -> JSONResponse:
        """503 also while the model loads or the worker joins its group."""
        return _health_response(service.health + service.readiness)

    return app


def _health_response(checks: list[Check]) -> JSONResponse:
    problems = [problem for check in checks if (problem := check())]
    # A wrong clock is only a warning: revisions are still decided, and a restart would not correct it.
    warnings = {"warnings": [warning]} if (warning := TRUSTED.warning) else {}
    answer = {"status": "failing" if problems else "ok", "problems": problems, **warnings}
    return JSONResponse(answer, 503 if problems else 200)
