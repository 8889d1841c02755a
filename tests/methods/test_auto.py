import numpy as np
import pandas as pd
import pytest

import reprior


@pytest.mark.slow
def test_shuffled_labels_stay_at_chance_through_a_round():
    """A teacher that had seen the held-out rows would pass their labels on, through their copies in the target."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 40))
    labels = rng.permutation(np.arange(300) % 2)
    result = reprior.adapt(x, np.tile(x, (3, 1)), labels=labels, learner="mlp", effort=0.4).result
    assert len(result.rounds.tried) == 2
    assert min(attempt.held_out_loss for attempt in result.rounds.tried) > np.log(2) - 0.04
    assert result.estimated_accuracy.unadapted < 0.6


@pytest.mark.slow
def test_rounds_are_reported_with_the_reason_for_the_choice(shared_job):
    result = shared_job(learner="auto", effort=0.1).result
    first, second, *_ = result.rounds.tried
    assert first.pseudo_labels is None
    assert sum(stats.quota for stats in second.pseudo_labels.per_class.values()) == pytest.approx(900, abs=2)
    assert sum(second.pool.values()) == pytest.approx(1)
    assert result.rounds.kept == 0 or second.held_out_loss < first.held_out_loss
    assert f"{result.rounds.tried[-1].held_out_loss:.4f}" in result.rounds.reason


@pytest.mark.slow
def test_no_round_is_trained_on_a_target_that_has_drifted_far(blobs):
    result = reprior.adapt(blobs.source, 1.3 * blobs.target + 1, labels=blobs.labels, effort=0.1).result
    assert len(result.rounds.tried) == 1
    assert "drifted" in result.rounds.reason
    assert result.pseudo_labels.selected > 0


@pytest.mark.slow
def test_the_source_as_its_own_target_gives_weights_near_one(blobs):
    result = reprior.adapt(blobs.source, blobs.source, labels=blobs.labels, effort=0.2).result
    assert list(result.importance_weights.values()) == pytest.approx([1, 1, 1], abs=0.1)


@pytest.mark.slow
def test_a_class_with_a_single_row_gets_a_finite_weight_and_a_warning(draw_blobs):
    result = draw_blobs((100, 100, 1), (100, 100, 20)).adapt(learner="auto", effort=0.1).result
    assert np.isfinite(list(result.importance_weights.values())).all()
    assert any(warning.code == "rare_classes" and "'2'" in warning.message for warning in result.warnings)


def test_classes_that_look_the_same_are_named_and_get_wide_intervals(blobs):
    labels = np.where((blobs.labels == 0) & (np.arange(600) % 2 == 0), "twin", blobs.labels.astype(str))
    result = reprior.adapt(blobs.source, blobs.source[::2], labels=labels, learner="linear").result
    (warning,) = [warning for warning in result.warnings if warning.code == "indistinguishable_classes"]
    assert "'twin'" in warning.message
    assert "'0'" in warning.message
    assert np.ptp(result.target_prior_interval["twin"]) > 0.2 > np.ptp(result.target_prior_interval["1"])


@pytest.mark.slow
def test_labelled_target_rows_teach_a_class_that_the_source_barely_has(draw_blobs):
    errors = []
    for seed in range(3):
        task = draw_blobs((200, 200, 2), seed=seed)
        extra = draw_blobs((10, 30, 60), seed=seed + 10)
        labeled = {"target_labeled": (extra.source, extra.labels)}
        runs = [{}, labeled, labeled | {"target_labeled_sampling": "random"}]
        evaluations = [task.adapt(**options).result.evaluation for options in runs]
        errors.append([(1 - each.accuracy, each.prior_distance) for each in evaluations])
    alone, unknown, random = np.mean(errors, axis=0)
    assert unknown[0] < alone[0]
    assert random[0] < alone[0]
    assert random[1] < alone[1] / 2


def test_flagged_rows_do_not_pull_the_prior_towards_their_class(blobs, draw_blobs):
    flagged = draw_blobs((200, 0, 0), seed=5)
    result = blobs.adapt(target_labeled=(flagged.source, flagged.labels)).result
    assert result.target_prior["0"] == pytest.approx(0.1, abs=0.06)
    assert result.source_prior["0"] == pytest.approx(4 / 6)


@pytest.mark.parametrize("score_type", ["probability", "logit", "label"])
def test_a_users_own_scores_are_corrected_with_no_training(draw_blobs, score_type):
    task = draw_blobs((2000, 750, 250))

    def scores(x):
        logits = np.log([400, 150, 50]) - ((x[:, None] - [[0, 0], [2.5, 0], [0, 2.5]]) ** 2).sum(axis=2) / 2
        if score_type == "label":
            return pd.DataFrame({"predicted": logits.argmax(axis=1)})
        shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        return pd.DataFrame(logits if score_type == "logit" else shares, columns=["0", "1", "2"])

    source = scores(task.source).assign(label=task.labels)
    target = scores(task.target)
    # Bare labels cannot show that nothing drifted, so by default they are corrected only in part.
    options = {"score_type": score_type, "assume": "label_shift" if score_type == "label" else "auto"}
    adaptation = reprior.adapt(source, target, target_labels=task.truth, kind="scores", **options)
    result = adaptation.result
    assert result.target_prior == pytest.approx({"0": 0.1, "1": 0.3, "2": 0.6}, abs=0.05)
    assert result.evaluation.accuracy > (0.7 if score_type == "label" else task.best_accuracy - 0.01)
    assert result.pseudo_labels.selected > 500
    assert adaptation.model.predict(target).labels == adaptation.predictions["predicted_label"].to_list()
