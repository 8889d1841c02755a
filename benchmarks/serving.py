"""How fast is the service? Each command starts an installation of its own. Linux only."""

import io
import json
import os
import re
import subprocess
import tempfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
import orjson
import pandas as pd
import polars as pl
import typer
from PIL import Image
from sklearn.datasets import make_classification

import reprior
from benchmarks.harness import data, tasks
from benchmarks.harness.running import commands, show, timed
from benchmarks.harness.service import HEADERS, Service, free_port, server, service
from reprior.features.tensors import Tensors
from reprior_service.inference.messages import JSON_LENGTH
from reprior_service.inference.tensors import write_tensor

app = commands(__doc__)

Table = Annotated[str, typer.Argument(help="A public table with no domains, or a Parquet file.")]

JSON_HEADERS = HEADERS | {"Content-Type": "application/json"}
ARROW = "application/vnd.apache.arrow.stream"
ARROW_HEADERS = HEADERS | {"Content-Type": ARROW, "Accept": ARROW}
BATCH_SIZES = (1, 256)
STEP_ROWS = 10
MB = 1e6
# MLServer serves the graph with and without adaptive batching, and the quicker one counts.
MLSERVER_MODELS = {"plain": {}, "batched": {"max_batch_size": 16, "max_batch_time": 0.002}}
MLSERVER_RUNTIME = """
import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

class Onnx(MLModel):
    async def load(self):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(self.settings.parameters.uri, options)
        return True

    async def predict(self, request):
        inputs = {tensor.name: NumpyCodec.decode_input(tensor) for tensor in request.inputs}
        (probabilities,) = self.session.run(["probabilities"], inputs)
        output = NumpyCodec.encode_output("probabilities", probabilities)
        return InferenceResponse(model_name=self.name, outputs=[output])
"""
WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3, failed)
end
"""


def served_model(site: Service, table: str, learner: str) -> tuple[str, list[dict]]:
    """The id of a model that the service has trained, and raw rows for it."""
    task = tasks.drawn_task(data.load(table), 1.0, [None], seed=0, source_rows=2000, target_rows=3000)
    target = task.targets["drawn"][0].drop(columns="label")
    job = site.client.adapt(task.source, target, learner=learner, progress=False)
    return job.result.model_id, json.loads(target.to_json(orient="records"))


@app.command()
def load(
    table: Table = "letter",
    learner: str = "auto",
    seconds: int = 6,
    peer: Annotated[Path | None, typer.Option(help="A virtual environment with mlserver and onnxruntime.")] = None,
) -> None:
    """Requests a second of `predict` under 32 clients from wrk, beside MLServer on the same graph."""
    figures = {}
    with service() as site, tempfile.TemporaryDirectory() as folder:
        model_id, instances = served_model(site, table, learner)
        artifact = Path(folder, "model.zip")
        site.client.models.download(model_id, artifact)
        url, imported_url = (
            f"{site.url}/v1/models/{each}/predict" for each in (model_id, site.client.models.upload(artifact).id)
        )
        for rows in BATCH_SIZES:
            body = orjson.dumps({"instances": instances[:rows]})
            figures[rows, "Reprior"] = load_test(url, body, seconds)
            figures[rows, "Reprior, imported"] = load_test(imported_url, body, seconds)
            frame = pl.DataFrame(instances, infer_schema_length=None)[:rows]
            arrow = frame.write_ipc_stream(None).getvalue()
            figures[rows, "Reprior, Arrow"] = load_test(url, arrow, seconds, ARROW_HEADERS)
            tensors, headers = binary_tensors(frame)
            infer_url = f"{site.url}/v2/models/{model_id}/infer"
            figures[rows, "Reprior, binary tensors"] = load_test(infer_url, tensors, seconds, headers)
        if peer:
            with mlserver(peer, artifact) as urls:
                for rows in BATCH_SIZES:
                    figures[rows, "MLServer"] = load_mlserver(urls, reprior.load(artifact), instances[:rows], seconds)
    show("By the rows in a request", pd.DataFrame(figures).T.sort_index(), 1)


def binary_tensors(frame: pl.DataFrame) -> tuple[bytes, dict[str, str]]:
    """A request of the Open Inference Protocol, and its headers."""
    written = []
    for cells in frame:
        values = cells.to_numpy() if cells.dtype.is_numeric() else cells.fill_null("").to_list()
        written.append(write_tensor(cells.name, values, as_binary=True))
    head = orjson.dumps({"inputs": [entry for entry, _ in written], "parameters": {"binary_data_output": True}})
    return head + b"".join(data for _, data in written), HEADERS | {JSON_LENGTH: str(len(head))}


def post(url: str, body: bytes, headers: dict[str, str] = JSON_HEADERS) -> httpx.Response:
    return httpx.post(url, content=body, headers=headers, timeout=60, trust_env=False).raise_for_status()


def load_test(url: str, body: bytes, seconds: int, headers: dict[str, str] = JSON_HEADERS) -> dict[str, float]:
    post(url, body, headers)  # The first request loads the model.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(WRK_SCRIPT)
        command = ["wrk", "-t1", "-c32", f"-d{seconds}", "--timeout=60", "-s", "post.lua", url]
        command += [f"--header={name}: {value}" for name, value in headers.items()]
        report = subprocess.check_output(command, cwd=folder, env=os.environ | {"BODY": "body"}, text=True)
    requests, duration, p99, failed = map(float, report.splitlines()[-1].split())
    assert not failed, f"{failed:.0f} requests to {url} failed."
    post(url, body, headers)  # This waits behind what wrk left unanswered, so the next test has the cores to itself.
    return {"requests a second": requests / duration, "p99, ms": p99}


@contextmanager
def mlserver(environment: Path, artifact: Path) -> Iterator[list[str]]:
    """Its quickest set-up: one process, with no access log and no gzip."""
    folder = artifact.parent
    with zipfile.ZipFile(artifact) as archive:
        graph = archive.extract("model.onnx", folder)
    ports = {f"{name}_port": free_port() for name in ("http", "grpc", "metrics")}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings | ports))
    for name, batching in MLSERVER_MODELS.items():
        model = {"name": name, "implementation": "runtime.Onnx", "parameters": {"uri": graph}}
        (folder / name).mkdir()
        (folder / name / "runtime.py").write_text(MLSERVER_RUNTIME)
        (folder / name / "model-settings.json").write_text(json.dumps(model | batching))
    url = f"http://127.0.0.1:{ports['http_port']}/v2"
    with server([environment.absolute() / "bin/mlserver", "start", folder], f"{url}/health/ready"):
        yield [f"{url}/models/{name}/infer" for name in MLSERVER_MODELS]


def load_mlserver(urls: list[str], model: reprior.Model, instances: list[dict], seconds: int) -> dict[str, float]:
    """MLServer cannot prepare raw rows, so it gets their tensor."""
    ((name, values),) = Tensors(model.manifest.input, model.read(instances)).take(range(len(instances))).items()
    tensor = {"name": name, "shape": values.shape, "datatype": "FP32", "data": values.ravel()}
    body = orjson.dumps({"inputs": [tensor]}, option=orjson.OPT_SERIALIZE_NUMPY)
    expected = model.predict(instances).probabilities.ravel()
    for url in urls:
        np.testing.assert_allclose(post(url, body).json()["outputs"][0]["data"], expected, atol=1e-4)
    return max((load_test(url, body, seconds) for url in urls), key=lambda figures: figures["requests a second"])


@app.command()
def steps(table: Table = "letter", learner: str = "auto", count: int = 600) -> None:
    """A stream's step of ten rows beside a plain `predict`, one request at a time."""
    with service() as site:
        model_id, instances = served_model(site, table, learner)
        routes = {"predict": f"/v1/models/{model_id}/predict"}
        for method in "auto", "atlas":
            routes[method] = f"/v1/streams/{site.client.streams.create(model_id, method=method).id}/predict"
        seconds = defaultdict(list)
        for step in range(count):
            first = step * STEP_ROWS % (len(instances) - STEP_ROWS)
            # The routes take turns, so that a slow moment of the machine falls on all of them.
            for name, route in routes.items():
                with timed() as elapsed:
                    site.http.post(route, json={"instances": instances[first : first + STEP_ROWS]}).raise_for_status()
                seconds[name].append(elapsed.seconds)
    show("Median milliseconds", 1000 * pd.DataFrame(seconds).median(), 1)


