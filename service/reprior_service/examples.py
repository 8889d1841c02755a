"""What /docs shows as answers. They are built from the answers' own models, so they cannot fall out of step."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Path
from pydantic_core import to_jsonable_python

from reprior.artifact.manifest import Manifest
from reprior.core.answers import (
    History,
    Page,
    Point,
    Predictions,
    Progress,
    SeriesSummary,
    StableName,
    StreamPredictions,
)
from reprior.core.audits import AuditItem, NextItem, SegmentComparison
from reprior.core.classifiers import GraphInput
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import EstimatedAccuracy, Priors, Result
from reprior.core.series import Change, Comparison, Period, SeriesFigures
from reprior.core.stream_options import StreamOptions
from reprior.features.columns import CategoryFeature, NumberFeature
from reprior.features.schema import TableSchema
from reprior.io.columns import Column
from reprior.store import WorkerRecord
from reprior_service.stream_views import Snapshot, Stream
from reprior_service.views import Audit, Classifier, Dataset, Job, Model


def example_response(
    example: Any, status: int = 200, media_type: str = "application/json"
) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. A list stands for a page."""
    if isinstance(example, list):
        example = Page(items=example, next_cursor=None)
    return {status: {"content": {media_type: {"example": to_jsonable_python(example)}}}}


def example_id(digit: str) -> str:
    return "0663839a8b3751" + digit * 18


SOURCE_ID = example_id("a")
TARGET_ID = example_id("b")
JOB_ID = example_id("c")
MODEL_ID = example_id("d")
STREAM_ID = example_id("1")
SNAPSHOT_ID = example_id("2")
AUDIT_ID = example_id("3")
MODEL_ID_HELP = "An id, or a stable name."

DatasetId = Annotated[str, Path(examples=[SOURCE_ID])]
JobId = Annotated[str, Path(examples=[JOB_ID])]
ModelId = Annotated[str, Path(examples=[MODEL_ID], description=MODEL_ID_HELP)]
ModelName = Annotated[str, Path(examples=["pets"])]
StreamId = Annotated[str, Path(examples=[STREAM_ID])]
SnapshotId = Annotated[str, Path(examples=[SNAPSHOT_ID])]
AuditId = Annotated[str, Path(examples=[AUDIT_ID])]

TIME = datetime(2026, 6, 1, 9, 30, tzinfo=UTC)

