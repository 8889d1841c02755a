import json
import logging
import re

import pytest

from reprior.core.logs import JsonFormatter, log_context
from reprior.core.settings import Settings

log = logging.getLogger("reprior.test")


@pytest.fixture
def lines(caplog, monkeypatch):
    """A function that returns what has been logged so far."""
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "aws-secret")
    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter(Settings(api_keys="a:key-1, b:key-1-and-more")))
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_a_line_has_its_own_fields_and_those_of_the_blocks_around_it(lines):
    with log_context(job_id="j", attempt=1):
        with log_context(attempt=2):
            log.warning("%d rows", 3, extra={"seconds": 0.5, "code": None, "color_message": "uvicorn's"})
        log.error("outer")
    log.error("outside")
    inner, outer, outside = lines()
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}\+00:00", inner.pop("time"))
    assert inner == {
        "level": "warning",
        "logger": "reprior.test",
        "message": "3 rows",
        "job_id": "j",
        "attempt": 2,
        "seconds": 0.5,
        "code": None,
    }
    assert outer["attempt"] == 1
    assert list(outside) == ["time", "level", "logger", "message"]


def test_secrets_are_masked_in_the_message_the_fields_and_the_traceback(lines):
    text = "key-1-and-more key-1 aws-secret redis://:p@ss@host/0 ?password=word&a=1"
    masked = "*** *** *** redis://:***@host/0 ?password=***&a=1"
    with log_context(bound=text):
        try:
            raise ValueError(text)
        except ValueError:
            log.exception("%s", text, extra={"listed": [text]})
    (line,) = lines()
    assert (line["message"], line["bound"], line["listed"]) == (masked, masked, str([masked]))
    assert line["exception"].startswith("Traceback")
    assert line["exception"].endswith(f"ValueError: {masked}")
