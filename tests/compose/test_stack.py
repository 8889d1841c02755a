"""The real images, on a real engine. Run with `make test-compose`."""

import io

import pandas as pd
import pytest

from reprior_service.routes.pages import FILES as PAGE_FILES
from tests.compose.engines import PROJECT
from tests.compose.stack import KEY, api_at, manual_block
from tests.service.samples import created, upload
from tests.support.jobs import QUICK, SEVERAL_STAGES, two_classes
from tests.support.waiting import free_port, wait_until

TARGET_LABELS = ["cat"] * 20 + ["dog"] * 80
CAT_AND_DOG = {"instances": [{"a": 0, "b": 0}, {"a": 6, "b": 6}]}


def get(api, path):
    return api.get(path).raise_for_status().json()


def submit(api, options=QUICK):
    source = upload(api, two_classes(60, 60).encode())
    target = upload(api, two_classes(20, 80, seed=1).encode())
    order = {"source": source, "target": target, **options.model_dump(exclude_unset=True)}
    return created(api.post("/v1/jobs", json=order))


def right_job(api, job_id):
    """Wait for the job, and check its estimate and its model."""
    wait_until(lambda: get(api, f"/v1/jobs/{job_id}")["finished_at"], "the job", seconds=600)
    job = get(api, f"/v1/jobs/{job_id}")
    assert job["state"] == "succeeded", job["error"]
    assert job["result"]["target_prior"]["dog"] == pytest.approx(0.8, abs=0.05)
    answer = api.post(f"/v1/models/{job['result']['model_id']}/predict", json=CAT_AND_DOG)
    assert answer.raise_for_status().json()["labels"] == ["cat", "dog"]
    return job


def label_an_audit(api, job_id):
    audit_id = created(api.post("/v1/audits", json={"job": job_id, "rows": 50}))
    rows = [item["row"] for item in get(api, f"/v1/audits/{audit_id}")["items"]]
    labels = [{"row": row, "label": TARGET_LABELS[row]} for row in rows]
    api.post(f"/v1/audits/{audit_id}/labels", json={"labels": labels}).raise_for_status()
    return audit_id


def stored_work(api, job_id, audit_id):
    """What a user would miss: the estimate, the predictions, the model and the labels."""
    result = right_job(api, job_id)["result"]
    audit = get(api, f"/v1/audits/{audit_id}")
    assert audit["estimate"]["target_prior"]["dog"] == pytest.approx(0.8, abs=0.1)
    paths = [f"/v1/jobs/{job_id}/predictions", f"/v1/models/{result['model_id']}/artifact"]
    files = [api.get(path).raise_for_status().content for path in paths]
    return result["target_prior"], files, {item["row"]: item["label"] for item in audit["items"]}


def test_a_job_a_prediction_an_audit_a_killed_worker_and_a_restored_backup(stack):
    stack.start()
    with api_at(stack.port) as api:
        assert api.get("/v1/jobs", headers={"Authorization": ""}).status_code == 401
        assert len(get(api, "/v1/workers")["items"]) == 2
        job_id = right_job(api, submit(api))["id"]
        audit_id = label_an_audit(api, job_id)
        before = stored_work(api, job_id, audit_id)

        interrupted = submit(api, SEVERAL_STAGES)
        (busy,) = wait_until(lambda: [each for each in get(api, "/v1/workers")["items"] if each["busy"]], "a worker")
        stack.engine.run("kill", busy["host"])  # A container's host name is the start of its id.
        # The job is still running when this is taken, since its lease outlasts the worker.
        stack.shell(manual_block("exec -T api reprior backup") + "mv backup-*.zip backup.zip")
        assert right_job(api, interrupted)["attempt"] == 2

    stack.delete()
    stack.shell(manual_block("reprior restore - <"))
    with api_at(stack.port) as api:
        assert stored_work(api, job_id, audit_id) == before
        right_job(api, interrupted)
    stack.shell("docker compose exec -T api reprior verify")


def test_the_slim_api_serves_its_pages_and_reads_the_formats_that_need_other_packages(stack):
    frame = pd.DataFrame({"month": pd.period_range("2026-01", periods=4, freq="M"), "label": list("abab")})
    files = [b"0 1:0.5\n1 2:1.5\n0 1:2.5\n1 2:3.5\n"]
    for write in frame.to_parquet, frame.to_feather:
        write(file := io.BytesIO())
        files.append(file.getvalue())
    stack.shell("docker compose up -d --wait api")
    with api_at(stack.port) as api:
        for content in files:
            assert get(api, f"/v1/datasets/{upload(api, content)}")["rows"] == 4
        for page in "/", "/docs":
            api.get(page, follow_redirects=True).raise_for_status()
        for name, path in PAGE_FILES.items():
            assert api.get(f"/static/{name}").content == path.read_bytes(), name
    stack.shell("docker compose exec -T api python -c 'import huggingface_hub, s3fs, tokenizers'")


def test_an_upgrade_from_the_volumes_of_release_2(stack, release_2):
    release_2.shell("docker compose up -d")
    with api_at(release_2.port) as api:
        job_id = right_job(api, submit(api))["id"]
        audit_id = label_an_audit(api, job_id)
        before = stored_work(api, job_id, audit_id)
        release_2.shell("docker compose stop worker")
        waiting = submit(api)

    stack.write_dotenv()
    stack.shell(manual_block("ALTER USER") + manual_block("before-upgrade"))
    with api_at(stack.port) as api:
        assert stored_work(api, job_id, audit_id) == before
        right_job(api, waiting)

    # And back again.
    stack.shell("docker compose stop api worker")
    stack.shell("docker compose run --rm -T api reprior restore --replace - < before-upgrade-*.zip")
    release_2.write_dotenv((stack.folder / ".env").read_text().splitlines()[-1])
    release_2.shell("docker compose up -d api")
    with api_at(release_2.port) as api:
        assert stored_work(api, job_id, audit_id) == before


def test_the_complete_image_has_cuda_and_a_compiler_and_serves_without_a_gpu(stack):
    stack.shell(f"docker compose -p {PROJECT}-gpu -f docker-compose.yml -f docker-compose.gpu.yml build worker")
    port = free_port()
    options = ["--publish", f"127.0.0.1:{port}:8000", "--env", f"REPRIOR_API_KEYS=team:{KEY}"]
    container = stack.engine.run("run", "--detach", *options, f"{PROJECT}-gpu-worker")
    try:
        with api_at(port) as api:
            right_job(api, submit(api))
        stack.engine.run("exec", container, "python", "-c", "import torch, triton; assert torch.version.cuda")
        compile_library = "echo '#include <dlfcn.h>' | gcc -x c - -shared -fPIC -o ~/library.so"
        stack.engine.run("exec", container, "sh", "-c", compile_library)
    finally:
        stack.engine.run("rm", "--force", "--volumes", container)
