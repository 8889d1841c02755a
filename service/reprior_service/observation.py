"""The outermost layer: a request's id, its log line and its metrics, and a problem for any fault left unhandled."""

import logging
import secrets
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reprior.core.logs import log_context
from reprior.store.records import is_id
from reprior_service.access import PROBES
from reprior_service.metrics import Metrics
from reprior_service.problems import problem

log = logging.getLogger("reprior.api")
NO_SNIFFING = (b"x-content-type-options", b"nosniff")


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id = secrets.token_hex(16)
        started = time.perf_counter()
        status = 0
        state = scope.setdefault("state", {})
        state["request_id"] = request_id

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode()), NO_SNIFFING]
            await send(message)

        try:
            with log_context(request_id=request_id):
                await self.app(scope, receive, send_with_id)
        except Exception:
            log.exception("request failed", extra={"request_id": request_id})
            if not status:
                detail = f"The server failed. Its log has the cause, under the request_id {request_id}."
                await problem(scope, 500, "internal_error", detail)(scope, receive, send_with_id)
        finally:
            # The route's template, never the client's own path, query or headers: a key could be in any of them.
            route = getattr(scope.get("route"), "path", "")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
            seconds = time.perf_counter() - started
            self.metrics.requests.labels(method, route, status).inc()
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            if is_id(job_id := scope.get("path_params", {}).get("job_id", "")) and status < 400:
                state["job_id"] = job_id
            known = {name: state[name] for name in ("request_id", "workspace", "job_id") if name in state}
            log.log(
                logging.DEBUG if route in PROBES and status == 200 else logging.INFO, "request", extra=fields | known
            )
