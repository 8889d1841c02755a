"""Density ratios against the known ratio of two Gaussians, beside densratio's and skada's.

pip install densratio==0.4.0 skada==0.6.0
python benchmarks/density_ratios.py
"""

import argparse
import re
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import skada
from densratio import densratio
from scipy.stats import norm
from skada.base import BaseAdapter

from reprior.numerics.density_ratio import fit_ratio
from reprior.numerics.ratio_losses import LeastSquares, Logistic, Loss, MeanMatching

Estimator = Callable[[np.ndarray, np.ndarray], np.ndarray]

ALPHA = 0.1
# The source is a standard normal. These are the target's mean and deviation in each column.
TARGETS = {
    "1 column": ([0.5], [0.6]),
    "2 columns": ([0.7, 0], [1, 1]),
    "10 columns": ([0.5, 0.5] + [0] * 8, [0.7, 0.7] + [1] * 8),
}


def ours(loss: Loss) -> Estimator:
    return lambda source, target: fit_ratio(source, target, loss)(source)


def by_densratio(method: str) -> Estimator:
    return lambda s, t: densratio(t, s, method, alpha=ALPHA, verbose=False).compute_density_ratio(s)


def by_skada(adapter: BaseAdapter) -> Estimator:
    def estimate(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        x, sides = np.r_[source, target], np.repeat([1, -1], [len(source), len(target)])
        return adapter.fit(x, sample_domain=sides).compute_weights(x, sample_domain=sides)[: len(source)]

    return estimate


ESTIMATORS = {
    "ulsif": ours(LeastSquares()),
    "densratio uLSIF": by_densratio("uLSIF"),
    "rulsif": ours(LeastSquares(ALPHA)),
    "densratio RuLSIF": by_densratio("RuLSIF"),
    "kmm": ours(MeanMatching()),
    "skada KMM": by_skada(skada.KMMReweightAdapter()),
    "skada KLIEP": by_skada(skada.KLIEPReweightAdapter([0.1, 1], random_state=0)),
    "classifier": ours(Logistic()),
    "skada Discriminator": by_skada(skada.DiscriminatorReweightAdapter()),
    "skada Discriminator, inverted": lambda s, t: 1 / by_skada(skada.DiscriminatorReweightAdapter())(s, t),
    "weights of 1": lambda source, target: np.ones(len(source)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1000, help="on each side")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression that an estimator's name must match")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Maximum iteration")

    results = []
    for case, (mean, deviation) in TARGETS.items():
        for seed in range(arguments.draws):
            rng, shape = np.random.default_rng(seed), (arguments.rows, len(mean))
            np.random.seed(seed)  # densratio draws its centres from the global generator.
            source, target = rng.normal(size=shape), rng.normal(mean, deviation, shape)
            ratio = np.prod(norm.pdf(source, mean, deviation) / norm.pdf(source), axis=1)
            for name in filter(re.compile(arguments.only).search, ESTIMATORS):
                start = time.process_time()
                weights = ESTIMATORS[name](source, target)
                seconds = time.process_time() - start
                truth = ratio / (ALPHA * ratio + 1 - ALPHA) if "rulsif" in name.lower() else ratio
                error = np.sqrt(np.mean((weights / weights.mean() - truth / truth.mean()) ** 2))
                results.append({"estimator": name, "case": case, "error": error, "seconds": seconds})
    print(pd.DataFrame(results).pivot_table(["error", "seconds"], "estimator", "case", sort=False).round(3).to_string())


if __name__ == "__main__":
    main()
