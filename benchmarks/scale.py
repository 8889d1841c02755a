"""How a default job's time and memory grow, on Gaussian classes in 20 columns.

python benchmarks/scale.py 2000,10000,5 20000,100000,5 200000,1000000,5 10000,10000,1000

Each argument is source rows, target rows and classes. Each job runs in a process of its own.
With `--release CHECKOUT`, each also runs with the code in that folder.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from pathlib import Path

import numpy as np

import reprior

COLUMNS = 20


def draw(rows: int, centres: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    classes = len(centres)
    labels = np.r_[
        np.arange(5 * classes) % classes, rng.choice(classes, rows - 5 * classes, p=rng.dirichlet([2] * classes))
    ]
    return (centres[labels] + rng.standard_normal((rows, COLUMNS))).astype(np.float32), labels


def run(source_rows: int, target_rows: int, classes: int) -> None:
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((classes, COLUMNS)) * np.sqrt(np.log(classes) / 6)
    # A first, tiny job loads every library.
    reprior.adapt(draw(100, centres[:2], rng), draw(100, centres[:2], rng), effort=0.05)
    source, target = draw(source_rows, centres, rng), draw(target_rows, centres, rng)
    start, start_cpu = time.monotonic(), time.process_time()
    found = reprior.adapt(source, target).result.evaluation
    print(
        f"{source_rows:,} + {target_rows:,} rows, {classes} classes: {time.monotonic() - start:.0f} s "
        f"({time.process_time() - start_cpu:.0f} s of CPU), "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB, "
        f"accuracy {found.accuracy:.4f}, prior distance {found.prior_distance:.4f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--release", type=Path)
    arguments = parser.parse_args()
    for size in arguments.sizes:
        for checkout in filter(None, (Path(__file__).parents[1], arguments.release)):
            # A spawned process imports from its parent's path.
            sys.path.insert(0, str(checkout.absolute()))
            process = multiprocessing.get_context("spawn").Process(target=run, args=tuple(map(int, size.split(","))))
            process.start()
            process.join()


if __name__ == "__main__":
    main()
