"""Several sources and `assume`, through the service, the client and the command line."""

import json

import pytest

import reprior
from tests.cli.commands import reprior as command
from tests.real_shifts.sites import site

pytestmark = pytest.mark.slow

NAMES = ["north.csv", "south.csv", "west.csv"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    for seed, (name, share) in enumerate(zip([*NAMES, "target.csv"], [0.2, 0.4, 0.5, 0.8], strict=True)):
        site(share, 400, seed).write_csv(folder / name)
    return [folder / name for name in NAMES], folder / "target.csv"


@pytest.fixture(scope="module")
def local(files):
    return reprior.adapt(target=files[1], sources=files[0], learner="linear").result


def test_the_service_gives_what_the_library_does(service, files, local):
    with reprior.Client(service.url) as client:
        job = client.adapt(target=files[1], sources=files[0], learner="linear", progress=False)
        assert list(job.result.backtest.domains) == NAMES
        assert job.result.target_prior == pytest.approx(local.target_prior, abs=1e-3)
        assert client.jobs.weights(job).height == 1200
        for fields, code in [
            ({"sources": job.sources[:1] * 2}, "repeated_source"),
            ({"sources": job.sources, "source": job.sources[0]}, "source_or_model"),
            ({"sources": ["0" * 32]}, "not_found"),
        ]:
            with pytest.raises(reprior.RepriorError) as caught:
                client.jobs.submit(target=job.target, **fields)
            assert caught.value.code == code


@pytest.mark.parametrize("remote", [False, True])
def test_the_command_line_takes_more_sources(service, files, local, tmp_path, remote):
    (first, *others), target = files
    flags = [part for path in others for part in ("--source", path)]
    if remote:
        flags += ["--url", service.url]
    done = command(
        "adapt", first, target, *flags, "--learner", "linear", "--assume", "label_shift", "--json", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert list(result["backtest"]["domains"]) == NAMES
    assert result["target_prior"] == pytest.approx(local.correction.label_shift_prior, abs=1e-3)