@app.command()
def overhead(rows: int = 50_000, repeats: int = 3) -> None:
    """A job through the service, beside the same library call in a warm process."""
    x, y = make_classification(2 * rows, n_features=20, n_informative=10, n_classes=5, random_state=0)
    table = pl.DataFrame(x.round(4)).with_columns(label=y)
    options = {"method": "als", "learner": "linear"}
    runs = []
    with service() as site, tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "source.csv"), Path(folder, "target.csv")]
        table[:rows].write_csv(files[0])
        table[rows:].drop("label").write_csv(files[1])
        for _ in range(1 + repeats):
            with timed() as library:
                reprior.adapt(*files, **options)
            with timed() as upload:
                datasets = [site.client.datasets.upload(file) for file in files]
            with timed() as job:
                site.client.jobs.wait(site.client.jobs.submit(*datasets, **options), progress=False)
            runs.append({"the library": library.seconds, "the job": job.seconds, "its uploads": upload.seconds})
    show("Median seconds, after a first run that warms both sides", pd.DataFrame(runs[1:]).median(), 2)


@app.command()
def uploads(rows: int = 1_000_000, photos: int = 50_000) -> None:
    """The API's peak memory and its slowest `/healthz`, while it takes a large table or a large archive."""
    with tempfile.TemporaryDirectory() as folder:
        figures = {
            "CSV": measure_upload(write_table(Path(folder), rows)),
            "zip": measure_upload(write_photos(Path(folder), photos)),
        }
    show("Uploads", pd.DataFrame(figures).T, 0)


