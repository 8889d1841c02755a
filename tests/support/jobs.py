"""Small real jobs, put straight into a store."""

import numpy as np
from sqlalchemy import select

from reprior.core.options import JobOptions
from reprior.core.ordered import Labels
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.store.tables import jobs, models
from tests.support.waiting import wait_until

WORKSPACE = "default"
QUICK = JobOptions(method="posthoc", learner="linear", effort=0.05, folds=2)
# Each stage takes a good part of a second, so that a test can stop the job before its last one.
SEVERAL_STAGES = JobOptions(method="als", learner="mlp", effort=0.5, folds=2)
ENDLESS = JobOptions(method="als", learner="mlp", effort=20, folds=20)


def two_classes(cats, dogs, seed=0):
    """A CSV whose classes are far enough apart for the proportions to be known."""
    labels = ["cat"] * cats + ["dog"] * dogs
    points = np.random.default_rng(seed).normal(size=(len(labels), 2))
    points[cats:] += 6
    return "a,b,label\n" + "".join(f"{a:.3f},{b:.3f},{y}\n" for (a, b), y in zip(points, labels, strict=True))


def upload(store, text=None, workspace=WORKSPACE, name=None):
    with store.blobs.scratch() as folder:
        (folder / "upload").write_text(text or two_classes(60, 60))
        summary = read_dataset(folder / "upload").summary
        return store.datasets.create(workspace, folder / "upload", ReadOptions(), summary, name)


def submit(store, options=QUICK, workspace=WORKSPACE, **order):
    """Queue a job whose source is half dogs, and whose target is 80% dogs."""
    source = upload(store, two_classes(60, 60), workspace)
    target = upload(store, two_classes(20, 80, seed=1), workspace)
    return store.jobs.create(
        workspace, Order(source=source.id, target=target.id, **order), options, labels=Labels(["cat", "dog"])
    )


def row_of(store, job):
    return store.database.run(select(jobs).filter_by(id=job.id))[0]


def wait_for_job(store, job, condition):
    """Return the job's row once it meets the condition."""

    def probe():
        row = row_of(store, job)
        assert condition(row) or row["state"] in ("queued", "running"), f"The job ended first: {dict(row)}"
        return row if condition(row) else None

    return wait_until(probe, f"job {job.id}")


def finished(store, job):
    wait_for_job(store, job, lambda row: row["finished_at"])
    return store.jobs.get(job.workspace, job.id)


def assert_one_right_result(store, job):
    """Wait for a job from `submit`, and check that it has exactly one result, which is right."""
    job = finished(store, job)
    assert (job.state, job.error) == ("succeeded", None)
    assert abs(job.result.target_prior["dog"] - 0.8) < 0.05
    assert [row["id"] for row in store.database.run(select(models).filter_by(job_id=job.id))] == [job.result.model_id]
    assert store.jobs.output(job, "predictions")["predicted_label"].to_list() == ["cat"] * 20 + ["dog"] * 80
    return job
