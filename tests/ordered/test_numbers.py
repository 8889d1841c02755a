import io

import numpy as np
import onnxruntime
import polars as pl
import pytest

import reprior
from reprior.numerics.ridge import PENALTIES, fit_ridge
from tests.ordered.houses import NUMBER, SOURCE, TARGET, codes, houses


def test_the_mean_the_quantiles_the_values_and_the_weights_are_the_known_ones(adapted):
    result = adapted.result
    truth = TARGET["label"]
    estimated = result.target_distribution
    assert (result.diagnosis.verdict, codes(result)) == ("label_shift", set())
    assert estimated.mean == pytest.approx(truth.mean(), abs=2)
    assert (
        estimated.mean - 10
        < estimated.mean_interval[0]
        < truth.mean()
        < estimated.mean_interval[1]
        < estimated.mean + 10
    )
    for level, (low, high) in estimated.quantile_intervals.items():
        assert low <= truth.quantile(float(level)) <= high < low + 25
    assert np.abs(adapted.predictions["predicted_value"] - (216 + TARGET["size"]) / 2).mean() < 2
    errors = result.evaluation.value_errors
    assert (errors.adapted, errors.unadapted) == pytest.approx((200**0.5, 264**0.5), rel=0.06)
    assert result.estimated_value_errors.adapted == pytest.approx(errors.adapted, rel=0.1)
    weights = adapted.weights["weight"].to_numpy()
    exact = np.exp(16 * (SOURCE["label"].to_numpy() - 208) / 400)
    assert np.median(np.abs(np.log(weights / exact))) < 0.15 and weights.mean() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(("assume", "most_margin"), [("label_shift", 4), ("auto", 8)])
def test_intervals_of_the_mean_cover_without_being_vague(adapted, assume, most_margin):
    targets = [houses(mean, 400, seed) for seed, mean in enumerate([185, 195, 200, 210] * 5, 10)]
    estimated = [reprior.adapt(adapted.model, target, assume=assume).result.target_distribution for target in targets]
    misses = np.array([own.mean - target["label"].mean() for own, target in zip(estimated, targets, strict=True)])
    margins = np.array([np.ptp(own.mean_interval) / 2 for own in estimated])
    assert np.mean(np.abs(misses) < margins) >= 0.85
    assert margins.mean() < most_margin * np.abs(misses).mean()


def test_the_verdict_sees_a_move_of_the_mean_that_no_bin_shows(adapted):
    verdicts = [reprior.adapt(adapted.model, houses(mean, 600, 11)).result.diagnosis.verdict for mean in (200, 205)]
    assert verdicts == ["no_shift", "label_shift"]


def test_the_targets_labels_only_score(adapted):
    blind = reprior.adapt(SOURCE, TARGET.drop("label"), **NUMBER)
    assert blind.result.target_distribution == adapted.result.target_distribution
    assert blind.predictions.equals(adapted.predictions)


def test_labelled_target_rows_are_no_part_of_the_sources_distribution():
    result = reprior.adapt(
        SOURCE[:400], TARGET, target_labeled=houses(216, 200, 3), target_labeled_sampling="random", **NUMBER
    ).result
    assert result.source_distribution.mean == pytest.approx(SOURCE["label"][:400].mean(), abs=0.5)


def test_the_artifact_and_its_bare_graph_give_the_jobs_values(adapted):
    again = reprior.adapt(adapted.model, houses(190, 500, 2))
    for job, rows in (adapted, TARGET), (again, houses(190, 500, 2)):
        job.model.save(file := io.BytesIO())
        model = reprior.load(file)
        wanted = job.predictions["predicted_value"].to_numpy()
        assert model.manifest.format_version == 2
        assert model.predict(rows).values == pytest.approx(wanted, abs=1e-3)
        features = model.manifest.input.prepare(model.read(rows))[0].astype(np.float32)
        bare = onnxruntime.InferenceSession(model._artifact.graph).run(["values"], {"features": features})[0]
        assert bare[:, 0] == pytest.approx(wanted, abs=1e-2)


def test_a_label_in_other_units_gives_the_same_answer(adapted):
    moved = reprior.adapt(SOURCE.with_columns(pl.col("label") * -0.01 - 1e9), TARGET.drop("label"), **NUMBER)
    back = (moved.model.predict(TARGET).values + 1e9) * -100
    assert np.abs(back - adapted.predictions["predicted_value"]).mean() < 1


@pytest.mark.slow
def test_the_default_pool_learns_a_curve_and_never_makes_a_count_negative():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (900, 2))
    y = np.maximum(x[:, 0] ** 2 * np.sign(x[:, 1]) + rng.normal(0, 0.1, 900), 0)
    job = reprior.adapt(
        x[:600], x[600:], labels=y[:600], target_labels=y[600:], label_kind="number", effort=0.3, folds=3
    )
    assert job.result.evaluation.value_errors.adapted < 0.3 * y.std()
    assert job.model.predict(x[600:]).values == pytest.approx(job.predictions["predicted_value"], abs=1e-3)
    assert job.predictions["predicted_value"].min() == 0


