"""A small table, and the files that other tools cut it into."""

import io

import numpy as np
import polars as pl

IS_DOG = np.arange(120) % 4 == 0
PETS = pl.DataFrame(
    {
        "size": (10 * IS_DOG + np.random.default_rng(0).normal(size=120)).round(2),
        "label": np.where(IS_DOG, "dog", "cat"),
    }
)
THIRDS = list(PETS.iter_slices(40))


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def csv(frame):
    return frame.write_csv().encode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


# As Spark leaves it, with a task that was tried twice.
EVENTS = {
    **{f"month=2026-0{number}/part-0.parquet": parquet(part) for number, part in enumerate(THIRDS, 1)},
    "month=2026-01/.part-0.parquet.crc": b"crc",
    "month=2026-01/part-1.parquet": parquet(PETS.clear()),
    "_temporary/0/month=2026-01/part-0.parquet": parquet(THIRDS[0]),
    "_committed_123": b'{"added": []}',
    "_SUCCESS": b"",
}