DATASET = Dataset(
    id=SOURCE_ID,
    name="march.csv",
    created_at=TIME,
    size_bytes=26_000,
    kind="table",
    rows=2000,
    class_counts={"cat": 1500, "dog": 500},
    columns=[Column(name="age", type="number"), Column(name="city", type="category"), Column(name="pet", type="label")],
    options=ReadOptions(label_column="pet"),
    has_metadata=False,
)
PRIORS = Priors(
    classes=["cat", "dog"],
    source_prior={"cat": 0.75, "dog": 0.25},
    target_prior={"cat": 0.3, "dog": 0.7},
    target_prior_interval={"cat": (0.27, 0.33), "dog": (0.67, 0.73)},
    population_prior_interval={"cat": (0.26, 0.34), "dog": (0.66, 0.74)},
    target_counts={"cat": 300, "dog": 700},
    target_counts_interval={"cat": (270, 330), "dog": (670, 730)},
    importance_weights={"cat": 0.4, "dog": 2.8},
    importance_weights_interval={"cat": (0.36, 0.44), "dog": (2.68, 2.92)},
    warnings=[],
)
QUEUED = Job(
    id=JOB_ID,
    source=SOURCE_ID,
    target=TARGET_ID,
    state="queued",
    progress=Progress(stage="queued", fraction=0),
    error=None,
    warnings=[],
    webhook_state=None,
    options=JobOptions(),
    attempt=0,
    created_at=TIME,
    started_at=None,
    finished_at=None,
    result=None,
)
WORKERS = [WorkerRecord(id=example_id("e"), host="gpu-1", device="cuda:0", started_at=TIME, seen_at=TIME, busy=True)]
_RESULT = Result(
    **dict(PRIORS),
    model_id=MODEL_ID,
    learners=["mlp"],
    estimated_accuracy=EstimatedAccuracy(adapted=0.9, unadapted=0.8),
)
_ENDED = {"attempt": 1, "started_at": TIME, "finished_at": TIME.replace(minute=32)}
SUCCEEDED = QUEUED.model_copy(
    update=_ENDED | {"state": "succeeded", "progress": Progress(stage="done", fraction=1), "result": _RESULT}
)
CANCELLED = QUEUED.model_copy(
    update=_ENDED | {"state": "cancelled", "progress": Progress(stage="cancelled", fraction=0.4)}
)
MODEL = Model(
    id=MODEL_ID,
    name=None,
    created_at=TIME,
    size_bytes=2_400_000,
    job_id=JOB_ID,
    imported=False,
    classes=PRIORS.classes,
    prior=PRIORS.target_prior,
    manifest=Manifest(
        classes=PRIORS.classes,
        input=TableSchema(
            features=[
                NumberFeature(type="number", name="age", center=40, scale=10, flag_missing=False),
                CategoryFeature(name="city", categories=["Oslo", "Lima"]),
            ]
        ),
        source_prior=PRIORS.source_prior,
        prior=PRIORS.target_prior,
        learners=["mlp"],
        options={},
        read_options=DATASET.options,
        derives_from_single_rows=True,
    ),
)
NAME = StableName(name="pets", model_id=MODEL_ID, previous_model_id=None, updated_at=TIME)
PREDICTIONS = Predictions(
    model_id=MODEL_ID, classes=PRIORS.classes, labels=["dog"], probabilities=[[0.1, 0.9]], ids=["0"], warnings=[]
)
STEP = StreamPredictions(**dict(PREDICTIONS), step=1, target_prior={"cat": 0.29, "dog": 0.71}, learned=True)
SNAPSHOT = Snapshot(id=SNAPSHOT_ID, created_at=TIME, automatic=True, step=0, rows=0, target_prior=MODEL.prior)
STREAM = Stream(
    **dict(SNAPSHOT) | {"id": STREAM_ID},
    name=None,
    model_id=MODEL_ID,
    method="auto",
    options=StreamOptions(),
    snapshot_every=100,
    classes=PRIORS.classes,
    paused=False,
    pending_rows=0,
    warnings=[],
)
HISTORY = History(
    classes=PRIORS.classes,
    points=[Point(step=0, rows=0, target_prior=MODEL.prior), Point(step=1, rows=1, target_prior=STEP.target_prior)],
    change_points=[],
)
AUDIT = Audit(
    id=AUDIT_ID,
    created_at=TIME,
    job=JOB_ID,
    classes=PRIORS.classes,
    target_rows=1000,
    focus=[],
    seed=0,
    items=[AuditItem(row=17, id="17", chance=0.21)],
)
NEXT_ITEM = NextItem(row=17, id="17", columns={"age": 4}, until=TIME)
SEGMENT_COMPARISON = SegmentComparison(
    change={"dog": Change.of(0.12, 0.03, 0.21)}, population_change={"dog": Change.of(0.12, 0.01, 0.23)}, warnings=[]
)
CLASSIFIER = Classifier(
    id=example_id("4"),
    name="pets.onnx",
    created_at=TIME,
    size_bytes=41_000,
    classes=PRIORS.classes,
    hub=None,
    takes=None,
    inputs=[GraphInput(name="age", type="float32", shape=[1]), GraphInput(name="city", type="string", shape=[1])],
)
REPORT = "<!doctype html><html>…</html>"
COMPARISON = Comparison(
    change={
        "cat": Change(difference=-0.1, interval=(-0.14, -0.06), direction="down"),
        "dog": Change(difference=0.1, interval=(0.06, 0.14), direction="up"),
    },
    warnings=[],
)
SERIES = SeriesFigures(
    name="pets",
    classes=PRIORS.classes,
    periods=[
        Period(
            **dict(PRIORS), period="2026-03", job=JOB_ID, rows=1000, verdict="label_shift", audited=False, change=None
        )
    ],
    rules=[],
    alerts=[],
)
SERIES_SUMMARY = SeriesSummary(name="pets", created_at=TIME, classes=PRIORS.classes, period_count=1, firing_alerts=0)