def write_table(folder: Path, count: int) -> dict[str, Path]:
    """Sixteen columns of numbers, a category, a date, a text, a group and a label."""
    rng = np.random.default_rng(0)
    numbers = np.arange(count)
    table = pl.DataFrame(rng.normal(size=(count, 16)).round(6)).with_columns(
        city=rng.choice(["Zürich", "São Paulo", "New York, NY"], count),
        day=np.datetime64("2024-01-01") + numbers % 365,
        note=pl.Series([f"call number {number} was about the last order" for number in numbers]),
        group=numbers // 5,
        label=rng.choice(["stay", "churn", "pause"], count),
    )
    table.write_csv(folder / "table.csv")
    return {"file": folder / "table.csv"}


def write_photos(folder: Path, count: int) -> dict[str, Path]:
    """One JPEG under many names, in a hundred classes, and a table that gives each its group."""
    photo = io.BytesIO()
    pixels = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((128, 128)).save(photo, "JPEG")
    paths = [f"class {number % 100}/{number}.jpg" for number in range(count)]
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        for path in paths:
            archive.writestr(f"photos/{path}", photo.getvalue())
    pl.DataFrame({"file": paths, "group": np.arange(count) // 5}).write_csv(folder / "photos.csv")
    return {"file": folder / "photos.zip", "metadata": folder / "photos.csv"}


def peak_megabytes(pid: int) -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / MB


def measure_upload(files: dict[str, Path]) -> dict[str, float]:
    """On a new API each time, since a peak never falls."""
    with service(with_worker=False) as site, ThreadPoolExecutor(1) as thread:
        memory_before = peak_megabytes(site.process.pid)
        waits = []
        with timed() as elapsed:
            upload = thread.submit(
                site.client.datasets.upload, files["file"], metadata=files.get("metadata"), group_column="group"
            )
            while not upload.done():
                waits.append(site.http.get("/healthz").raise_for_status().elapsed.total_seconds())
                time.sleep(0.05)
        return {
            "rows": upload.result().rows,
            "file, MB": files["file"].stat().st_size / MB,
            "seconds": elapsed.seconds,
            "memory before, MB": memory_before,
            "peak memory, MB": peak_megabytes(site.process.pid),
            "median /healthz, ms": 1000 * np.median(waits),
            "slowest /healthz, ms": 1000 * max(waits),
        }


if __name__ == "__main__":
    app()
