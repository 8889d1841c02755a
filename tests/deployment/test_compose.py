"""What the Compose files say, with no container engine. `make test-compose` runs them."""

import json
import re
import shutil
import subprocess

import pytest
import s3fs
from fastapi.testclient import TestClient

from reprior.core.settings import Settings
from reprior_service.app import create_app
from tests.service.samples import created, upload
from tests.support.installation import ROOT
from tests.support.jobs import QUICK, two_classes
from tests.support.servers import find_program
from tests.support.waiting import wait_until

KEY = "a-key-for-tests"
SECRETS = [f"REPRIOR_API_KEYS=team:{KEY}", "POSTGRES_PASSWORD=a-password"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
GPU = "COMPOSE_FILE=docker-compose.yml:docker-compose.gpu.yml"
CAT_AND_DOG = {"instances": [{"a": 0, "b": 0}, {"a": 6, "b": 6}]}


def compose_config(folder, dotenv):
    """In a copy, so that a developer's own .env and variables play no part."""
    for path in ROOT.glob("docker-compose*.yml"):
        shutil.copy(path, folder)
    (folder / ".env").write_text("\n".join(dotenv))
    command = [find_program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def services_of(folder, dotenv):
    done = compose_config(folder, dotenv)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("name", ["REPRIOR_API_KEYS", "POSTGRES_PASSWORD"])
def test_compose_does_not_start_without_a_secret(tmp_path, name):
    others = [line for line in SECRETS if not line.startswith(name)]
    for dotenv in others, [*others, f"{name}="]:
        done = compose_config(tmp_path, dotenv)
        assert done.returncode != 0 and name in done.stderr


def test_only_the_api_is_published_and_every_service_keeps_its_data(tmp_path):
    services = services_of(tmp_path, [*SECRETS, "REPRIOR_MAX_ATTEMPTS=7"])
    assert set(services) == {"api", "worker", "redis", "postgres"}
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    assert "container_name" not in services["worker"]  # It would rule out --scale.
    assert [services[name]["environment"]["REPRIOR_MAX_ATTEMPTS"] for name in ("api", "worker")] == ["7", "7"]
    assert KEY not in json.dumps(services["worker"])
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"] * 3


def test_the_gpu_file_shows_every_card_to_workers_that_share_their_locks(tmp_path):
    worker = services_of(tmp_path, [*SECRETS, GPU])["worker"]
    (cards,) = worker["deploy"]["resources"]["reservations"]["devices"]
    assert (cards["count"], worker["environment"]["REPRIOR_DEVICE"]) == (-1, "cuda")
    assert worker["build"]["target"] == "complete"
    assert worker["environment"]["REPRIOR_DATA_DIR"] in [volume["target"] for volume in worker["volumes"]]


def test_the_build_gets_every_file_that_it_copies():
    allowed = (ROOT / ".dockerignore").read_text().split()
    for *sources, _ in map(str.split, re.findall(r"^COPY (?!--)(.*)", DOCKERFILE, re.MULTILINE)):
        for source in sources:
            assert (ROOT / source).exists()
            assert f"!{source.split('/')[0]}" in allowed


@pytest.mark.slow
def test_an_api_and_a_worker_that_share_only_postgresql_redis_and_s3_run_a_job(tmp_path, install, postgres, redis, s3):
    urls = {"database_url": postgres.new_database(), "broker_url": redis.url, "storage_url": s3.new_storage()}
    install(**urls).start_worker()
    lake = s3.new_storage()
    parts = {f"{lake}/part-{seed}.csv": two_classes(10, 40, seed).encode() for seed in (1, 2)}
    s3fs.S3FileSystem(skip_instance_cache=True).pipe(parts)
    settings = Settings(data_dir=tmp_path / "api", import_prefixes=lake, **urls)
    with TestClient(create_app(settings), base_url="http://localhost") as api:
        assert api.get("/readyz").is_success
        source = upload(api, two_classes(60, 60).encode())
        target = created(api.post("/v1/datasets", data={"uri": lake}))
        order = {"source": source, "target": target, **QUICK.model_dump(exclude_unset=True)}
        path = f"/v1/jobs/{created(api.post('/v1/jobs', json=order))}"
        wait_until(lambda: api.get(path).json()["finished_at"], "the job")
        result = api.get(path).json()["result"]
        assert result["target_prior"]["dog"] == pytest.approx(0.8, abs=0.05)
        answer = api.post(f"/v1/models/{result['model_id']}/predict", json=CAT_AND_DOG)
        assert answer.json()["labels"] == ["cat", "dog"]
    assert not [*tmp_path.glob("**/files"), *tmp_path.glob("**/*.db")]
