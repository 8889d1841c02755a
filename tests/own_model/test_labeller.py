"""A language model's answers, in one file of which a few hundred rows have a true label."""

import numpy as np
import polars as pl
import pytest

import reprior
from reprior.io.answers import Confidence
from tests.estimators.simulation import holds

CLASSES = np.array(["complaint", "praise", "question"])
READING = {"kind": "scores", "score_type": "label"}


def answered(seed=0, shares=(0.1, 0.2, 0.7), labelled=300, others=1500):
    """The labeller is right as often as it says, and is unsure of a third of the questions."""
    rng = np.random.default_rng(seed)
    truth = np.r_[rng.integers(3, size=labelled), rng.choice(3, others, p=shares)]
    confidence = rng.choice([0.35, 0.6, 0.98], len(truth))
    answers = CLASSES[(truth + rng.integers(1, 3, len(truth)) * (rng.random(len(truth)) > confidence)) % 3]
    answers = np.where((truth == 2) & (rng.random(len(truth)) < 0.33), "unsure", answers)
    labels = pl.Series(CLASSES[truth]).scatter(range(labelled, len(truth)), None)
    order = rng.permutation(len(truth))
    return pl.DataFrame({"answer": answers, "confidence": confidence, "label": labels})[order], CLASSES[truth][order]


@pytest.mark.slow
def test_a_confidence_narrows_the_intervals_and_they_still_cover():
    plain_intervals = []
    intervals = []
    true_shares = []
    for seed in range(12):
        file, truth = answered(seed)
        plain = reprior.adapt(dataset=file, **READING).result
        confident = reprior.adapt(dataset=file, confidence_column="confidence", **READING).result
        for name in CLASSES:
            plain_intervals.append(plain.target_prior_interval[name])
            intervals.append(confident.target_prior_interval[name])
            true_shares.append(np.mean(truth[file["label"].is_null()] == name))
    assert np.ptp(intervals, axis=1).mean() < 0.9 * np.ptp(plain_intervals, axis=1).mean()
    assert holds(intervals, np.array(true_shares)).mean() >= 0.88


def test_unsure_is_evidence_and_the_dressing_of_an_answer_is_not():
    file, _ = answered()
    plain = reprior.adapt(dataset=file, **READING)
    assert plain.model.predict(["unsure"]).probabilities[0, 2] > 0.97
    assert not plain.result.warnings
    dressed = file.with_columns(answer=pl.format("**{}.**", pl.col("answer").str.to_titlecase()))
    assert reprior.adapt(dataset=dressed, **READING).result.target_prior == pytest.approx(plain.result.target_prior)
    refused = plain.model.predict(["I cannot help with that."])
    assert refused.probabilities[0] == pytest.approx([*plain.model.manifest.prior.values()], abs=0.05)
    assert [warning.code for warning in refused.warnings] == ["unclear_answers"]


def test_words_say_as_much_as_numbers():
    file, _ = answered()
    words = file.with_columns(pl.col("confidence").replace_strict({0.35: "Low", 0.6: "medium", 0.98: "HIGH."}))
    by_number, by_word = (reprior.adapt(dataset=rows, confidence_column="confidence") for rows in (file, words))
    assert by_word.result.target_prior == pytest.approx(by_number.result.target_prior, abs=0.02)
    low, high = by_word.model.predict([["praise", "low"], ["praise", "high"]]).probabilities[:, 1]
    assert low < 0.5
    assert high > 0.8
    assert [warning.code for warning in by_word.model.predict([["praise", 0.9]]).warnings] == ["unclear_confidence"]


def test_a_number_is_the_same_however_it_is_written():
    confidence = Confidence.learn(pl.Series(np.linspace(0.5, 1, 20)))
    features, _ = confidence.read(pl.Series(["0.9", "0,9", "90%", "90 %", "90", "9/10", " .90 ", "0.6"]), "")
    assert features[:-1] == pytest.approx(features[[0] * 7])
    assert features[-1].sum() < features[0].sum()


@pytest.mark.slow
def test_the_service_splits_one_file_and_its_audit_counts_rows_in_that_file(service):
    file, truth = answered()
    with reprior.Client(service.url) as client:
        job = client.adapt(dataset=file.with_row_index("line"), confidence_column="confidence", progress=False)
        assert job.result.target_prior["question"] == pytest.approx(0.7, abs=0.07)
        assert client.jobs.predictions(job)["id"].cast(int).to_list() == file["label"].is_null().arg_true().to_list()
        assert client.jobs.weights(job).height == 300
        audit = client.audits.create(job, rows=1500)
        estimate = client.audits.label(audit, {item.row: truth[item.row] for item in audit.items}).estimate
        assert estimate.target_counts["praise"] == pytest.approx(np.sum(truth[file["label"].is_null()] == "praise"))
        learned = client.jobs.wait(client.jobs.submit(dataset=job.dataset, audit=audit), False).result
        assert learned.target_prior == pytest.approx(estimate.target_prior)
        for rows, code in (file.drop_nulls(), "no_target"), (file.drop("label"), "no_labels"):
            with pytest.raises(reprior.InvalidInputError) as raised:
                client.jobs.submit(dataset=client.datasets.upload(rows, **READING))
            assert raised.value.code == code
