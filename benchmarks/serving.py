"""Requests a second of `predict`, beside MLServer on the same model.onnx, under 32 clients from wrk.

python -m venv PEER && PEER/bin/pip install mlserver onnxruntime
python benchmarks/serving.py PEER SUITE_FOLDER letter:mlp adult:auto

Reprior gets raw rows and a key. MLServer gets tensors that are already prepared, and runs in its quickest set-up here:
in one process, with no access log and no gzip, and with or without adaptive batching, whichever answers more.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
import pandas as pd
import psutil

import reprior
from reprior.core.settings import Settings
from reprior.features.tensors import Tensors
from reprior.store import Store

HEADERS = {"Authorization": "Bearer benchmark-key", "Content-Type": "application/json"}
HTTP = httpx.Client(headers=HEADERS | {"Connection": "close"}, timeout=60, trust_env=False)
PEER_MODELS = {"plain": {}, "batched": {"max_batch_size": 16, "max_batch_time": 0.002}}
PEER_RUNTIME = """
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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command: list[Any], ready_url: str, log: Path, **environment: str) -> Iterator[psutil.Popen]:
    with log.open("wb") as file:
        server = psutil.Popen(command, env=os.environ | environment, stdout=file, stderr=file, cwd=log.parent)
    try:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            with suppress(httpx.TransportError):
                if HTTP.get(ready_url).is_success:
                    break
        else:
            sys.exit(log.read_text()[-4000:])
        yield server
    finally:
        server.terminate()
        server.wait()


@contextmanager
def our_server(artifact: Path, folder: Path, imported: bool) -> Iterator[tuple[psutil.Popen, str]]:
    store, port = Store(Settings(data_dir=folder / "data")), free_port()
    store.migrate()
    model = store.models.create("bench", artifact, reprior.load(artifact).manifest, imported=imported)
    store.names.point("bench", "model", model.id)
    store.close()
    url, command = f"http://127.0.0.1:{port}", [sys.executable, "-m", "reprior_service", "--port", str(port)]
    settings = {"REPRIOR_DATA_DIR": str(folder / "data"), "REPRIOR_API_KEYS": "bench:benchmark-key"}
    with running(command, f"{url}/v2/models/model/ready", folder / "reprior.log", **settings) as server:
        yield server, f"{url}/v1/models/model/predict"


@contextmanager
def peer_server(environment: Path, artifact: Path, folder: Path) -> Iterator[tuple[psutil.Popen, str]]:
    with zipfile.ZipFile(artifact) as archive:
        graph = archive.extract("model.onnx", folder)
    ports = {f"{name}_port": free_port() for name in ("http", "grpc", "metrics")}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings | ports))
    for name, batching in PEER_MODELS.items():
        (folder / name).mkdir()
        (folder / name / "runtime.py").write_text(PEER_RUNTIME)
        model = {"name": name, "implementation": "runtime.Onnx", "parameters": {"uri": graph}}
        (folder / name / "model-settings.json").write_text(json.dumps(model | batching))
    url, command = f"http://127.0.0.1:{ports['http_port']}/v2", [environment / "bin/mlserver", "start", folder]
    with running(command, f"{url}/health/ready", folder / "mlserver.log") as server:
        yield server, f"{url}/models"


def cpu_seconds(server: psutil.Popen) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children(recursive=True)))


