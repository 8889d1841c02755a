"""Peak memory of the API, and its slowest /healthz, while it takes a large table or a large archive. Linux only.

python benchmarks/uploads.py [--rows 1000000] [--photos 50000] [--side 128]
"""

import argparse
import io
import re
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from PIL import Image
from serving import free_port, running

MB = 1e6
BLOCK_ROWS = 100_000


def write_table(folder: Path, rows: int) -> dict[str, Path]:
    """Sixteen columns of numbers, a category, a date, a text, a group and a label."""
    rng = np.random.default_rng(0)
    with (folder / "table.csv").open("wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            row = np.arange(start, min(start + BLOCK_ROWS, rows))
            block = pl.DataFrame(rng.normal(size=(len(row), 16)).round(6)).with_columns(
                city=rng.choice(["Zürich", "São Paulo", "New York, NY"], len(row)),
                day=np.datetime64("2024-01-01") + row % 365,
                note=pl.Series([f"call number {i} was about the last order" for i in row]),
                group=row // 5,
                label=rng.choice(["stay", "churn", "pause"], len(row)),
            )
            block.write_csv(file, include_header=start == 0)
    return {"file": folder / "table.csv"}


def write_photos(folder: Path, count: int, side: int) -> dict[str, Path]:
    """One JPEG under many names, in a hundred classes, and a table that gives each its group."""
    photo = io.BytesIO()
    pixels = np.random.default_rng(0).integers(256, size=(side // 8, side // 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((side, side)).save(photo, "JPEG")
    paths = [f"class {i % 100}/{i}.jpg" for i in range(count)]
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        for path in paths:
            archive.writestr(f"photos/{path}", photo.getvalue())
    pl.DataFrame({"file": paths, "group": np.arange(count) // 5}).write_csv(folder / "photos.csv")
    return {"file": folder / "photos.zip", "metadata": folder / "photos.csv"}


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / MB


def measure(files: dict[str, Path], rows: int) -> str:
    """On a new server each time, since a peak never falls."""
    folder, port = files["file"].parent, free_port()
    url, command = f"http://127.0.0.1:{port}", [sys.executable, "-m", "reprior_service", "--port", str(port)]
    with (
        running(command, f"{url}/readyz", folder / "api.log", REPRIOR_DATA_DIR=str(folder / "data")) as server,
        httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
        ThreadPoolExecutor(1) as thread,
    ):
        idle, busy_before, start, waits = peak_megabytes(server.pid), sum(server.cpu_times()[:2]), time.monotonic(), []
        parts = {name: path.open("rb") for name, path in files.items()}
        upload = thread.submit(client.post, "/v1/datasets", files=parts, data={"group_column": "group"})
        while not upload.done():
            waits.append(client.get("/healthz").raise_for_status().elapsed.total_seconds())
            time.sleep(0.05)
        if (answer := upload.result().json()).get("rows") != rows:
            sys.exit(f"The upload went wrong: {answer}")
        busy, peak = sum(server.cpu_times()[:2]) - busy_before, peak_megabytes(server.pid)
        return (
            f"{rows:,} | {files['file'].stat().st_size / MB:.0f} MB | {time.monotonic() - start:.0f} s | "
            f"{busy:.0f} s | {idle:.0f} MB | {peak:.0f} MB | "
            f"{np.median(waits) * 1000:.0f} ms | {max(waits) * 1000:.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 leaves the table out.")
    parser.add_argument("--photos", type=int, default=50_000, help="0 leaves the archive out.")
    parser.add_argument("--side", type=int, default=128, help="A photo's width and height.")
    size = parser.parse_args()
    print("| upload | rows | file | time | API's CPU time | memory before | peak memory | median /healthz | slowest |")
    print("| --- " * 9 + "|")
    if size.rows:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| CSV | {measure(write_table(Path(folder), size.rows), size.rows)} |", flush=True)
    if size.photos:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| zip | {measure(write_photos(Path(folder), size.photos, size.side), size.photos)} |")


if __name__ == "__main__":
    main()
