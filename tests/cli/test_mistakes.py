import socket
import subprocess
import sys

import pytest

from reprior.cli.fields import job_fields, parse_fields
from reprior.core.terminal import print_message
from tests.cli.commands import reprior, reprior_process, write_pets

PETS = ["source.csv", "target.csv"]


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["adapt", "missing.csv", "target.csv"], {}, "missing.csv"),
        (["adapt", *PETS, "--label", "breed"], {}, "source.csv: "),
        (["adapt", *PETS, "--method", "magic"], {}, "'posthoc'"),
        (["adapt", *PETS, "--set", "ration=0.5"], {}, "'ration'"),
        (["adapt", *PETS, "--set", "ratio"], {}, "NAME=VALUE"),
        (["adapt", *PETS, "--label", "pet", "--set", "label_column=tag"], {}, "twice"),
        (["adapt", *PETS, "--url", "localhost:8000"], {}, "http://"),
        (["adapt", *PETS, "--url", ""], {}, "http://"),
        (["predict", *PETS], {}, "not a whole artifact"),
        (["predict", *PETS, "--target-prior", "cat=1"], {}, "JSON"),
        (["predict", *PETS, "--out", "target.csv"], {}, "would replace the input"),
        (["adapt", *PETS, "--costs", "5"], {}, "--costs takes JSON"),
        (["sample"], {}, "exists already"),
        (["serve"], {"REPRIOR_MAX_ATTEMPTS": "many"}, "REPRIOR_MAX_ATTEMPTS"),
        (["worker"], {"REPRIOR_DEVICE": "gpu"}, "REPRIOR_DEVICE"),
    ],
)
def test_a_mistake_gets_its_cause_and_status_2(tmp_path, arguments, settings, cause):
    target = write_pets(tmp_path)[1]
    before = target.read_bytes()
    done = (reprior_process if settings else reprior)(*arguments, cwd=tmp_path, **settings)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
    assert target.read_bytes() == before


@pytest.mark.parametrize("command", ["serve", "api"])
def test_a_busy_port_is_named(tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = reprior_process(command, "--port", port, cwd=tmp_path)
    assert done.returncode == 3 and f"127.0.0.1:{port}: Address already in use" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_service_that_is_down_is_status_3_and_the_password_stays_out(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        done = reprior("adapt", *write_pets(tmp_path), "--url", f"http://me:secret@{address}", cwd=tmp_path)
    assert done.returncode == 3 and f"No answer from http://{address}" in done.stderr and "secret" not in done.stderr


def test_fields_reach_the_options_that_they_name():
    settings = [
        "decimal=,",
        "sheet=2024",
        "target.sheet=June",
        "ignore_columns=a,b=c",
        "ratio=0.5",
        "learner.finetune=true",
    ]
    reading, target, job, _ = job_fields(parse_fields(settings, {"learner": "pretrained", "method": None}))
    assert (reading.decimal, reading.sheet, reading.ignore_columns) == (",", "2024", ["a", "b=c"])
    assert target.model_dump(exclude_unset=True) == {"sheet": "June"}
    assert (job.ratio, job.method, job.learner.name, job.learner.finetune) == (0.5, "auto", "pretrained", True)


def test_users_text_is_not_obeyed_by_rich_or_the_terminal(capsys):
    print_message("[/bold] :cat: \x1b[2J größe")
    assert capsys.readouterr().err == "[/bold] :cat: \\x1b[2J größe\n"


@pytest.mark.parametrize(
    ("modules", "unloaded"),
    [
        ("reprior.cli.main", {"torch", "numpy", "httpx"}),
        ("reprior.client", {"torch", "numpy", "polars"}),
        (
            "reprior.cli.adapting, reprior.cli.demo, reprior.cli.predicting",
            {"torch", "reprior_service", "reprior_worker"},
        ),
    ],
)
@pytest.mark.slow
def test_imports_stay_light(modules, unloaded):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not unloaded & set(loaded.split())