def load_test(server: psutil.Popen, url: str, body: bytes, seconds: int, folder: Path) -> tuple[Any, dict[str, float]]:
    """One answer, and the figures."""
    answer = HTTP.post(url, content=body).raise_for_status().json()
    (folder / "body").write_bytes(body)
    (folder / "post.lua").write_text(WRK_SCRIPT)
    command = ["wrk", "-t1", "-c32", f"-d{seconds}", "--timeout=60", "-s", str(folder / "post.lua"), url]
    command += [f"--header={name}: {value}" for name, value in HEADERS.items()]
    before = cpu_seconds(server)
    report = subprocess.check_output(command, env=os.environ | {"BODY": str(folder / "body")}, text=True)
    used = cpu_seconds(server) - before
    requests, duration, p99, failed = map(float, report.splitlines()[-1].split())
    if failed:
        sys.exit(f"{failed:.0f} requests to {url} failed.")
    # Queued behind what wrk left unanswered, so that the next test has the cores to itself.
    HTTP.post(url, content=body)
    return answer, {"requests/s": requests / duration, "p99 ms": p99, "CPU ms": 1000 * used / requests}


def compare(artifact: Path, instances: list[Any], arguments: argparse.Namespace, folder: Path) -> Iterator[pd.Series]:
    peer_artifact = arguments.peer_models / artifact.name if arguments.peer_models else artifact
    own_model, model = reprior.load(artifact), reprior.load(peer_artifact)
    with (
        our_server(artifact, folder, arguments.imported) as (our_process, our_url),
        peer_server(arguments.peer.absolute(), peer_artifact, folder) as (peer_process, peer_url),
    ):
        for rows in arguments.rows:
            body = orjson.dumps({"instances": instances[:rows]})
            answer, ours = load_test(our_process, our_url, body, arguments.seconds, folder)
            own, expected = (each.predict(instances[:rows]).probabilities for each in (own_model, model))
            np.testing.assert_allclose(answer["probabilities"], own, atol=1e-4)
            ((name, x),) = Tensors(model.manifest.input, model.read(instances[:rows])).take(range(rows)).items()
            datatype = "UINT8" if x.dtype == np.uint8 else "FP32"
            tensor = {"name": name, "shape": x.shape, "datatype": datatype, "data": x.ravel()}
            body, peers = orjson.dumps({"inputs": [tensor]}, option=orjson.OPT_SERIALIZE_NUMPY), []
            for name in PEER_MODELS:
                theirs, figures = load_test(peer_process, f"{peer_url}/{name}/infer", body, arguments.seconds, folder)
                np.testing.assert_allclose(theirs["outputs"][0]["data"], expected.ravel(), atol=1e-4)
                peers.append(figures)
            peer = max(peers, key=lambda figures: figures["requests/s"])
            both = {(figure, who): of[figure] for figure in ours for who, of in (("Reprior", ours), ("MLServer", peer))}
            ratio = {("", "ratio"): ours["requests/s"] / peer["requests/s"]}
            yield pd.Series(ratio | both, name=(artifact.stem, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", type=Path, help="a virtual environment with mlserver and onnxruntime")
    parser.add_argument("suite", type=Path)
    parser.add_argument("cases", nargs="+", metavar="DATASET:LEARNER")
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 256])
    parser.add_argument("--seconds", type=int, default=5, help="of each load test")
    parser.add_argument("--imported", action="store_true", help="serve the model as an imported one, in its sandbox")
    parser.add_argument("--models", type=Path, help="a folder that keeps the trained models between runs")
    parser.add_argument("--peer-models", type=Path, help="such a folder of another release, for MLServer to serve")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))

    results: list[pd.Series] = []
    for case in arguments.cases:
        dataset, learner = case.split(":")
        task = import_module("tasks").draw(dataset, "source:1", 0)
        first = task.target[: max(arguments.rows)]
        instances = first.to_dict("records") if isinstance(first, pd.DataFrame) else first.tolist()
        with tempfile.TemporaryDirectory() as folder:
            if not (artifact := (arguments.models or Path(folder)) / f"{dataset}-{learner}.zip").exists():
                job = reprior.adapt(task.source, task.target, labels=task.source_labels, learner={"name": learner})
                job.model.save(artifact)
            results += compare(artifact, instances, arguments, Path(folder))
    print(pd.DataFrame(results).rename_axis(["model", "rows"]).round(2).to_string())


if __name__ == "__main__":
    main()
