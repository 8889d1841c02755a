"""One JSON object a line on stderr, with the request's or job's id, and with no secrets."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from reprior.core.settings import Settings, split_commas

_context: ContextVar[Mapping[str, object]] = ContextVar("log_context")
_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "color_message"}
_PASSWORD = re.compile(r"(://[^/\s:@]*:)\S+(?=@)|(password=)[^\s&]+")
_CHATTY = ("alembic", "celery", "kombu", "botocore", "aiobotocore", "httpx", "onnxscript", "onnx_ir")


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    """Add fields, such as `job_id`, to every line that is logged inside the block."""
    token = _context.set({**_context.get({}), **fields})
    try:
        yield
    finally:
        _context.reset(token)


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        fields = {"message": record.getMessage(), **_context.get({})}
        fields |= {name: value for name, value in record.__dict__.items() if name not in _STANDARD}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(head | {name: self._hidden(value) for name, value in fields.items()})

    def _hidden(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        text = _PASSWORD.sub(r"\1\2***", str(value))
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def configure_logging(settings: Settings | None = None) -> None:
    """Fields passed as `extra` become keys. API keys and the passwords in URLs are masked wherever they appear."""
    api_keys = (settings or Settings()).api_keys
    secrets = [pair.split(":", 1)[-1].strip() for pair in split_commas(api_keys.get_secret_value() if api_keys else "")]
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter([*secrets, os.environ.get("AWS_SECRET_ACCESS_KEY", "")]))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
