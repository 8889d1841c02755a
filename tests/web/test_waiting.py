"""A job that is under way. This comes last, because a cancel ends the job process, and the next job would wait."""

import pytest

from tests.series.months import MONTHS, SOURCE
from tests.web.browsers import only_chromium

pytestmark = [pytest.mark.slow, only_chromium]


def test_a_job_shows_its_progress_and_can_be_cancelled(user, client):
    source, target = (client.datasets.upload(rows) for rows in (SOURCE, MONTHS["2026-01"]))
    job = client.jobs.submit(source, target, method="als", learner="mlp", effort=20, folds=20)
    try:
        user.open(f"jobs/{job.id}")
        user.find("progress")
        user.click("Cancel")
        user.sees("cancelled", ".badge")
        assert client.jobs.get(job).state == "cancelled"
    finally:
        client.jobs.delete(job)
