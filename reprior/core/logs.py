"""Logs are one JSON object a line on stderr, with the request's or the job's id, and with no secrets.

Our modules log through the standard `logging`, as the libraries do, and structlog formats every record.
"""

import logging
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime

import structlog
from structlog.typing import EventDict, WrappedLogger

from reprior.core.settings import Settings, split_commas

# `with log_context(job_id=...)` adds its fields to every line that is logged inside the block.
log_context = structlog.contextvars.bound_contextvars

# This matches the password in `scheme://user:password@host` and in `password=...`. A group holds what precedes it.
PASSWORD = re.compile(r"(://[^/\s:@]*:)\S+(?=@)|(password=)[^\s&]+")
NOISY_LOGGERS = ("alembic", "celery", "kombu", "botocore", "aiobotocore", "httpx", "onnxscript", "onnx_ir")
# structlog, uvicorn and other formatters add these to a record, and they have no place in a line.
INTERNAL_FIELDS = ("_record", "_from_structlog", "color_message", "asctime", "stack_info")


def configure_logging(settings: Settings) -> None:
    """Fields passed as `extra` become keys. API keys and the passwords in URLs are masked wherever they appear."""
    handler = logging.StreamHandler()
    handler.setFormatter(json_formatter(settings))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)


def json_formatter(settings: Settings) -> logging.Formatter:
    secrets = _secrets(settings)

    def arrange(logger: WrappedLogger, level: str, fields: EventDict) -> EventDict:
        """Put the time, the level and the logger first, and mask all the other fields."""
        record = fields["_record"]
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        masked = {name: _mask(value, secrets) for name, value in fields.items() if name not in INTERNAL_FIELDS}
        return {"time": time, "level": level, "logger": record.name, **masked}

    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.processors.EventRenamer("message"),
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ExtraAdder(),
            structlog.processors.format_exc_info,
            arrange,
            structlog.processors.JSONRenderer(),
        ]
    )


def _secrets(settings: Settings) -> list[str]:
    """The texts to mask. The longest come first, or masking a shorter one inside them would leave the rest in view."""
    secrets = [os.environ.get("AWS_SECRET_ACCESS_KEY", "")]
    if settings.api_keys:
        for pair in split_commas(settings.api_keys.get_secret_value()):
            secrets.append(pair.split(":", 1)[-1].strip())
    return sorted(filter(None, secrets), key=len, reverse=True)


def _mask(value: object, secrets: Iterable[str]) -> object:
    """A number or None stays as it is. Anything else becomes text, with no password or secret in it."""
    if value is None or isinstance(value, int | float):
        return value
    text = PASSWORD.sub(r"\1\2***", str(value))
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
