"""How much memory does the API take to import a folder of parts from S3? It needs Linux, and the tests' S3 server."""

import io
import re
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import polars as pl
import s3fs
import typer

import reprior
from benchmarks.harness.running import commands, show, timed
from tests.support.installation import Installation
from tests.support.servers import S3

app = commands(__doc__)

PART_ROWS = 250_000
MONTHS = 4


def events(number: int) -> pl.DataFrame:
    """One part: an id, four numbers, a category, and a label on one row in a hundred."""
    rng = np.random.default_rng(number)
    is_spam = rng.random(PART_ROWS) < 0.1
    columns = {
        "event_id": number * PART_ROWS + np.arange(PART_ROWS),
        **{f"x{position}": rng.normal(is_spam) for position in range(4)},
        "country": rng.choice(["DE", "FR", "JP", "US"], PART_ROWS),
        "label": pl.Series(np.where(is_spam, "spam", "ok")).scatter(np.flatnonzero(rng.random(PART_ROWS) > 0.01), None),
    }
    return pl.DataFrame(columns)


def write_parts(server: S3, folder: str, rows: int) -> None:
    files = s3fs.S3FileSystem(
        key=server.environment["AWS_ACCESS_KEY_ID"],
        secret=server.environment["AWS_SECRET_ACCESS_KEY"],
        endpoint_url=server.environment["AWS_ENDPOINT_URL"],
    )
    for number in range(rows // PART_ROWS):
        file = io.BytesIO()
        events(number).write_parquet(file)
        files.pipe_file(f"{folder}/month=2026-0{1 + number % MONTHS}/part-{number:05}.parquet", file.getvalue())


def peak_megabytes(process_id: int) -> float:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process_id}/status").read_text())
    assert match is not None
    return int(match[1]) / 1024


@app.command()
def memory(millions: Annotated[list[int], typer.Argument(help="The sizes to try, in millions of rows.")]) -> None:
    """Each size goes to a new API process, whose peak resident memory is read before and after."""
    figures = {}
    with S3() as server:
        for size in millions:
            prefix = server.new_storage()
            write_parts(server, prefix, size * 10**6)
            with (
                tempfile.TemporaryDirectory() as folder,
                Installation(folder, server.environment, import_prefixes=prefix) as site,
            ):
                api = site.start_api()
                idle = peak_megabytes(api.pid)
                cpu_before = sum(api.cpu_times())
                with reprior.Client(api.url) as client, timed() as elapsed:
                    dataset = client.datasets.upload(uri=prefix)
                figures[f"{dataset.rows:,} rows"] = {
                    "files, MB": dataset.size_bytes / 2**20,
                    "idle, MB": idle,
                    "peak, MB": peak_megabytes(api.pid),
                    "seconds": elapsed.seconds,
                    "CPU seconds": sum(api.cpu_times()) - cpu_before,
                }
    show("The API, importing Parquet parts from S3", pd.DataFrame(figures).T, digits=0)


if __name__ == "__main__":
    app()
