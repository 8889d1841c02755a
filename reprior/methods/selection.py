"""Choose the target rows that get a pseudo-label: Eq. 7 of the ALS paper."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logsumexp


@dataclass(frozen=True)
class Selection:
    rows: np.ndarray  # positions in the target
    labels: np.ndarray
    confidence: np.ndarray
    quotas: np.ndarray  # (K,)
    thresholds: np.ndarray  # (K,): λ, infinite where the quota is 0


def select_by_quota(logits: np.ndarray, quotas: np.ndarray) -> Selection:
    """λₖ is class k's score at the rank of its quota. A row goes to argmax score/λ, if that ratio is at least 1."""
    odds = _log_odds(logits)
    best = np.full(len(odds), -np.inf)
    labels = np.full(len(odds), -1)
    thresholds = np.full(len(quotas), np.inf)
    for k in np.flatnonzero(quotas):
        # Only a class's top rows may join it, so ties at λ cannot take it past its quota.
        top = np.argsort(-odds[:, k], kind="stable")[: quotas[k]]
        thresholds[k] = expit(odds[top[-1], k])
        log_ratios = log_expit(odds[top, k]) - log_expit(odds[top[-1], k])
        wins = log_ratios > best[top]
        best[top[wins]] = log_ratios[wins]
        labels[top[wins]] = k
    rows = np.flatnonzero(labels >= 0)
    return Selection(rows, labels[rows], expit(odds[rows, labels[rows]]), quotas, thresholds)


def quotas_for(prior: np.ndarray, ratio: float, rows: int) -> np.ndarray:
    return np.rint(ratio * rows * prior).astype(int)


def _log_odds(logits: np.ndarray) -> np.ndarray:
    """Unlike probabilities, which round to 1, log odds still rank the most confident rows."""
    logits = logits.astype(float)
    rows = np.arange(len(logits))
    top = logits.argmax(axis=1)
    logs = logits - logsumexp(logits, axis=1, keepdims=True)
    # Each row's top class is set apart, since 1 − p would lose its digits. The others' sum takes the place of that.
    top_logs = logs[rows, top]
    logs[rows, top] = -np.inf
    odds = logs - np.log1p(-np.exp(logs))
    odds[rows, top] = top_logs - logsumexp(logs, axis=1)
    return odds
