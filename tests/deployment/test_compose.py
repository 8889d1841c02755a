"""No Docker engine is needed: Compose resolves the files, and what they say is then run as plain processes."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest

from tests.cli.commands import QUICK, environment, reprior, started, write_pets
from tests.deployment.installing import ROOT, install
from tests.support.servers import Redis, find_program
from tests.support.waiting import free_port, is_listening, wait_until

KEY = "a-key-for-tests"
KEYS = f"REPRIOR_API_KEYS=team:{KEY}"
DOCKERFILE = (ROOT / "Dockerfile").read_text()
GPU = ["-f", "docker-compose.yml", "-f", "docker-compose.gpu.yml"]


def compose_config(folder, dotenv, *flags):
    """In a copy, so that a developer's own .env and variables play no part."""
    for path in ROOT.glob("docker-compose*.yml"):
        shutil.copy(path, folder)
    (folder / ".env").write_text("\n".join(dotenv))
    command = [find_program("docker-compose"), *flags, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def services_of(folder, dotenv, *flags):
    done = compose_config(folder, dotenv, *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("dotenv", [[], ["REPRIOR_API_KEYS="]])
def test_compose_does_not_start_without_a_key(tmp_path, dotenv):
    done = compose_config(tmp_path, dotenv)
    assert done.returncode != 0 and "REPRIOR_API_KEYS" in done.stderr


def test_only_the_api_is_published_and_every_service_keeps_its_data(tmp_path):
    services = services_of(tmp_path, [KEYS, "REPRIOR_MAX_ATTEMPTS=7"])
    assert set(services) == {"api", "worker", "redis", "postgres"}
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    assert "container_name" not in services["worker"]  # It would rule out --scale.
    assert [services[name]["environment"]["REPRIOR_MAX_ATTEMPTS"] for name in ("api", "worker")] == ["7", "7"]
    assert KEY not in json.dumps(services["worker"])
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"] * 3


def test_the_gpu_file_shows_every_card_to_workers_that_share_their_locks(tmp_path):
    worker = services_of(tmp_path, [KEYS], *GPU)["worker"]
    (cards,) = worker["deploy"]["resources"]["reservations"]["devices"]
    assert (cards["count"], worker["environment"]["REPRIOR_DEVICE"]) == (-1, "cuda")
    assert worker["build"]["target"] == "complete"
    assert worker["environment"]["REPRIOR_DATA_DIR"] in [volume["target"] for volume in worker["volumes"]]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """The Dockerfile's COPY lines, and the install of Reprior in its slim images. Returns each one's bin folder."""
    folder = tmp_path_factory.mktemp("image")
    context = folder / "src"
    context.mkdir()
    for *names, destination in map(str.split, re.findall(r"^COPY (?!--)(.*)", DOCKERFILE, re.MULTILINE)):
        for name in names:
            assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, context / destination, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, context / destination)
    installs = dict(re.findall(r'AS (api|worker)\n(?:.+\n)*RUN uv pip install (".*)', DOCKERFILE))
    return {
        name: install(folder / name, ["-c", "requirements.lock", *shlex.split(line)], context)
        for name, line in installs.items()
    }


class ComposeRedis(Redis):
    def __init__(self, service):
        super().__init__()
        self.service = service

    def command(self):
        program, *arguments = self.service["command"]
        return [find_program(program), *arguments, "--bind", "127.0.0.1", "--port", str(self.port)]


class Container:
    """A service's command, settings and health check, with Compose's addresses replaced by local ones."""

    def __init__(self, service, images, data, addresses):
        def local(text):
            return re.sub("|".join(map(re.escape, addresses)), lambda match: addresses[match[0]], text)

        data.mkdir(exist_ok=True)
        self.data = data
        self.command = [local(word) for word in service["command"]]
        self.check = [local(word) for word in service["healthcheck"]["test"][1:]]
        self.settings = {k: str(data) if v == "/data" else local(v) for k, v in service["environment"].items()}
        self.settings["PATH"] = f"{images[service['build']['target']]}{os.pathsep}{os.environ['PATH']}"

    def start(self, log):
        return started(self.command, log, cwd=self.data, **self.settings)

    def is_healthy(self):
        done = subprocess.run(self.check, cwd=self.data, env=environment(**self.settings), capture_output=True)
        return done.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(("storage", "replicas"), [("volume", 1), ("s3", 2)])
def test_the_stack_runs_a_job(tmp_path, request, images, postgres, storage, replicas):
    dotenv = [KEYS]
    if storage == "s3":
        s3 = request.getfixturevalue("s3_server")
        dotenv += [f"REPRIOR_STORAGE_URL={s3.new_storage()}", *map("=".join, s3.environment.items())]
    services = services_of(tmp_path, dotenv)
    port = free_port()
    database = urlsplit(postgres.new_database())
    url = f"http://127.0.0.1:{port}"

    with ComposeRedis(services["redis"]) as redis, ExitStack() as stack:
        addresses = {
            "postgres:5432/reprior": f"127.0.0.1:{database.port}{database.path}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "0.0.0.0": "127.0.0.1",
            "127.0.0.1:8000": f"127.0.0.1:{port}",
        }
        services["api"]["command"] = [str(port) if word == "8000" else word for word in services["api"]["command"]]
        api = Container(services["api"], images, tmp_path / "data", addresses)
        # With S3, the workers are as if on another host: they share no folder with the API.
        worker = Container(services["worker"], images, tmp_path / ("other" if storage == "s3" else "data"), addresses)
        stack.callback(lambda: print((tmp_path / "log").read_text()[-6000:]))

        assert not api.is_healthy()
        stack.enter_context(api.start(tmp_path / "log"))
        wait_until(lambda: is_listening(port), "the API")  # Each health check starts a process, so none is wasted.
        wait_until(api.is_healthy, "the API's health check")
        if storage == "volume":  # This check takes seconds, and asks only the database.
            assert not worker.is_healthy()
        workers = [stack.enter_context(worker.start(tmp_path / "log")) for _ in range(replicas)]
        http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
        assert http.get("/v1/workers").status_code == 401
        http.headers["Authorization"] = f"Bearer {KEY}"
        wait_until(lambda: len(http.get("/v1/workers").json()["items"]) == replicas, "the workers")
        assert worker.is_healthy()

        job = ["adapt", *write_pets(tmp_path), "--label", "pet", "--id-column", "tag", *QUICK, "--url", url]
        done = reprior(*job, cwd=tmp_path, REPRIOR_API_KEY=KEY)
        assert done.returncode == 0, done.stderr
        result = json.loads((tmp_path / "reprior-out/result.json").read_text())
        assert result["target_prior"]["dog"] == pytest.approx(0.8, abs=0.02)
        rows = {"instances": [{"size": 0, "age": 0}, {"size": 10, "age": 0}]}
        assert http.post(f"/v1/models/{result['model_id']}/predict", json=rows).json()["labels"] == ["cat", "dog"]

        assert (api.data / "files").exists() == (storage == "volume")
        assert not list(api.data.glob("*.db"))
        assert any((redis.folder / "appendonlydir").iterdir())
        for process in workers:
            process.terminate()
        assert [process.wait(60) for process in workers] == [0] * replicas
