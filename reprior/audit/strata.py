"""Line the rows up so that like ones are neighbours, and say how much a label on each would be worth."""

import numpy as np

from reprior.audit.judges import Judge
from reprior.audit.population import Population
from reprior.audit.regression import membership
from reprior.numerics.gram import at_most
from reprior.survey.sampling import doubts, hedged

# Nothing is known of a judge before the labels, so it steers fewer of the draws than a job does.
EQUAL_SHARE_WITH_JUDGES = 0.7
# This share of the draws is spread equally over the segments, whatever their size, for up to so many of them.
SEGMENTS_SHARE = 0.4
MOST_FAVOURED_SEGMENTS = 50
# Judges whose answers form no more combinations than this are taken together.
MOST_COMBINATIONS = 32
# A rare answer is drawn more often, but no more so than one that this share of the rows has.
RAREST = 0.005
# A row whose likeliest class is less sure than this is lined up by its second class too.
SURE = 0.9


def in_line(population: Population) -> np.ndarray:
    """All rows, in an order. Rows that nothing tells apart are shuffled, since a file may repeat a pattern."""
    keys = [np.random.default_rng(0).random(len(population)) / 1e6 + _position(population)]
    if combinations := _combinations(population):
        keys.append(combinations[0])
    if population.segments:
        keys.append(population.segments.codes)
    return np.lexsort(keys)


def label_worth(population: Population, focus: list[str]) -> np.ndarray:
    """(m,): about how much each row's label varies, hedged, with a mean of 1."""
    job = population.job
    if job and population.is_number:
        return hedged(job.spreads)
    if job:
        return hedged(doubts(job.probabilities, [job.result.classes.index(name) for name in focus]))
    deviations = [_rarity(codes) for codes in _combinations(population)]
    deviations += [_deviation(judge, population.is_number) for judge in _numeric_judges(population)]
    for judge in population.judges if focus else []:
        names_focus = membership(judge.answers.names, focus, population).max(axis=1)
        if names_focus.any():
            deviations.append(names_focus[judge.answers.codes] + 1e-9)
    if not deviations:
        return np.ones(len(population))
    return hedged(np.mean([each / each.mean() for each in deviations], axis=0), EQUAL_SHARE_WITH_JUDGES)


def favouring_small_segments(population: Population, sizes: np.ndarray) -> np.ndarray:
    assert population.segments is not None
    codes = population.segments.codes
    shares = np.bincount(codes, sizes) / sizes.sum()
    count = np.count_nonzero(shares)
    equal_share = SEGMENTS_SHARE * min(MOST_FAVOURED_SEGMENTS / count, 1)
    return sizes * (1 - equal_share + equal_share / count / shares.clip(1e-300))[codes]


def _position(population: Population) -> np.ndarray:
    """(m,): a number that is near for rows that are alike."""
    job = population.job
    if job and job.values is not None and population.is_number:
        mean, deviation = job.value_moments
        return (job.values - mean) / (deviation or 1)
    if job:
        return _position_by_classes(job.probabilities, job.labels.codes)
    columns = [judge.numbers[:, -1] for judge in population.judges if judge.numbers.shape[1]]
    if not columns:
        return np.zeros(len(population))
    numbers = np.stack(columns, axis=1)
    main_direction = np.linalg.svd(at_most(numbers, 2000), full_matrices=False).Vh[0]
    return (numbers @ main_direction).astype(float)


def _position_by_classes(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By the predicted class, then by its rival where there is one, and then by the confidence."""
    rows = np.arange(len(labels))
    count = probabilities.shape[1]
    confidence = probabilities[rows, labels].astype(float).clip(0, 1)
    rivals = probabilities.copy()
    rivals[rows, labels] = -1
    rival = np.where(confidence < SURE, rivals.argmax(axis=1), count)
    return labels * (count + 1) + rival + confidence / 2


def _combinations(population: Population) -> list[np.ndarray]:
    """Each row's answers from the judges that give few different ones: all together if that is possible, or each's."""
    judges = [judge for judge in population.judges if judge.is_discrete and len(judge.common)]
    if not judges or population.job:
        return []
    combined = np.zeros(len(population), np.int64)
    for judge in judges:
        combined = combined * len(judge.answers.names) + judge.answers.codes
        is_used = np.bincount(combined) > 0
        if is_used.sum() > MOST_COMBINATIONS:
            return [judge.answers.codes for judge in judges if not judge.numbers.shape[1]]
        combined = is_used.cumsum()[combined] - 1
    return [combined]


def _numeric_judges(population: Population) -> list[Judge]:
    judges = [judge for judge in population.judges if not judge.is_discrete]
    return judges if population.is_number else [judge for judge in judges if judge.probabilities is not None]


def _rarity(codes: np.ndarray) -> np.ndarray:
    """A rare answer, such as a flag or two judges at odds, is the likeliest to be wrong."""
    shares = np.bincount(codes) / len(codes)
    return 1 / np.sqrt(shares.clip(RAREST))[codes]


def _deviation(judge: Judge, is_number: bool) -> np.ndarray:
    if judge.probabilities is not None and not is_number:
        return np.sqrt(judge.probabilities * (1 - judge.probabilities) + 1e-6)
    # The errors of a number tend to be large where it is far from its usual size.
    return 1 + np.abs(judge.numbers[:, 0], dtype=float)
