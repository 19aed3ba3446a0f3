"""Put the routes together."""

import threading
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from chainwf.service.accounts.providers import Provider
from chainwf.service.http.dependencies import API, COOKIE
from chainwf.service.http.editor import serve_editor
from chainwf.service.http.failures import Failure, handle_failures
from chainwf.service.http.frontage import Frontage, FrontageMiddleware
from chainwf.service.http.metrics import Metrics
from chainwf.service.http.middleware import PUBLIC, RequestMiddleware
from chainwf.service.http.routes import (
    alerts,
    authoring,
    changes,
    charts,
    dashboards,
    editor,
    events,
    files,
    health,
    logs,
    previews,
    projects,
    queries,
    results,
    runs,
    search,
    sessions,
    shippers,
    single_sign_on,
    status,
    teams,
    users,
    workflows,
    workspaces,
)
from chainwf.service.http.unread_bodies import UnreadBodyMiddleware
from chainwf.service.metadata.store import Store
from chainwf.service.sandbox.pool import Sandbox
from chainwf.version import VERSION

_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The gate checks who asks, so FastAPI cannot tell by itself."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = _SCHEMES
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC else [{name: []} for name in _SCHEMES]
        return schema


def build(
    store: Store,
    sandbox: Sandbox,
    stopping: threading.Event,
    most_upload: int,
    frontage: Frontage,
    provider: Provider | None,
) -> ASGIApp:
    app, metrics = routed(), Metrics(store)
    app.state.store, app.state.sandbox, app.state.stopping, app.state.metrics = store, sandbox, stopping, metrics
    app.state.provider = provider
    return UnreadBodyMiddleware(FrontageMiddleware(RequestMiddleware(app, store, metrics, most_upload), frontage))


def routed() -> FastAPI:
    app = _Api(
        title="chainwf",
        version=VERSION,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Failure, "description": "The request was refused."}},
    )
    # Routes are tried in order, so the busiest come first.
    for router in (workflows.busy, runs.busy, logs.busy):
        app.include_router(router, prefix=API)
    for module in (
        logs,
        shippers,
        workflows,
        runs,
        health,
        status,
        events,
        results,
        charts,
        dashboards,
        queries,
        authoring,
        changes,
        projects,
        editor,
        previews,
        files,
        search,
        alerts,
        sessions,
        single_sign_on,
        users,
        teams,
        workspaces,
    ):
        app.include_router(module.router, prefix=API)
    serve_editor(app)
    handle_failures(app)
    return app
