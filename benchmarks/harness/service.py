"""Servers on this machine's loopback address, each of which ends with its `with` block."""

import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

import reprior

API_KEY = "benchmark-key"
HEADERS = {"Authorization": f"Bearer {API_KEY}"}
START_SECONDS = 120


@dataclass(frozen=True)
class Service:
    url: str
    process: psutil.Popen
    client: reprior.Client
    # For requests whose time must not include the client's own work.
    http: httpx.Client


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def server(command: list[str | Path], ready_url: str, **environment: str) -> Iterator[psutil.Popen]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        process = psutil.Popen(command, env=os.environ | environment, stdout=log, stderr=log, cwd=folder)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready(ready_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start:\n{Path(folder, 'log').read_text()[-4000:]}")
                time.sleep(0.5)
            yield process
        finally:
            process.terminate()
            process.wait()


@contextmanager
def service(with_worker: bool = True) -> Iterator[Service]:
    """A new installation that asks for a key. With no worker, `process` is the API itself."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [Path(sys.executable).with_name("reprior"), "serve" if with_worker else "api", "--port", str(port)]
    with (
        server(command, f"{url}/healthz", REPRIOR_API_KEYS=f"benchmark:{API_KEY}") as process,
        reprior.Client(url, API_KEY) as client,
        httpx.Client(base_url=url, headers=HEADERS, timeout=600, trust_env=False) as http,
    ):
        yield Service(url, process, client, http)
