"""The routes for one model, and what stands in front of them."""

from importlib import metadata
from typing import Literal

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.types import ASGIApp

from hopsage.server.answers import REFUSALS, explain_errors
from hopsage.server.explorer.routes import PAGE_FILES, explorer_routes, page_routes
from hopsage.server.guard import Access, Guard
from hopsage.server.lists import list_routes
from hopsage.server.live import Live
from hopsage.server.metrics import measured, registry_for
from hopsage.server.predictions import prediction_routes
from hopsage.server.shapes import MOST_BYTES
from hopsage.server.shortcut import with_shortcuts
from hopsage.server.writes import TOKEN, write_routes


class Health(BaseModel):
    status: Literal["ok"]
    version: int


def build_app(live: Live, access: Access) -> ASGIApp:
    api = FastAPI(
        title=f"hopsage {live.model.kind}",
        version=metadata.version("hopsage"),
        docs_url=None,  # these two pages load their scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        responses=REFUSALS,
        max_body_size=MOST_BYTES,
    )
    explain_errors(api)
    registry, for_reads = registry_for(live), [] if access.loopback else [TOKEN]

    @api.get("/health", tags=["server"])
    async def health() -> Health:
        return Health(status="ok", version=live.model.origin.number)

    @api.get("/metrics", tags=["server"], dependencies=for_reads, response_class=PlainTextResponse)
    def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    reads, shortcuts = (list_routes if live.model.kind == "recommender" else prediction_routes)(live)
    app = with_shortcuts(api, reads, shortcuts)
    for router in reads, explorer_routes(live):
        api.include_router(router, dependencies=for_reads)
    for router in write_routes(live), page_routes():
        api.include_router(router)
    return measured(Guard(app, access, live.writable, frozenset(["/health", *PAGE_FILES])), registry)
