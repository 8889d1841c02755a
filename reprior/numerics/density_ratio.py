"""The target's density over the source's, from a kernel model whose bandwidth and ridge are cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from reprior.numerics.gram import Nystroem, at_most, median_distance, row_blocks
from reprior.numerics.ratio_losses import Loss

# The candidates, smoothest first. Bandwidths are multiples of the median distance between rows.
BANDWIDTHS = (4, 2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
RIDGES = tuple(2000 / 5.0 ** np.arange(9))
# The most rows of the source, and of the target, that choose among the candidates and that fit the chosen one.
VALIDATED_ROWS = 2_500
FITTED_ROWS = 15_000
# Every row keeps some weight, so that no class or fold is left without any.
LEAST_WEIGHT = 1e-4
# A target row where the ratio is above this has next to no source rows around it.
UNCOVERED_RATIO = 20


class Basis:
    """A constant, and then Nyström features of a Gaussian kernel, centred and on one scale whatever the bandwidth."""

    def __init__(self, landmarks: np.ndarray, bandwidth: float) -> None:
        self.kernel = Nystroem(landmarks, bandwidth)
        features = self.kernel(landmarks)
        self.centre = features.mean(axis=0)
        self.scale = max(np.sqrt(features.var(axis=0).sum()), 1e-3)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.c_[np.ones(len(x)), (self.kernel(x) - self.centre) / self.scale]


@dataclass(frozen=True)
class Sample:
    """The features of source and target rows, weighted so that the two sides have the same total weight."""

    features: np.ndarray
    is_target: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, basis: Basis, source: np.ndarray, target: np.ndarray, most: int) -> Self:
        sides = [at_most(source, most), at_most(target, most)]
        sizes = np.array([len(side) for side in sides])
        return cls(basis(np.concatenate(sides)), np.repeat([False, True], sizes), np.repeat(sizes.min() / sizes, sizes))

    def solve(self, loss: Loss, ridge: float, start: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Minimise the penalised loss by Newton's method. Gives the coefficients and the Hessian's Cholesky factor."""
        # The constant is barely penalised, so a large ridge leaves a ratio of 1.
        penalty = np.r_[1e-6, np.full(self.features.shape[1] - 1, ridge)]

        def objective(theta: np.ndarray) -> float:
            losses, _, _ = loss(self.features @ theta, self.is_target)
            return self.weights @ losses + penalty @ theta**2 / 2

        theta = np.zeros(len(penalty)) if start is None else start
        factored_curvatures = np.empty(0)
        for _ in range(30):
            _, slopes, curvatures = loss(self.features @ theta, self.is_target)
            if not np.array_equal(curvatures, factored_curvatures):
                factor = self._hessian_factor(curvatures, penalty)
                factored_curvatures = curvatures
            gradient = (self.weights * slopes) @ self.features + penalty * theta
            step = cho_solve((factor, True), gradient)
            # Backtrack until the step meets Armijo's condition.
            before = objective(theta)
            while objective(theta - step) > before - 1e-4 * step @ gradient and step @ gradient > 1e-9:
                step /= 2
            theta = theta - step
            # The loss is a sum over rows, so a Newton decrement this small is far below its sampling noise.
            if step @ gradient < 0.1:
                break
        return theta, factor

    def left_out_scores(self, loss: Loss, theta: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """Each row's score, had it been left out. One Newton step approximates it, and is exact for least squares."""
        z = self.features @ theta
        _, slopes, curvatures = loss(z, self.is_target)
        solved = solve_triangular(factor, self.features.T, lower=True, check_finite=False)
        leverage = self.weights * np.einsum("ij,ij->j", solved, solved)
        return z + slopes * leverage / (1 - curvatures * leverage).clip(1e-3)

    def _hessian_factor(self, curvatures: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        is_curved = curvatures > 0
        root = self.features[is_curved] * np.sqrt(self.weights * curvatures)[is_curved, None]
        return cholesky(root.T @ root + np.diag(penalty), lower=True)


@dataclass(frozen=True)
class Ratio:
    """A fitted density ratio. Called on rows, it gives their importance weights."""

    loss: Loss
    basis: Basis
    ridge: float
    theta: np.ndarray
    brier_score: float  # for telling left-out rows of the two sides apart
    uncovered: float  # the share of the left-out target rows that lie far from the source

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = np.concatenate([self.basis(x[block]) @ self.theta for block in row_blocks(len(x), 4 * len(self.theta))])
        return self.loss.weights(z).clip(LEAST_WEIGHT)


def fit_ratio(source: np.ndarray, target: np.ndarray, loss: Loss) -> Ratio:
    """Choose the bandwidth and the ridge by leave-one-out validation on a sample, and then fit to more rows."""
    count = int(np.clip(np.sqrt(len(source) + len(target)), source.shape[1] + 20, 150))
    source_landmarks, source_sample = _split_off_landmarks(source, count)
    target_landmarks, target_sample = _split_off_landmarks(target, count)
    landmarks = np.r_[source_landmarks, target_landmarks]
    median = median_distance(landmarks)
    # One needless coefficient moves the Brier score by about this much.
    least_gain = 0.125 / min(len(source_sample), len(target_sample))

    def best_with(bandwidth: float) -> Ratio:
        path = _ridge_path(Basis(landmarks, bandwidth), source_sample, target_sample, loss)
        return _select(path, least_gain)

    best = _select((best_with(median * multiple) for multiple in BANDWIDTHS), least_gain)
    theta, _ = Sample.of(best.basis, source, target, FITTED_ROWS).solve(loss, best.ridge, best.theta)
    return replace(best, theta=theta)


def discount_losses(ratio: Ratio, source: np.ndarray, target: np.ndarray, losses: np.ndarray) -> Ratio:
    """Refit a uLSIF ratio w to minimise E[(w − q/p)²] + E[wℓ]², given a predictor's loss ℓ on each source row."""
    sample = Sample.of(ratio.basis, source, target, FITTED_ROWS)
    is_source = ~sample.is_target
    # E[wℓ] is the score of the source's loss-weighted mean features. Adding those as a source row adds its square.
    mean_features = at_most(losses, FITTED_ROWS) @ sample.features[is_source] / is_source.sum()
    extended = Sample(
        features=np.r_[sample.features, [mean_features]],
        is_target=np.r_[sample.is_target, False],
        weights=np.r_[sample.weights, sample.weights[is_source].sum()],
    )
    theta, _ = extended.solve(ratio.loss, ratio.ridge)
    return replace(ratio, theta=theta)


def _split_off_landmarks(x: np.ndarray, count: int) -> list[np.ndarray]:
    """Landmarks, and other rows to validate on. A narrow kernel would single out the landmarks' own rows."""
    shuffled = np.random.default_rng(0).permutation(at_most(x, count + VALIDATED_ROWS))
    return np.split(shuffled, [min(count, len(x) // 2)])


def _ridge_path(basis: Basis, source: np.ndarray, target: np.ndarray, loss: Loss) -> Iterator[Ratio]:
    """The fit at each ridge. The Brier score judges it, since the few largest ratios would dominate its own loss."""
    sample = Sample.of(basis, source, target, VALIDATED_ROWS)
    theta = None
    for ridge in RIDGES:
        theta, factor = sample.solve(loss, ridge, theta)
        probability = loss.target_probability(sample.left_out_scores(loss, theta, factor))
        brier_score = np.average((probability - sample.is_target) ** 2, weights=sample.weights)
        uncovered = np.mean(probability[sample.is_target] > UNCOVERED_RATIO / (1 + UNCOVERED_RATIO))
        yield Ratio(loss, basis, ridge, theta, float(brier_score), float(uncovered))


def _select(ratios: Iterator[Ratio], least_gain: float) -> Ratio:
    """The best of ratios that come smoothest first. Once one is clearly worse, the rest are not fitted."""
    best = next(ratios)
    for ratio in ratios:
        if ratio.brier_score > 1.005 * best.brier_score:
            break
        if ratio.brier_score < best.brier_score - least_gain:
            best = ratio
    return best
