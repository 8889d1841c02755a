"""HTTP: the key, retries that cannot do a thing twice, and the service's problems as exceptions."""

import time
from typing import Any, TypeVar

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from reprior.core import errors

Answer = TypeVar("Answer", bound=BaseModel)
ERRORS: dict[int, type[errors.RepriorError]] = {
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InvalidInputError,
    429: errors.QueueFullError,
}
PASSING_STATUSES = (502, 503, 504)
FIRST_PAUSE_SECONDS = 0.25
# To answer a POST, the service may go through whole files, however large.
TIMEOUTS = {"POST": httpx.Timeout(60, connect=10, read=None)}
TIMEOUT = httpx.Timeout(60, connect=10)


class Transport:
    def __init__(self, url: str, api_key: str, retries: int) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise errors.InvalidInputError("bad_url", f"The URL is not valid: {error}") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise errors.InvalidInputError("bad_url", "The URL must start with http:// or https://, and name a host.")
        if not (api_key.isascii() and api_key.isprintable()):
            raise errors.InvalidInputError("bad_key", "The API key holds a character that a header cannot carry.")
        self._address = address.copy_with(userinfo=b"")
        self._retries = retries
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            # A proxy from the environment would take "this machine" to mean itself.
            mounts={"all://127.0.0.1": None, "all://localhost": None},
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, answer: type[Answer], method: str, route: str, **arguments: Any) -> Answer:
        response = self.send(method, route, **arguments)
        try:
            return answer.model_validate_json(response.content)
        except ValidationError as error:
            raise self._foreign(response) from error

    def send(
        self, method: str, route: str, *, repeatable: bool = False, key: str | None = None, **arguments: Any
    ) -> httpx.Response:
        """A request that may have arrived is sent again only if it is a GET or `repeatable`, or has a `key`."""
        repeatable = repeatable or method == "GET" or key is not None
        headers = {} if key is None else {"Idempotency-Key": key}
        if "json" in arguments:
            arguments["content"] = to_json(arguments.pop("json"))
            headers["Content-Type"] = "application/json"
        arguments |= {"headers": headers, "timeout": TIMEOUTS.get(method, TIMEOUT)}
        pauses = [min(FIRST_PAUSE_SECONDS * 2**attempt, 30) for attempt in range(self._retries)]
        while True:
            try:
                response = self._http.request(method, route, **arguments)
            except httpx.RequestError as error:
                if not (pauses and (repeatable or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout))):
                    message = f"No answer from {self._address}: {error}. Check the URL, and that the service runs."
                    raise errors.UnavailableError("unreachable", message) from error
            else:
                if response.is_success:
                    return response
                if not (pauses and repeatable and response.status_code in PASSING_STATUSES):
                    raise self._failure(response)
            time.sleep(pauses.pop(0))

    def _failure(self, response: httpx.Response) -> errors.RepriorError:
        if response.headers.get("content-type") != "application/problem+json":
            return self._foreign(response)
        problem = orjson.loads(response.content)
        kind = errors.UnavailableError if response.is_server_error else ERRORS.get(response.status_code)
        return (kind or errors.RepriorError)(problem.get("code", "refused"), problem.get("detail", "Refused."))

    def _foreign(self, response: httpx.Response) -> errors.RepriorError:
        status = f"{response.status_code} {response.reason_phrase}"
        message = f"{self._address} answered {status}, and not as Reprior does. Check the URL and any proxy."
        return errors.UnavailableError("foreign_answer", message)


def to_json(value: Any) -> bytes:
    """Arrays, series and NumPy's numbers become plain values."""
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise errors.InvalidInputError("not_json", f"A value cannot be sent as JSON: {error}.") from error


def _plain(value: Any) -> Any:
    return value.to_numpy() if hasattr(value, "to_numpy") else value.tolist()
