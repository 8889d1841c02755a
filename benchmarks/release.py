"""This version's service beside an earlier release's, one after the other on the same cores.

python benchmarks/release.py URL RELEASE_URL SUITE_FOLDER mnist photos predict
"""

import argparse
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from accuracy import score

ROWS, REQUESTS = 256, 200


def job(name: str, service: Any) -> tuple[float, str]:
    task = import_module("tasks").draw(name, "source:1", 0)
    found = score(service, task, {}, as_photos=name == "cifar10")
    return found["seconds"], f"error {found['error']:.4f}, distance {found['distance']:.4f}"


def predict(name: str, service: Any) -> tuple[float, str]:
    """One client, and the default job's model."""
    task = import_module("tasks").draw(name, "natural" if name == "insects" else "source:1", 0)
    result, times = service.wait(service.submit(task)), []
    body = orjson.dumps({"instances": task.target[:ROWS].to_dict("records")})
    for _ in range(REQUESTS):
        start = time.perf_counter()
        service.call("POST", f"/v1/models/{result['model_id']}/predict", content=body)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), " ".join(result["learners"])


CASES = {
    "mnist": {"mnist": partial(job, "mnist")},
    "photos": {"cifar10": partial(job, "cifar10")},
    "predict": {name: partial(predict, name) for name in ("letter", "drybean", "adult", "insects")},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("urls", nargs=2)
    parser.add_argument("suite", type=Path)
    parser.add_argument("cases", nargs="+", choices=CASES)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    services = [import_module("score").Service(url) for url in arguments.urls]
    for name, measure in (item for case in arguments.cases for item in CASES[case].items()):
        (now, about), (then, about_then) = map(measure, services)
        print(f"{name}: {now:.4g} s ({about}); the release {then:.4g} s ({about_then}); {then / now:.2f}x", flush=True)


if __name__ == "__main__":
    main()
