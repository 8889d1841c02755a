"""How much time and memory does the library take, and did a change make it slower?"""

import resource
import tempfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import osqp
import pandas as pd
import typer
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import reprior
from benchmarks.harness import data, tasks
from benchmarks.harness.running import commands, median_milliseconds, show, timed, warm_up
from benchmarks.harness.versions import CHECKOUT, in_new_process, library_at

app = commands(__doc__)

GAUSSIAN_COLUMNS = 20
SPARSE_ROWS = 100_000
SPARSE_COLUMNS = 50_000
SPARSE_VALUES = 50
PREDICTED_ROWS = 256
CASE_HELP = "SOURCE_ROWS,TARGET_ROWS,CLASSES for Gaussian classes, `sparse`, a public table, or a Parquet file."

Labelled = tuple[Any, np.ndarray]


@app.command()
def jobs(
    cases: Annotated[list[str], typer.Argument(help=CASE_HELP)],
    beside: Annotated[str | None, typer.Option(help="A commit whose library runs each case too.")] = None,
) -> None:
    """The default job's time and peak memory, and its model's time to predict 256 rows."""
    with tempfile.TemporaryDirectory() as folder:
        versions = {"this checkout": CHECKOUT}
        if beside:
            versions[beside] = library_at(beside, Path(folder))
        figures = {
            (case, name): in_new_process(path, measure_job, case) for case in cases for name, path in versions.items()
        }
    show("Default jobs", pd.DataFrame(figures).T)


def measure_job(case: str) -> dict[str, float]:
    """A process's peak memory never falls, so each job needs its own."""
    warm_up()
    source, target = rows_of(case)
    with timed() as elapsed:
        adapted = reprior.adapt(source, target)
    peak_kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    batch = target[0][:PREDICTED_ROWS]
    return {
        "seconds": elapsed.seconds,
        "cpu seconds": elapsed.cpu_seconds,
        "peak GiB": peak_kibibytes / 2**20,
        "predict, ms": median_milliseconds(lambda: adapted.model.predict(batch), 20),
        "accuracy": adapted.result.evaluation.accuracy,
        "distance": adapted.result.evaluation.prior_distance,
    }


def rows_of(case: str) -> list[Labelled]:
    """The source and the target."""
    if case == "sparse":
        return [sparse_rows([0.25] * 4, seed=0), sparse_rows([0.05, 0.15, 0.3, 0.5], seed=1)]
    if "," in case:
        source_rows, target_rows, classes = map(int, case.split(","))
        rng = np.random.default_rng(0)
        centres = rng.standard_normal((classes, GAUSSIAN_COLUMNS)) * np.sqrt(np.log(classes) / 6)
        return [gaussian_rows(count, centres, rng) for count in (source_rows, target_rows)]
    task = tasks.standard_tasks(data.load(case))[-1]
    _, target = task.each_target()[0]
    return [(rows.drop(columns="label"), rows["label"].to_numpy(str)) for rows in (task.source, target)]


def gaussian_rows(count: int, centres: np.ndarray, rng: np.random.Generator) -> Labelled:
    classes = len(centres)
    five_of_each = np.arange(5 * classes) % classes
    others = rng.choice(classes, count - len(five_of_each), p=rng.dirichlet([2] * classes))
    labels = np.concatenate([five_of_each, others])
    return (centres[labels] + rng.standard_normal((count, GAUSSIAN_COLUMNS))).astype(np.float32), labels


def sparse_rows(shares: list[float], seed: int) -> Labelled:
    """Three of a row's columns come from a thousand that its class favours."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), SPARSE_ROWS, p=shares)
    columns = rng.integers(SPARSE_COLUMNS, size=(SPARSE_ROWS, SPARSE_VALUES))
    columns[:, :3] = rng.integers(1000, size=(SPARSE_ROWS, 3)) + 1000 * labels[:, None]
    starts = SPARSE_VALUES * np.arange(SPARSE_ROWS + 1)
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), (SPARSE_ROWS, SPARSE_COLUMNS)), labels


@app.command()
def mean_matching(rows: int = 3000, columns: int = 784) -> None:
    """Our solver for Eq. 11 of the ALS paper, beside dense OSQP. Both times include the kernel matrices."""
    # These are internal, and an earlier commit under `jobs --beside` may lack them.
    from reprior.numerics.gram import median_distance
    from reprior.numerics.mean_matching import match_means

    # A few directions hold most of the variance, as in real rows. Picked rows are close together and off-centre.
    rng = np.random.default_rng(0)
    spread = (1 / np.sqrt(np.arange(1, columns + 1))).astype(np.float32)
    source = rng.standard_normal((rows, columns), np.float32) * spread
    picked = (0.8 * rng.standard_normal((rows, columns), np.float32) + 0.3) * spread
    bandwidth = median_distance(np.concatenate([source[:250], picked[:250]]))

    figures = {}
    for beta in 0.1, 0.003 / rows:
        with timed() as ours:
            weights = match_means(source, picked, beta, bandwidth).weights
        with timed() as theirs:
            quadratic, linear = matching_problem(source.astype(float), picked.astype(float), beta, bandwidth)
            osqp_weights = solve_by_osqp(quadratic, linear)
        our_loss, osqp_loss = ((w @ quadratic @ w - 2 * linear @ w) / rows**2 for w in (weights, osqp_weights))
        figures[beta] = {"ours": ours.cpu_seconds, "OSQP": theirs.cpu_seconds, "loss over OSQP's": our_loss - osqp_loss}
    show("CPU seconds, by β", pd.DataFrame(figures).T, 12)


def matching_problem(
    source: np.ndarray, picked: np.ndarray, beta: float, bandwidth: float
) -> tuple[np.ndarray, np.ndarray]:
    """The quadratic and the linear term, times the square of the rows, which is a scale that suits OSQP."""
    count = len(picked)
    gamma = 0.5 / bandwidth**2
    quadratic = rbf_kernel(picked, gamma=gamma) + beta * count**2 * np.eye(count)
    return quadratic, count * rbf_kernel(picked, source, gamma=gamma).mean(axis=1)


def solve_by_osqp(quadratic: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """The weights have a mean of 1, and none is negative."""
    count = len(linear)
    constraints = sparse.csc_matrix(sparse.vstack([np.ones((1, count)), sparse.identity(count)]))
    low = np.r_[count, np.zeros(count)]
    high = np.r_[count, np.full(count, np.inf)]
    settings = {"eps_abs": 1e-6, "eps_rel": 1e-6, "verbose": False}
    solver = osqp.OSQP()
    solver.setup(sparse.csc_matrix(np.triu(quadratic)), -linear, constraints, low, high, **settings)
    weights = solver.solve(raise_error=True).x.clip(0)
    return weights / weights.mean()


if __name__ == "__main__":
    app()