@pytest.mark.slow
def test_pictures_get_values_too():
    rng = np.random.default_rng(0)
    light = rng.uniform(40, 200, 300)
    pictures = rng.normal(light[:, None, None], 15, (300, 8, 8)).clip(0, 255).astype(np.uint8)
    job = reprior.adapt(pictures[:200], pictures[200:], labels=light[:200], label_kind="number", effort=0.05, folds=2)
    assert np.abs(job.predictions["predicted_value"] - light[200:]).mean() < 10
    assert job.model.predict(pictures[200:]).values == pytest.approx(job.predictions["predicted_value"], abs=0.05)


def test_each_segment_has_its_own_mean(adapted):
    target = pl.concat(
        houses(mean, 500, mean).with_columns(town=pl.lit(town)) for town, mean in {"a": 188, "b": 212}.items()
    )
    job = reprior.adapt(adapted.model, target, by="town")
    assert job.result.segments_frame().unique("segment").sort("segment")["mean"].to_list() == pytest.approx(
        [188, 212], abs=4
    )
    assert job.model.predict(target).values == pytest.approx(job.predictions["predicted_value"], abs=1e-3)


@pytest.mark.slow
def test_domains_show_how_far_off_the_mean_can_be():
    """Each site's measurements are off by their own amount, which reads as a shift of the label."""
    sites = {f"{off}": houses(200, 200, off + 50).with_columns(pl.col("size") + off) for off in (-12, -6, 0, 6, 12)}
    target = houses(200, 600, 3).with_columns(pl.col("size") + 9)
    result = reprior.adapt(target=target, sources=sites, **NUMBER).result
    assert result.backtest.domains["12"].true_mean == pytest.approx(sites["12"]["label"].mean())
    assert result.backtest.domains["12"].estimated_mean > 204 > 196 > result.backtest.domains["-12"].estimated_mean
    low, high = result.target_distribution.mean_interval
    assert low < target["label"].mean() < high


def test_a_target_beyond_the_sources_range_is_named():
    source = houses(200, 800, 0, noise=4).filter(pl.col("label") < 210)
    target = houses(220, 400, 1, noise=4)
    result = reprior.adapt(source, target.drop("label"), **NUMBER).result
    (warning,) = [each for each in result.warnings if each.code == "beyond_source_range"]
    assert "above the source's range" in warning.message
    assert result.target_distribution.mean_interval[1] > target["label"].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"estimator": "ulsif"}, {"estimator": "ulsif", "gamma": 0.5}, {"estimator": "rulsif", "alpha": 0.1}, {}],
)
def test_covariate_weights_bend_a_line_to_the_target_as_in_the_talk(options):
    rng = np.random.default_rng(0)
    source = rng.normal(1, 0.5, (600, 1))
    target = rng.normal(2, 0.25, (300, 1))
    labels = np.sinc(source[:, 0]) + rng.normal(0, 0.1, 600)
    truth = np.sinc(target[:, 0])
    job = reprior.adapt(source, target, labels=labels, method="covariate", **NUMBER, **options)
    plain = np.polyval(np.polyfit(source[:, 0], labels, 1), target[:, 0])
    weighted = np.polyval(np.polyfit(source[:, 0], labels, 1, w=job.weights["weight"] ** 0.5), target[:, 0])
    values = job.model.predict(target).values
    assert np.abs(values - weighted).mean() < 0.03
    assert np.mean((values - truth) ** 2) < 0.3 * np.mean((plain - truth) ** 2)
    assert job.result.target_distribution.mean == pytest.approx(values.mean(), abs=1e-4)


def test_the_ridge_is_the_one_with_the_least_leave_one_out_error():
    from sklearn.linear_model import RidgeCV

    rng = np.random.default_rng(0)
    for rows, columns in (40, 8), (20, 50):
        x = rng.normal(size=(rows, columns))
        y = x[:, :3].sum(axis=1, keepdims=True) + rng.normal(size=(rows, 1))
        peer = RidgeCV(PENALTIES * x.var(axis=0).sum() * rows / min(rows - 1, columns)).fit(x, y)
        slopes, intercept = fit_ridge(x, y, np.ones(rows))
        assert (x @ slopes + intercept).ravel() == pytest.approx(peer.predict(x).ravel(), abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "als"},
        {"method": "dann"},
        {"costs": {"a": {"b": 2}}},
        {"coverage": 0.9},
        {"ratio": 0.5},
        {"target": None, "target_prior": {"a": 1}},
    ],
)
def test_what_does_not_apply_to_numbers_says_so(options):
    with pytest.raises(reprior.InvalidInputError, match="does not apply to a label that is a number"):
        reprior.adapt(**{"source": SOURCE, "target": TARGET} | NUMBER | options)


def test_a_model_of_a_number_has_no_stream_and_no_sets(adapted):
    for call in (lambda: reprior.Stream(adapted.model), lambda: adapted.model.predict(TARGET, coverage=0.9)):
        with pytest.raises(reprior.InvalidInputError, match="does not apply to a label that is a number"):
            call()


@pytest.mark.parametrize(("labels", "code"), [([5.0] * 20, "one_class"), ([1.0, 2, 3], "too_few_rows")])
def test_too_little_to_learn_from_is_refused(labels, code):
    with pytest.raises(reprior.InvalidInputError) as caught:
        reprior.adapt(SOURCE[: len(labels)].with_columns(label=pl.Series(labels)), TARGET, **NUMBER)
    assert caught.value.code == code
