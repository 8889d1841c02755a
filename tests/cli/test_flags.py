import json

from typer.main import get_command

import reprior as library
from reprior.cli.main import app
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from tests.cli.commands import reprior, write_pets


def test_every_option_and_upload_field_is_a_described_flag():
    flags = {flag: each.help for each in get_command(app).commands["adapt"].params for flag in each.opts}
    for name, field in (JobOptions.model_fields | ReadOptions.model_fields).items():
        assert flags["--" + name.replace("_", "-")] == field.description is not None


def test_flags_of_each_type_reach_the_job(tmp_path):
    flags = ["--label-column", "pet", "--ignore-columns", "tag,age", "--column-types", '{"size": "number"}']
    flags += ["--method", "posthoc", "--learner", "linear", "--effort", "0.05", "--no-reference"]
    done = reprior("adapt", *write_pets(tmp_path), *flags, "--json", cwd=tmp_path)
    assert round(json.loads(done.stdout)["target_prior"]["dog"], 1) == 0.8
    manifest = library.load(tmp_path / "reprior-out/model.zip").manifest
    assert (manifest.options["effort"], manifest.options["reference"]) == (0.05, False)
    assert manifest.read_options.ignore_columns == ["tag", "age"]


def test_the_version_is_printed():
    assert reprior("--version").stdout == f"reprior {library.__version__}\n"
