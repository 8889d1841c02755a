"""`reprior adapt`: one job, in this process or on a service, with the same files from both."""

from pathlib import Path

import polars as pl

from reprior import api
from reprior.artifact.model import Model, load
from reprior.cli.display import show_result, show_warnings
from reprior.cli.output import AUDIT, RESULT, staging, write_table
from reprior.cli.task import Task, Upload
from reprior.client import Client
from reprior.client.answers import DatasetInfo, FinishedJob, JobInfo
from reprior.core.errors import InvalidInputError, UnavailableError
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.core.terminal import ProgressCallback, print_message, progress_bar
from reprior.io.dataset import Dataset
from reprior.io.joining import join_sources
from reprior.io.reading import read_dataset
from reprior.report import render_report

REPORT = "report.html"
ARTIFACT = "model.zip"
PREDICTIONS = "predictions.csv"
WEIGHTS = "weights.csv"
SEGMENTS = "segments.csv"
FILES = REPORT, RESULT, PREDICTIONS, WEIGHTS, SEGMENTS, ARTIFACT


def adapt(task: Task, url: str | None, out: Path, as_json: bool) -> Result:
    if (out / AUDIT).exists():
        raise InvalidInputError("bad_option", f"{out} holds an audit of the job that is there. Choose another --out.")
    if task.audit and url:
        raise InvalidInputError("bad_option", "A saved audit is for a job in this process. Leave --url out.")
    if url is None and task.filing.keys() - {"name"}:
        raise InvalidInputError("bad_option", "--tag, --series, --period and --replace need a service. Give --url.")
    with staging(out, FILES, task.uploads.locations) as folder, progress_bar() as progress:
        result = _run_here(task, folder, progress) if url is None else _run_at(url, task, folder, progress)
        (folder / RESULT).write_text(result.model_dump_json(indent=2), encoding="utf-8")
        (folder / REPORT).write_text(render_report(result, task.options, None, task.heading), encoding="utf-8")
        write_table(folder / SEGMENTS, result.segments_frame() if result.segments else None)
    if as_json:
        print(result.model_dump_json())
    else:
        show_result(result)
    show_warnings(result.warnings)
    print_message(f"Wrote {', '.join(name for name in FILES if (out / name).exists())} to {out}")
    return result


def _run_here(task: Task, folder: Path, progress: ProgressCallback) -> Result:
    def read(upload: Upload, like: ReadOptions | None = None) -> Dataset:
        with upload.naming_errors():
            return read_dataset(upload.location, upload.reading, source=like, metadata=upload.metadata)

    progress("reading", 0)
    uploads = task.uploads
    source: Model | Dataset
    if uploads.domains:
        source = join_sources({name: read(upload) for name, upload in uploads.domains.items()})
    else:
        source = load(uploads.source.location) if task.is_from_model else read(uploads.source)
    reading = source.manifest.read_options if isinstance(source, Model) else source.settled_options
    adapted = api.adapt(
        None if task.is_one_dataset else source,
        read(uploads.target, reading) if uploads.target else None,
        target_labeled=read(uploads.target_labeled, reading) if uploads.target_labeled else None,
        dataset=source if task.is_one_dataset else None,
        classifier=task.classifier,
        audit=task.audit,
        progress=progress,
        **task.classifier_options.model_dump(exclude_defaults=True),
        **task.options.model_dump(exclude_unset=True),
    )
    _write_tables(folder, adapted.predictions, adapted.weights)
    adapted.model.save(folder / ARTIFACT)
    return adapted.result


def _run_at(url: str, task: Task, folder: Path, progress: ProgressCallback) -> Result:
    def send(upload: Upload, name: str | None = None) -> DatasetInfo:
        with upload.naming_errors():
            fields = upload.reading.model_dump(exclude_unset=True)
            return client.datasets.upload(upload.location, metadata=upload.metadata, name=name, **fields)

    uploads = task.uploads
    with Client(url) as client:
        progress("uploading", 0)
        model = client.models.upload(uploads.source.location) if task.is_from_model else None
        source = None if model or uploads.domains else send(uploads.source)
        classifier = None
        if task.classifier:
            classifier = client.classifiers.add(task.classifier, **task.classifier_options.model_dump())
        queued = client.jobs.submit(
            None if task.is_one_dataset else source,
            send(uploads.target) if uploads.target else None,
            sources=[send(upload, name) for name, upload in uploads.domains.items()] or None,
            dataset=source if task.is_one_dataset else None,
            classifier=classifier,
            model=model,
            **task.filing,
            target_labeled=send(uploads.target_labeled) if uploads.target_labeled else None,
            **task.options.model_dump(exclude_unset=True),
        )
        job = _follow(client, queued, progress)
        predictions = client.jobs.predictions(job) if task.has_target else None
        _write_tables(folder, predictions, None if model else client.jobs.weights(job))
        client.models.download(str(job.result.model_id), folder / ARTIFACT)
        return job.result


def _write_tables(folder: Path, predictions: pl.DataFrame | None, weights: pl.DataFrame | None) -> None:
    write_table(folder / PREDICTIONS, predictions)
    write_table(folder / WEIGHTS, weights)


def _follow(client: Client, job: JobInfo, progress: ProgressCallback) -> FinishedJob:
    try:
        print_message(f"Job {job.id}")
        return client.jobs.wait(job, progress)
    except KeyboardInterrupt:
        client.jobs.cancel(job)
        print_message(f"Cancelled job {job.id}.")
        raise
    except UnavailableError as error:
        raise UnavailableError(error.code, f"{error} The job goes on: ask for /v1/jobs/{job.id} later.") from error
