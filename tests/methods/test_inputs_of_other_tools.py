"""Whole jobs on scores, labels and matrices as other programs give them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax

import reprior
from tests.io.samples import refusal

CLASSES = ["bill", "login", "refund", "ship"]
PRIOR = [0.02, 0.18, 0.3, 0.5]
QUICK = {"method": "posthoc", "learner": "linear"}


def draw(prior, rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, rows, p=prior)
    return softmax(2 * (2 * np.eye(4)[labels] + rng.normal(size=(rows, 4))), axis=1), np.take(CLASSES, labels)


SOURCE = draw([0.25] * 4, 1000, 0)
TARGET = draw(PRIOR, 1500, 1)


def prior_of(form, **fields):
    adapted = reprior.adapt(form(SOURCE[0]), form(TARGET[0]), labels=SOURCE[1], ratio=0, **fields)
    return np.array([adapted.result.target_prior[name] for name in CLASSES]), adapted


def named(scores):
    return pd.DataFrame(scores, columns=CLASSES)


@pytest.fixture(scope="module")
def clean():
    """The proportions and the job from a plain column for each class, which every other form must match."""
    return prior_of(named, kind="scores")


def top_two(scores, floor):
    return np.where(scores >= np.sort(scores)[:, -2:-1], np.log(scores), floor)


@pytest.fixture(scope="module")
def prior_with_zeros():
    return prior_of(lambda scores: named(softmax(top_two(scores, -np.inf), axis=1)), kind="scores")[0]


@pytest.mark.slow
@pytest.mark.parametrize("floor", [-9999, -np.inf, -100, -3.4e38])
def test_a_floor_stands_for_unlikely(prior_with_zeros, floor):
    prior, _ = prior_of(lambda scores: named(top_two(scores, floor)), kind="scores", score_type="logit")
    direct = reprior.estimate(top_two(SOURCE[0], floor), SOURCE[1], top_two(TARGET[0], floor), score_type="logit")
    assert prior == pytest.approx(prior_with_zeros, abs=1e-3)
    truth = [np.mean(TARGET[1] == name) for name in CLASSES]
    assert prior == pytest.approx(truth, abs=0.025)
    assert list(direct.target_prior.values()) == pytest.approx(truth, abs=0.025)


def ranked(scores, name="label", score="score", most=4, change=float):
    return [[{name: CLASSES[k], score: change(row[k])} for k in np.argsort(-row)[:most]] for row in scores]


RANKINGS = {
    "bare": ranked,
    "records": lambda scores: [{"output": row, "text": "a b"} for row in ranked(scores)],
    "objects in a frame": lambda scores: pd.DataFrame({"output": ranked(scores)}),
    "printed": lambda scores: pd.DataFrame({"output": map(str, ranked(scores))}),
    "JSON text": lambda scores: pd.DataFrame({"output": map(json.dumps, ranked(scores))}),
    "all but the last": lambda scores: ranked(scores, most=3),
    "tokens": lambda scores: ranked(scores, "token", "logprob", change=np.log),
    "zero-shot": lambda scores: [{"labels": CLASSES[::-1], "scores": row[::-1]} for row in scores.tolist()],
}


@pytest.mark.slow
@pytest.mark.parametrize("form", RANKINGS)
def test_a_ranking_is_a_column_for_each_class(clean, form):
    clean_prior, plain = clean
    prior, adapted = prior_of(RANKINGS[form])
    assert prior == pytest.approx(clean_prior, abs=2e-3)
    assert adapted.model.predict(RANKINGS[form](TARGET[0][:9])).labels == plain.model.predict(TARGET[0][:9]).labels


@pytest.mark.slow
@pytest.mark.parametrize("cell", [list, str, lambda row: str(dict(zip(CLASSES, row.tolist(), strict=True)))])
def test_a_cell_may_hold_all_the_scores(clean, cell):
    prior, _ = prior_of(lambda scores: pd.DataFrame({"p": [cell(row) for row in scores]}), kind="scores")
    assert prior == pytest.approx(clean[0], abs=2e-3)


def test_the_order_that_fits_is_named(clean):
    def shuffled(scores):
        return scores[:, [2, 0, 1, 3]]

    assert "score_columns=1,2,0,3" in refusal(prior_of, shuffled, kind="scores").message
    prior, adapted = prior_of(shuffled, kind="scores", score_columns=[1, 2, 0, 3])
    assert prior == pytest.approx(clean[0])
    assert adapted.model.predict(shuffled(TARGET[0])).labels == clean[1].model.predict(TARGET[0]).labels
    direct = refusal(reprior.estimate, shuffled(SOURCE[0]), SOURCE[1], shuffled(TARGET[0]))
    assert "'refund', 'bill', 'login', 'ship'" in direct.message


@pytest.mark.parametrize("positive", [1, np.int64(1), 1.0])
def test_a_class_may_be_a_number(positive):
    labels = (SOURCE[1] == "ship").astype(int)
    adapted = reprior.adapt(SOURCE[0][:, 3], TARGET[0][:, 3], labels=labels, kind="scores", positive_class=positive)
    assert adapted.result.target_prior["1"] == pytest.approx(0.5, abs=0.04)


@pytest.mark.slow
def test_a_class_has_one_spelling_in_all_files():
    shouted = np.strings.upper(TARGET[1])
    result = reprior.adapt(
        SOURCE, (TARGET[0], shouted), target_labeled=(TARGET[0][:40], shouted[:40]), learner="linear"
    ).result
    assert result.classes == CLASSES and result.evaluation.accuracy > 0.8
    assert reprior.adapt(sources=[SOURCE, (TARGET[0], shouted)], target=TARGET[0], **QUICK).result.classes == CLASSES


@pytest.mark.slow
def test_minus_one_is_no_label_where_that_is_clear():
    codes = [np.searchsorted(CLASSES, labels) for _, labels in (SOURCE, TARGET)]
    source, target = (np.where(np.arange(len(own)) % 10, own, -1) for own in codes)
    unsettled = reprior.adapt((SOURCE[0], source), (TARGET[0], np.full(1500, -1)), **QUICK).result
    assert unsettled.evaluation is None
    assert any("missing_labels" in notice.message for notice in unsettled.warnings)
    settled = reprior.adapt((SOURCE[0], source), (TARGET[0], target), missing_labels=-1, **QUICK).result
    assert settled.classes == list("0123") and settled.evaluation.rows == 1350
    assert reprior.adapt((SOURCE[0], codes[0]), (TARGET[0], target), **QUICK).result.evaluation.rows == 1350


@pytest.mark.parametrize(("cell", "cause"), [("low", "words"), ("2024-01-31", "serial")])
def test_numbers_in_the_source_need_numbers_in_the_target(cell, cause):
    error = refusal(reprior.adapt, named(SOURCE[0]), named(TARGET[0]).assign(bill=cell), labels=SOURCE[1])
    assert cause in error.message and "'bill'" in error.message


def words(prior, rows, seed):
    """Each class has 500 words of its own among 20,000, so a few hundred sums of columns cannot tell them apart."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, rows, p=prior)
    columns = np.c_[rng.integers(500, size=(rows, 6)) + 500 * labels[:, None], rng.integers(20_000, size=(rows, 20))]
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), 26 * np.arange(rows + 1)), (rows, 20_000)), labels


@pytest.mark.slow
def test_a_wide_sparse_matrix_is_learned_from_every_column(tmp_path):
    source = words([0.25] * 4, 1500, 0)
    target = words(PRIOR, 800, 1)
    adapted = reprior.adapt(source, target)
    assert adapted.result.evaluation.accuracy > 0.95 and adapted.result.evaluation.prior_distance < 0.02
    adapted.model.save(tmp_path / "model.zip")
    loaded = reprior.load(tmp_path / "model.zip")
    loaded.check()
    sparse.save_npz(tmp_path / "target.npz", target[0])
    assert loaded.predict(tmp_path / "target.npz").labels == adapted.predictions["predicted_label"].to_list()
    folded = reprior.adapt(source, target, method="none", learner="mlp", effort=0.05, folds=2).result
    assert "columns_folded" in [warning.code for warning in folded.warnings]
