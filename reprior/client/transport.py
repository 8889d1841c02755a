"""Send the client's requests, retry those that are safe to repeat, and raise the service's problems as exceptions."""

from typing import Any, TypeVar

import httpx
import orjson
from pydantic import BaseModel, ValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from reprior.core import errors

Answer = TypeVar("Answer", bound=BaseModel)
ERROR_TYPES: dict[int, type[errors.RepriorError]] = {
    403: errors.ForbiddenError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InvalidInputError,
    429: errors.QueueFullError,
}
TRANSIENT_STATUSES = (502, 503, 504)
# Each pause before a retry is twice as long as the one before.
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30
TIMEOUT = httpx.Timeout(60, connect=10)
# To answer a POST, the service may go through whole files, however large.
POST_TIMEOUT = httpx.Timeout(60, connect=10, read=None)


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
        self._address = address.copy_with(userinfo=b"")  # Messages show it, so it has no password.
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
        """Send a request, and read the response as an `answer`."""
        response = self.send(method, route, **arguments)
        try:
            return answer.model_validate_json(response.content)
        except ValidationError as error:
            raise self._foreign_answer(response) from error

    def send(
        self, method: str, route: str, *, repeatable: bool = False, key: str | None = None, **arguments: Any
    ) -> httpx.Response:
        """A request that may have arrived is sent again only if it is a GET or `repeatable`, or has a `key`."""
        repeatable = repeatable or method == "GET" or key is not None
        headers = {} if key is None else {"Idempotency-Key": key}
        if "json" in arguments:
            arguments["content"] = to_json(arguments.pop("json"))
            headers["Content-Type"] = "application/json"
        timeout = POST_TIMEOUT if method == "POST" else TIMEOUT

        def send_once() -> httpx.Response:
            return self._http.request(method, route, headers=headers, timeout=timeout, **arguments).raise_for_status()

        retrying = Retrying(
            retry=retry_if_exception(lambda error: _may_retry(error, repeatable)),
            wait=wait_exponential(multiplier=FIRST_PAUSE_SECONDS, max=LONGEST_PAUSE_SECONDS),
            stop=stop_after_attempt(self._retries + 1),
            reraise=True,
        )
        try:
            return retrying(send_once)
        except httpx.HTTPStatusError as error:
            raise self._error_of(error.response) from None
        except httpx.RequestError as error:
            message = f"No answer from {self._address}: {error}. Check the URL, and that the service runs."
            raise errors.UnavailableError("unreachable", message) from error

    def _error_of(self, response: httpx.Response) -> errors.RepriorError:
        if response.headers.get("content-type") != "application/problem+json":
            return self._foreign_answer(response)
        problem = orjson.loads(response.content)
        code = problem.get("code", "refused")
        message = problem.get("detail", "Refused.")
        if response.is_server_error:
            return errors.UnavailableError(code, message)
        error_type = ERROR_TYPES.get(response.status_code, errors.RepriorError)
        return error_type(code, message)

    def _foreign_answer(self, response: httpx.Response) -> errors.RepriorError:
        status = f"{response.status_code} {response.reason_phrase}"
        message = f"{self._address} answered {status}, and not as Reprior does. Check the URL and any proxy."
        return errors.UnavailableError("foreign_answer", message)


def _may_retry(error: BaseException, repeatable: bool) -> bool:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return True  # The request has not arrived, so it cannot take effect twice.
    if isinstance(error, httpx.HTTPStatusError):
        return repeatable and error.response.status_code in TRANSIENT_STATUSES
    return repeatable and isinstance(error, httpx.RequestError)


def to_json(value: Any) -> bytes:
    """Arrays, series and NumPy's numbers become plain values."""
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise errors.InvalidInputError("not_json", f"A value cannot be sent as JSON: {error}.") from error


def _plain(value: Any) -> Any:
    """orjson calls this until it has a type that it knows, so a series becomes an array, and then a list."""
    return value.to_numpy() if hasattr(value, "to_numpy") else value.tolist()
