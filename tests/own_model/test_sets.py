import json

import numpy as np
import pytest

import reprior

pytestmark = pytest.mark.slow

CENTRES = np.array([[0, 0], [1.5, 0], [0, 4]])


def rows_of(counts, seed):
    labels = np.repeat(np.arange(3), counts)
    return np.random.default_rng(seed).normal(CENTRES[labels]), labels.astype(str)


SOURCE = rows_of([1500, 400, 1100], 0)
TARGET = rows_of([300, 2400, 300], 1)


def coverage_of(sets, labels):
    return np.mean([label in names for label, names in zip(labels, sets, strict=True)])


@pytest.fixture(scope="module")
def adapted():
    return reprior.adapt(SOURCE, TARGET[0], learner="linear", coverage=0.95, assume="label_shift")


def test_sets_hold_the_true_class_as_often_as_asked_where_unweighted_ones_do_not(adapted):
    sets = list(map(json.loads, adapted.predictions["prediction_set"]))
    assert coverage_of(sets, TARGET[1]) == pytest.approx(0.955, abs=0.015)
    assert adapted.model.predict(TARGET[0]).sets == sets
    assert adapted.result.prediction_sets.mean_size == pytest.approx(np.mean(list(map(len, sets))))
    assert 0.68 < coverage_of(adapted.model.predict(TARGET[0], coverage=0.7).sets, TARGET[1]) < 0.76

    def unweighted_coverage(x, labels):
        return coverage_of(adapted.model.predict(x, adapted.result.source_prior).sets, labels)

    assert 0 < unweighted_coverage(*TARGET) < 0.88
    assert 0.93 < unweighted_coverage(*rows_of([1500, 400, 1100], 2)) < 0.97


def test_a_vaguer_estimate_gives_larger_sets(adapted):
    estimate = adapted.model.manifest.estimate
    vague = adapted.model.with_fields(
        estimate=estimate.model_copy(update={"standard_error": dict.fromkeys("012", 0.08)})
    )
    assert sum(map(len, vague.predict(TARGET[0]).sets)) > 1.05 * sum(map(len, adapted.model.predict(TARGET[0]).sets))


def test_each_segment_has_its_own_coverage():
    parts = {"a": TARGET, "b": rows_of([2400, 300, 300], 3)}
    source = [{"u": u, "v": v, "label": label} for (u, v), label in zip(SOURCE[0].tolist(), SOURCE[1], strict=True)]
    target = [{"u": u, "v": v, "site": site} for site, (x, _) in parts.items() for u, v in x.tolist()]
    adapted = reprior.adapt(source, target, by="site", method="posthoc", learner="linear")
    sets = adapted.model.predict(target, coverage=0.9).sets
    assert coverage_of(sets[:3000], parts["a"][1]) == pytest.approx(0.91, abs=0.03)
    assert coverage_of(sets[3000:], parts["b"][1]) == pytest.approx(0.91, abs=0.03)


def test_another_kind_of_shift_warns_in_the_job_and_in_every_prediction(adapted):
    drifted = reprior.adapt(adapted.model, TARGET[0] + [0, 2])
    for warnings in drifted.result.warnings, drifted.model.predict([[0, 0]]).warnings:
        assert "sets_may_miss" in [warning.code for warning in warnings]
    assert not adapted.model.predict([[0, 0]]).warnings


def test_without_coverage_there_are_no_sets_and_a_wrong_one_is_refused():
    plain = reprior.adapt(rows_of([40] * 3, 0), rows_of([20] * 3, 1)[0], learner="linear", method="posthoc", folds=2)
    assert plain.model.predict([[0, 0]]).sets is None
    assert "prediction_set" not in plain.predictions.columns
    for coverage in 0, 1, 90, float("nan"):
        with pytest.raises(reprior.InvalidInputError, match="between 0 and 1"):
            plain.model.predict([[0, 0]], coverage=coverage)
