"""The outermost middleware. It gives a request its id, logs and counts it, and answers for any unhandled error."""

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
        status = 0  # It stays 0 until the response has begun.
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
                response = problem(scope, 500, "internal_error", detail)
                await response(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Count the request, and write its log line."""
        # Only the route's template is kept, because a key could be in the client's own path, query or headers.
        route = getattr(scope.get("route"), "path", "")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        self.metrics.requests.labels(method, route, status).inc()
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        state = scope["state"]
        fields |= {name: state[name] for name in ("request_id", "workspace", "job_id") if name in state}
        # An id from the path is logged only once it has proved to be a job's.
        job_id = scope.get("path_params", {}).get("job_id", "")
        if is_id(job_id) and status < 400:
            fields["job_id"] = job_id
        is_passed_probe = route in PROBES and status == 200
        log.log(logging.DEBUG if is_passed_probe else logging.INFO, "request", extra=fields)
