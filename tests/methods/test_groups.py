import numpy as np
import pandas as pd
import pytest

import reprior
from reprior.training.folds import stratified_folds
from tests.methods.screening import adapt, covers, estimate, sample, scored


def photographed(share, animals, rng):
    return sample(share, animals, rng, copies=5).assign(animal=np.repeat(np.arange(animals), 5))


def coverage(priors, among_rows, in_population):
    return (
        covers(priors.target_prior_interval["sick"], among_rows),
        covers(priors.population_prior_interval["sick"], in_population),
    )


@pytest.mark.slow
def test_intervals_cover_repeated_rows_only_when_the_groups_are_named():
    grouped = []
    ungrouped = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        share = rng.uniform(0.1, 0.9)
        source = photographed(0.4, 300, rng)
        target = photographed(share, 300, rng)
        truth = np.mean(target["label"] == "sick")
        grouped.append(coverage(adapt(source, target, group_column="animal").result, truth, share))
        ungrouped.append(coverage(estimate(source, target, assume="label_shift"), truth, share))
    assert np.mean(grouped, axis=0).min() >= 0.9
    assert np.mean(ungrouped, axis=0).max() < 0.85


def test_groups_are_counted_whatever_their_sizes():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [150, 50])
    animals = np.repeat(np.arange(200), np.where(labels, 9, 1))
    target = scored(labels[animals], rng, gap=5).assign(animal=animals)
    result = adapt(photographed(0.5, 400, rng), target, group_column="animal").result
    assert result.group_counts.groups == 200
    low, high = result.group_counts.counts_interval["sick"]
    assert low <= 50 <= high < 100

    source = sample(0.5, 2000, rng, gap=5).assign(animal=np.arange(2000) // 2)
    result = adapt(source, target, group_column="animal").result
    assert result.group_counts.counts["sick"] == pytest.approx(50, abs=4)
    assert result.target_counts["sick"] == pytest.approx(450, abs=12)


@pytest.mark.slow
def test_near_copies_do_not_inflate_the_held_out_accuracy():
    rng = np.random.default_rng(0)

    def noise():
        rows = np.repeat(rng.standard_normal((80, 6)), 5, axis=0) + 0.01 * rng.standard_normal((400, 6))
        table = pd.DataFrame(rows, columns=list("abcdef"))
        return table.assign(label=np.repeat(rng.integers(2, size=80), 5), animal=np.repeat(np.arange(80), 5))

    source = noise()
    target = noise()
    options = {"learner": "trees", "method": "posthoc"}
    whole = reprior.adapt(source, target, group_column="animal", **options).result
    split = reprior.adapt(source, target, ignore_columns=["animal"], **options).result
    assert np.trace(whole.confusion_matrix) / 400 < 0.7 < 0.9 < np.trace(split.confusion_matrix) / 400


def test_folds_keep_groups_whole_and_spread_a_rare_class():
    rng = np.random.default_rng(0)
    groups = rng.integers(60, size=500)
    labels = np.where(groups < 5, 2, rng.integers(2, size=500))
    folds = stratified_folds(labels, 5, 0, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in range(60))
    assert set(folds[labels == 2]) == set(range(5))


def test_a_target_that_lacks_the_sources_groups_is_warned_of():
    rng = np.random.default_rng(0)
    result = adapt(photographed(0.5, 100, rng), sample(0.5, 100, rng), group_column="animal").result
    assert "ungrouped_target" in [warning.code for warning in result.warnings]
    assert result.group_counts is None
