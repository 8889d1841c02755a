"""The target's density over the source's, from a kernel model whose bandwidth and ridge are cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from reprior.numerics.gram import LowRank, at_most, median_distance, row_blocks
from reprior.numerics.ratio_losses import Loss

# As multiples of the median distance.
BANDWIDTHS = (4, 2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
RIDGES = tuple(2000 / 5.0 ** np.arange(9))
# On each side.
VALIDATED_ROWS = 2_500
FITTED_ROWS = 15_000
# Every row keeps some weight, so that no class or fold is left without any.
LEAST_WEIGHT = 1e-4
# A target row where the ratio is above this has next to no source rows around it.
UNCOVERED_RATIO = 20


@dataclass(frozen=True)
class Basis:
    """Kernel features, centred and on one scale whatever the bandwidth, after a constant."""

    kernel: LowRank
    centre: np.ndarray
    scale: float

    @classmethod
    def on(cls, landmarks: np.ndarray, bandwidth: float) -> "Basis":
        kernel = LowRank(landmarks, bandwidth)
        features = kernel(landmarks)
        return cls(kernel, features.mean(axis=0), max(np.sqrt(features.var(axis=0).sum()), 1e-3))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.c_[np.ones(len(x)), (self.kernel(x) - self.centre) / self.scale]


@dataclass(frozen=True)
class Sample:
    """Both sides' features. Their rows are counted so that the sides weigh the same."""

    features: np.ndarray
    is_target: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, basis: Basis, source: np.ndarray, target: np.ndarray, most: int) -> "Sample":
        sides = at_most(source, most), at_most(target, most)
        sizes = np.array([len(side) for side in sides])
        return cls(basis(np.r_[sides]), np.repeat([False, True], sizes), np.repeat(sizes.min() / sizes, sizes))

    def solve(self, loss: Loss, ridge: float, start: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method. Gives the coefficients, and the Cholesky factor of the Hessian there."""
        # The constant is all but free, so a large ridge leaves a ratio of 1.
        penalty = np.r_[1e-6, np.full(self.features.shape[1] - 1, ridge)]

        def objective(theta: np.ndarray) -> float:
            return self.counts @ loss(self.features @ theta, self.is_target)[0] + penalty @ theta**2 / 2

        theta, factored = np.zeros(len(penalty)) if start is None else start, np.empty(0)
        for _ in range(30):
            _, slopes, curvatures = loss(self.features @ theta, self.is_target)
            if not np.array_equal(curvatures, factored):
                curved = self.features[curvatures > 0] * np.sqrt(self.counts * curvatures)[curvatures > 0, None]
                factor = cholesky(curved.T @ curved + np.diag(penalty), lower=True)
                factored = curvatures
            gradient = (self.counts * slopes) @ self.features + penalty * theta
            step = cho_solve((factor, True), gradient)
            before = objective(theta)
            while objective(theta - step) > before - 1e-4 * step @ gradient and step @ gradient > 1e-9:
                step /= 2
            theta = theta - step
            # The losses are sums over rows, so this is far below what sampling moves them by.
            if step @ gradient < 0.1:
                break
        return theta, factor

    def left_out(self, loss: Loss, theta: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """Each row's score, had it been left out. One Newton step gives it: exactly, for least squares."""
        z = self.features @ theta
        _, slopes, curvatures = loss(z, self.is_target)
        solved = solve_triangular(factor, self.features.T, lower=True, check_finite=False)
        leverage = self.counts * np.einsum("ij,ij->j", solved, solved)
        return z + slopes * leverage / (1 - curvatures * leverage).clip(1e-3)


@dataclass(frozen=True)
class Ratio:
    loss: Loss
    basis: Basis
    ridge: float
    theta: np.ndarray
    # Of the left-out rows: the Brier score for telling the sides apart, and the target's share far from the source.
    error: float
    uncovered: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = np.concatenate([self.basis(x[block]) @ self.theta for block in row_blocks(len(x), 4 * len(self.theta))])
        return self.loss.weights(z).clip(LEAST_WEIGHT)


def fit_ratio(source: np.ndarray, target: np.ndarray, loss: Loss) -> Ratio:
    count = int(np.clip(np.sqrt(len(source) + len(target)), source.shape[1] + 20, 150))
    # A landmark's own row would stand out to any narrow kernel, so those rows take no part in the validation.
    (own_marks, own) = _set_aside(source, count)
    (their_marks, theirs) = _set_aside(target, count)
    landmarks = np.r_[own_marks, their_marks]
    median = median_distance(landmarks)
    # What one idle coefficient moves the error by.
    margin = 0.125 / min(len(own), len(theirs))

    def best_with(bandwidth: float) -> Ratio:
        return _turning_point(_along_ridges(Basis.on(landmarks, bandwidth), own, theirs, loss), margin)

    best = _turning_point((best_with(median * multiple) for multiple in BANDWIDTHS), margin)
    theta, _ = Sample.of(best.basis, source, target, FITTED_ROWS).solve(loss, best.ridge, best.theta)
    return replace(best, theta=theta)


def discount_losses(ratio: Ratio, source: np.ndarray, target: np.ndarray, losses: np.ndarray) -> Ratio:
    """Refit a uLSIF ratio w to minimise E[(w − q/p)²] + E[wℓ]², given a predictor's loss ℓ on each source row."""
    sample = Sample.of(ratio.basis, source, target, FITTED_ROWS)
    own = ~sample.is_target
    # E[wℓ] is the score of the rows' loss-weighted mean. As one more source row, that adds its square.
    mean = at_most(losses, FITTED_ROWS) @ sample.features[own] / own.sum()
    joint = Sample(
        np.r_[sample.features, [mean]], np.r_[sample.is_target, False], np.r_[sample.counts, sample.counts[own].sum()]
    )
    return replace(ratio, theta=joint.solve(ratio.loss, ratio.ridge)[0])


def _set_aside(x: np.ndarray, count: int) -> list[np.ndarray]:
    """Landmarks, and other rows to validate on."""
    drawn = np.random.default_rng(0).permutation(at_most(x, count + VALIDATED_ROWS))
    return np.split(drawn, [min(count, len(x) // 2)])


def _along_ridges(basis: Basis, source: np.ndarray, target: np.ndarray, loss: Loss) -> Iterator[Ratio]:
    """A bounded score judges them all. The estimators' own losses are ruled by the few rows with the largest ratios."""
    sample = Sample.of(basis, source, target, VALIDATED_ROWS)
    theta = None
    for ridge in RIDGES:
        theta, factor = sample.solve(loss, ridge, theta)
        chance = loss.chance_of_target(sample.left_out(loss, theta, factor))
        error = np.average((chance - sample.is_target) ** 2, weights=sample.counts)
        uncovered = np.mean(chance[sample.is_target] > UNCOVERED_RATIO / (1 + UNCOVERED_RATIO))
        yield Ratio(loss, basis, ridge, theta, float(error), float(uncovered))


def _turning_point(ratios: Iterator[Ratio], margin: float) -> Ratio:
    """They come smoothest first. Once one is clearly worse than the best, the rest are not fitted."""
    best = next(ratios)
    for ratio in ratios:
        if ratio.error > 1.005 * best.error:
            break
        if ratio.error < best.error - margin:
            best = ratio
    return best
