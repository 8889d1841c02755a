"""What serving adds to the time of a user's own ONNX graph, at 256 rows: in this process, and over HTTP.

python benchmarks/own_serving.py URL SUITE_FOLDER
"""

import argparse
import sys
import tempfile
import timeit
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import httpx
import numpy as np
import orjson
import skl2onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import reprior
from reprior.artifact.graph import open_session

ROWS = 256
CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=50),
    "forest of 300": RandomForestClassifier(300, random_state=0),
    "network of 3 × 2048": MLPClassifier((2048,) * 3, max_iter=3, random_state=0),
    "kernel machine": SVC(),
}


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * float(np.median(timeit.repeat(call, number=1, repeat=30)))


def measure(url: str, graph: Path, held_out: tuple[np.ndarray, np.ndarray], rows: np.ndarray) -> list[float]:
    session = open_session(graph.read_bytes())
    with reprior.Client(url) as client, httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        classes = sorted(set(held_out[1]))
        model_id = client.adapt(held_out, rows, classifier=graph, classes=classes, progress=False).result.model_id
        client.models.download(str(model_id), artifact := graph.with_suffix(".zip"))
        model, body = reprior.load(artifact), orjson.dumps({"instances": rows.tolist()})
        return [
            milliseconds(lambda: session.run(None, {"X": rows})),
            milliseconds(lambda: model.predict(rows)),
            milliseconds(lambda: http.post(f"/v1/models/{model_id}/predict", content=body).raise_for_status()),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("suite", type=Path)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    task = import_module("tasks").draw("letter", "none", 0)
    x, target = (frame.to_numpy(np.float32) for frame in (task.source, task.target))
    for name, classifier in CLASSIFIERS.items():
        graph = skl2onnx.to_onnx(classifier.fit(target, task.target_labels), x[:1], options={"zipmap": False})
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "graph.onnx")).write_bytes(graph.SerializeToString())
            own, here, served = measure(arguments.url, path, (x, task.source_labels), target[:ROWS])
        print(
            f"{name}: {own:.2f} ms; in process {here:.2f} ({here / own - 1:+.0%}); over HTTP {served:.2f} "
            f"({served / own - 1:+.0%})"
        )


if __name__ == "__main__":
    main()
