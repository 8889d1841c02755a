"""The Compose stack, started from a folder of its own with the commands that the manual gives."""

import re
import shlex
import subprocess
from contextlib import contextmanager

import httpx

from tests.cli.commands import is_ready
from tests.compose.engines import PROJECT
from tests.support.installation import ROOT
from tests.support.waiting import free_port, wait_until

KEY = "a-key-for-tests"


@contextmanager
def api_at(port):
    url = f"http://127.0.0.1:{port}"
    wait_until(lambda: is_ready(url), "the API")
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, trust_env=False, timeout=120) as api:
        yield api


def manual_block(words):
    """The one block of shell in the manual's page on operations that has these words."""
    page = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    (block,) = [block for block in re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL) if words in block]
    return block


class Stack:
    def __init__(self, engine, folder):
        self.engine = engine
        self.folder = folder
        self.port = free_port()

    def write_dotenv(self, *lines):
        common = [f"COMPOSE_PROJECT_NAME={PROJECT}", f"API_PORT=127.0.0.1:{self.port}", f"REPRIOR_API_KEYS=team:{KEY}"]
        (self.folder / ".env").write_text("".join(f"{line}\n" for line in (*common, *lines)))

    def shell(self, script):
        """Run a script in which `docker compose` is this engine's, and return what it prints."""
        script = script.replace("docker compose", shlex.join(self.engine.compose))
        command = ["bash", "-euo", "pipefail", "-c", script]
        options = {"cwd": self.folder, "env": self.engine.environment, "stdin": subprocess.DEVNULL}
        return subprocess.check_output(command, text=True, **options)

    def start(self):
        self.shell("docker compose up -d --wait --scale worker=2")

    def delete(self):
        """pytest shows the logs after a failure."""
        print(self.shell("docker compose logs --tail 30; docker compose down --volumes"))
