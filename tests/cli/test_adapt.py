import json
import signal
from io import StringIO

import httpx
import polars as pl
import pytest

from tests.cli.commands import QUICK, REPRIOR, reprior, started, write_pets
from tests.cli.service import KEY
from tests.real_shifts.sites import site
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
COLUMNS = ["--label", "pet", "--id-column", "tag"]
FILES = ["model.zip", "predictions.csv", "report.html", "result.json", "weights.csv"]


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    return write_pets(tmp_path_factory.mktemp("pets"))


@pytest.fixture(scope="module")
def url(service):
    return service.keyed_url


@pytest.fixture(scope="module")
def local(pets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    done = reprior("adapt", *pets, *COLUMNS, *QUICK, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "reprior-out", done


def test_a_job_in_this_process_finds_the_known_shift(local):
    out, done = local
    assert sorted(path.name for path in out.iterdir()) == FILES
    assert json.loads((out / "result.json").read_text())["target_prior"]["dog"] == pytest.approx(0.8, abs=0.02)
    predictions = pl.read_csv(out / "predictions.csv")
    assert predictions["predicted_label"].to_list() == ["cat"] * 40 + ["dog"] * 160
    assert predictions["id"][:2].to_list() == ["'=1+1", "target-1"]
    assert pl.read_csv(out / "weights.csv")["weight"][-1] == pytest.approx(0.8 / 0.25, rel=0.05)
    row = next(line.replace("%", "").split() for line in done.stdout.splitlines() if "dog" in line)
    assert list(map(float, row[1:4])) == pytest.approx([25, 80, 80], abs=2)
    assert "100.0% after" in done.stdout and "100.0% after" in (out / "report.html").read_text()


def test_a_service_gives_the_same_files(local, pets, url, tmp_path):
    done = reprior("adapt", *pets, *COLUMNS, *QUICK, "--url", url, "--out", tmp_path, REPRIOR_API_KEY=KEY)
    assert done.returncode == 0, done.stderr
    here, there = (json.loads((out / "result.json").read_text()) for out in (local[0], tmp_path))
    assert there["model_id"] and there["target_prior"] == pytest.approx(here["target_prior"])
    assert there["evaluation"]["true_prior"] == {"cat": 0.2, "dog": 0.8}
    for name, columns in ("predictions.csv", ["id", "predicted_label"]), ("weights.csv", ["id"]):
        assert pl.read_csv(tmp_path / name, columns=columns).equals(pl.read_csv(local[0] / name, columns=columns))
    labelled = reprior("predict", tmp_path / "model.zip", pets[1])
    assert pl.read_csv(StringIO(labelled.stdout))["predicted_label"].to_list() == ["cat"] * 40 + ["dog"] * 160


def test_predict_gives_the_jobs_own_scores(local, pets, tmp_path):
    done = reprior("predict", local[0] / "model.zip", pets[1], "--out", tmp_path / "labels.csv")
    assert done.returncode == 0, done.stderr
    served = pl.read_csv(tmp_path / "labels.csv")
    own = pl.read_csv(local[0] / "predictions.csv")
    assert served.columns == ["id", "predicted_label", "p_cat", "p_dog"]
    assert served["id"].equals(own["id"])
    assert served["p_dog"].to_list() == pytest.approx(own["p_dog"].to_list(), abs=1e-4)


def test_predict_takes_another_prior(local, pets):
    done = reprior("predict", local[0] / "model.zip", pets[1], "--target-prior", '{"cat": 1, "dog": 0}')
    assert pl.read_csv(StringIO(done.stdout))["predicted_label"].to_list() == ["cat"] * 200


@pytest.mark.parametrize("key", ["", "not-the-key"])
def test_a_refused_key_names_the_variable(pets, url, tmp_path, key):
    done = reprior("adapt", *pets, "--url", url, "--out", tmp_path, REPRIOR_API_KEY=key)
    assert done.returncode == 2 and "REPRIOR_API_KEY" in done.stderr and "not-the-key" not in done.stderr


def test_the_services_reason_is_shown_and_earlier_files_stay(pets, url, tmp_path):
    (tmp_path / "result.json").write_text("earlier")
    done = reprior("adapt", *pets, "--label", "breed", "--url", url, "--out", tmp_path, REPRIOR_API_KEY=KEY)
    assert done.returncode == 2 and "'breed'" in done.stderr and "Traceback" not in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result.json": "earlier"}


def test_a_model_is_estimated_again_and_strict_tells_another_shift(local, pets, url, tmp_path):
    pl.read_csv(pets[1]).with_columns(pl.col("age") + 3).write_csv(older := tmp_path / "older.csv")
    (tmp_path / "weights.csv").write_text("of an earlier job")
    flags = ["--json", "--strict", "--url", url, "--out", tmp_path]
    done = reprior("adapt", local[0] / "model.zip", older, *flags, REPRIOR_API_KEY=KEY)
    assert done.returncode == 4, done.stderr
    assert json.loads(done.stdout)["diagnosis"]["verdict"] == "other_shift"
    assert not (tmp_path / "weights.csv").exists()


def test_known_proportions_and_costs_need_no_target(pets, url, tmp_path):
    given = ["--target-prior", '{"cat": 0.5, "dog": 0.5}', "--costs", '{"cat": {"dog": 0}}', "--learner", "linear"]
    done = reprior("adapt", pets[0], *COLUMNS, *given, "--url", url, "--out", tmp_path, REPRIOR_API_KEY=KEY)
    assert done.returncode == 0, done.stderr
    assert "given target" in done.stdout and not (tmp_path / "predictions.csv").exists()
    assert json.loads(reprior("predict", tmp_path / "model.zip", pets[1], "--json").stdout)["labels"] == ["dog"] * 200


def test_ctrl_c_cancels_the_job_on_the_service(pets, url, tmp_path):
    slow = ["--learner", "mlp", "--set", "effort=20", "--set", "folds=20"]
    command = [REPRIOR, "adapt", *pets, *COLUMNS, *slow, "--url", url, "--out", tmp_path]
    log = tmp_path / "log"
    with started(command, log, REPRIOR_API_KEY=KEY) as process:
        job = wait_until(lambda: [line[4:] for line in log.read_text().splitlines() if line.startswith("Job ")])[0]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    answer = httpx.get(f"{url}/v1/jobs/{job}", headers={"Authorization": f"Bearer {KEY}"}, trust_env=False)
    assert answer.json()["state"] == "cancelled"
    assert "Traceback" not in log.read_text()


def test_an_unknown_answer_is_printed_before_any_estimate(tmp_path):
    for name, share, seed in ("source.csv", 0.3, 0), ("target.csv", 0.7, 1):
        site(share, 400, seed).select("e", "f", "label").write_csv(tmp_path / name)
    done = reprior("adapt", "source.csv", "target.csv", *QUICK, cwd=tmp_path)
    assert done.stdout.startswith("The target's class proportions are unknown")
    assert done.stdout.index("An audit of about") < done.stdout.index("guess")
