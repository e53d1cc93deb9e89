"""Figures for Prometheus. No label holds a user's text."""

from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hopsage.server.live import Live

_BUCKETS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30
_METHODS = {"GET", "POST", "DELETE"}


def registry_for(live: Live) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for name, meaning, read in (
        ("model_version", "The version being served.", lambda: live.model.origin.number),
        ("log_bytes", "Acknowledged writes that are not yet folded into a version.", lambda: live.model.origin.logged),
    ):
        Gauge(f"hopsage_{name}", meaning, registry=registry).set_function(read)
    return registry


def measured(app: ASGIApp, registry: CollectorRegistry) -> ASGIApp:
    labels = "method", "route", "status"
    seconds = Histogram("hopsage_request_seconds", "Time to answer.", labels, registry=registry, buckets=_BUCKETS)
    series = cache(seconds.labels)

    async def measure(scope: Scope, receive: Receive, send: Send) -> None:
        start, status = perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, note_status)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            series(method, getattr(scope.get("route"), "path_format", "other"), status).observe(perf_counter() - start)

    return measure
