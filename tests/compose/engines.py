"""Docker or Podman, whichever is there. Both are driven by Docker's Compose."""

import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.servers import find_program
from tests.support.waiting import wait_until

# The containers, volumes and images of a real installation on this machine have other names.
PROJECT = "reprior-test"


class Engine(NamedTuple):
    program: str
    compose: list[str]
    environment: dict[str, str]

    def run(self, *arguments):
        return subprocess.check_output([self.program, *arguments], env=self.environment, text=True).strip()


@contextmanager
def available_engine():
    # The developer's own settings might name a real bucket, or other Compose files.
    theirs = ("REPRIOR_", "COMPOSE_", "AWS_", "POSTGRES_", "API_PORT")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    compose = ["docker", "compose"] if _output("docker", "compose", "version") else [find_program("docker-compose")]
    docker = _output("docker", "version")
    if docker and "Podman" not in docker:
        yield Engine("docker", compose, environment)
        return
    assert shutil.which("podman"), "These tests need a Docker engine that runs, or Podman."
    with _podman_socket() as socket, _podman_health_checks():
        podman = {"DOCKER_HOST": f"unix://{socket}", "DOCKER_BUILDKIT": "0", "BUILDAH_FORMAT": "docker"}
        yield Engine("podman", compose, environment | podman)


def _output(*command):
    """What the command prints, or nothing if it is missing or fails."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else ""


@contextmanager
def _podman_socket():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "podman.sock")
        with subprocess.Popen(["podman", "system", "service", "--time", "0", f"unix://{socket}"]) as service:
            try:
                wait_until(socket.exists, "Podman's socket")
                yield socket
            finally:
                service.terminate()


@contextmanager
def _podman_health_checks():
    """Podman leaves these to systemd, which not every machine runs."""
    stopping = threading.Event()
    filters = ["--filter", f"label=com.docker.compose.project={PROJECT}", "--filter", "health=starting"]

    def check_new_containers():
        while not stopping.wait(3):
            for container in _output("podman", "ps", "--quiet", *filters).split():
                _output("podman", "healthcheck", "run", container)

    thread = threading.Thread(target=check_new_containers)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
