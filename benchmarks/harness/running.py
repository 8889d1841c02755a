"""Sub-commands, timing and printing."""

import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import reprior

Tables = Annotated[
    list[str] | None, typer.Argument(help="Public tables by name, Parquet files or folders of them, or NPZ pictures.")
]


def commands(description: str | None) -> typer.Typer:
    return typer.Typer(help=description, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@dataclass
class Elapsed:
    seconds: float = 0
    cpu_seconds: float = 0


@contextmanager
def timed() -> Iterator[Elapsed]:
    """The time is filled in when the block ends. CPU time is this process's, so other work hardly moves it."""
    elapsed = Elapsed()
    start = time.perf_counter()
    cpu_start = time.process_time()
    yield elapsed
    elapsed.seconds = time.perf_counter() - start
    elapsed.cpu_seconds = time.process_time() - cpu_start


def median_milliseconds(call: Callable[[], object], repeats: int) -> float:
    return 1000 * float(np.median(timeit.repeat(call, number=1, repeat=repeats)))


def warm_up() -> None:
    """Run a tiny job, so that a timed one does not pay for loading the libraries."""
    rows = np.random.default_rng(0).normal(size=(100, 4))
    reprior.adapt(rows, rows + 0.1, labels=rows[:, 0] > 0, effort=0.05)


def show(title: str, table: pd.DataFrame | pd.Series, digits: int = 3) -> None:
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)
