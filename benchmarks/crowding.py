"""What one client can cost the others: wide files, and listeners on a job's events.

python -m benchmarks.crowding
"""

import tempfile
import threading
import time
import timeit
from collections.abc import Callable
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import pandas as pd

from reprior.features.columns import NumberFeature
from reprior.features.schema import TableSchema
from tests.service.served import linear, serve
from tests.support.installation import Installation
from tests.support.jobs import submit


def seconds(call: Callable[[], object], repeats: int = 5) -> float:
    return float(np.median(timeit.repeat(call, number=1, repeat=repeats)))


def table(rows: int, columns: int) -> bytes:
    numbers = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    return pd.DataFrame(numbers).add_prefix("c").assign(label=np.arange(rows) % 2).to_csv(index=False).encode()


def upload(http: httpx.Client, content: bytes, **options: float) -> None:
    http.post("/v1/datasets", files={"file": content}, **options).raise_for_status()


def upload_and_predict(site: Installation, http: httpx.Client, rows: int, columns: int) -> float:
    features = [
        NumberFeature(type="number", name=f"c{j}", center=0, scale=1, flag_missing=False) for j in range(columns)
    ]
    model, content = (
        serve(site.store, linear(TableSchema(features=features), np.ones((columns, 2)))),
        table(rows, columns),
    )
    predict = f"/v1/models/{model.id}/predict"
    return seconds(lambda: (upload(http, content), http.post(predict, files={"file": content}).raise_for_status()))


def beside_wide_uploads(http: httpx.Client) -> float:
    """Columns of words are the slowest to examine. Their clients stay for a few seconds."""
    wide = "\n".join(",".join(f"{word}{j}" for j in range(49_000)) for word in "abcd").encode()

    def send() -> None:
        with suppress(httpx.TimeoutException):
            upload(http, wide, timeout=5)

    senders = [threading.Thread(target=send) for _ in range(4)]
    for sender in senders:
        sender.start()
    time.sleep(2)
    waited = seconds(lambda: upload(http, table(100, 5)), 1)
    for sender in senders:
        sender.join()
    return waited


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
        api = site.start_api()
        http = httpx.Client(base_url=api.url, trust_env=False, timeout=600, limits=httpx.Limits(max_connections=200))
        wide, long = upload_and_predict(site, http, 100, 2000), upload_and_predict(site, http, 10_000, 20)
        print(f"100 × 2,000: {wide:.2f} s; 10,000 × 20: {long:.2f} s; {wide / long:.1f} times")

        route, job = f"/v1/models/{serve(site.store, linear()).id}/predict", submit(site.store)
        alone = seconds(lambda: http.post(route, json={"instances": [[1, 2]]}), 300)
        with ExitStack() as listeners:
            for _ in range(100):
                listeners.enter_context(httpx.stream("GET", f"{api.url}/v1/jobs/{job.id}/events", trust_env=False))
            crowded = seconds(lambda: http.post(route, json={"instances": [[1, 2]]}), 300)
        print(f"predict: {1000 * alone:.1f} ms, and {1000 * crowded:.1f} ms beside 100 listeners")

        waited = beside_wide_uploads(http)
        time.sleep(1)
        print(
            f"a small upload beside four wide ones: {waited:.1f} s; CPU once they have gone: {api.cpu_percent(1):.0f}%"
        )


if __name__ == "__main__":
    main()
