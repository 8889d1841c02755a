"""A data folder that release 1 left with jobs in its queue: today's worker finishes them."""

import zipfile
from pathlib import Path

import pytest

from reprior import Client
from tests.support.installation import Installation


@pytest.mark.slow
def test_jobs_that_release_1_queued_are_finished(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("1-queued.zip")) as archive:
        archive.extractall(tmp_path / "data")
    with Installation(tmp_path) as site, Client(site.start_api().url) as client:
        queued = list(client.jobs.list(state="queued"))
        site.start_worker()
        # One learns from CSV files with decimal commas, and the other moves a model to a known prior.
        cats = [client.jobs.wait(job, progress=False).result.target_prior["cat"] for job in queued]
    assert cats == pytest.approx([0.75, 0.75], abs=0.02)
