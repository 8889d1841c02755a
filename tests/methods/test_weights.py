"""Jobs whose rows have a `weight_column`."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import reprior
from reprior.cli.adapting import ARTIFACT
from reprior.cli.job_audit import _job_in
from reprior.cli.output import RESULT
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.estimators.clustering import design_effect
from reprior.io.reading import read_dataset
from reprior.pipeline.validation import check_job

pytestmark = pytest.mark.slow
SCORES = {"kind": "scores", "weight_column": "views"}
LINEAR = {"learner": "linear", "effort": 0.2, "folds": 2}


def table(seed, rows=600, views_of_yes=1.0):
    """Half of the rows are `yes`. Only the weights move that share."""
    rng = np.random.default_rng(seed)
    is_yes = np.arange(rows) % 2 == 0
    columns = {
        "x": rng.normal(np.where(is_yes, 1.5, -1.5)),
        "views": np.where(is_yes, views_of_yes, 1) * rng.uniform(0.5, 1.5, rows),
        "label": np.where(is_yes, "yes", "no"),
    }
    return pl.DataFrame(columns)


def scored(rows):
    return rows.with_columns(yes=expit(3 * rows["x"].to_numpy())).drop("x")


def true_share(rows):
    return np.average(rows["label"] == "yes", weights=rows["views"])


SOURCE = table(0)
TARGET = table(1, views_of_yes=5)


@pytest.fixture(scope="module")
def adapted():
    return reprior.adapt(scored(SOURCE), scored(TARGET), coverage=0.9, **SCORES)


def test_every_figure_goes_by_the_weights(adapted):
    result = adapted.result
    views = TARGET["views"].to_numpy()
    low, high = result.target_prior_interval["yes"]
    assert 0.7 < low < true_share(TARGET) < high
    assert sum(result.target_counts.values()) == pytest.approx(views.sum())
    assert result.target_rows == 600
    assert result.target_weighting.effective_rows == pytest.approx(views.sum() ** 2 / (views @ views))
    assert result.diagnosis.verdict == "label_shift"
    assert adapted.model.manifest.prior["yes"] > 0.75

    accuracy = np.average(adapted.predictions["predicted_label"] == TARGET["label"], weights=views)
    assert result.evaluation.accuracy == pytest.approx(accuracy)
    assert result.evaluation.true_prior["yes"] == pytest.approx(true_share(TARGET))
    assert result.estimated_accuracy.adapted == pytest.approx(accuracy, abs=0.02)
    assert "weights_unused" not in [
        notice.code for notice in reprior.adapt(adapted.model, scored(TARGET)).result.warnings
    ]


def test_the_unit_of_the_weights_changes_only_the_counts(adapted):
    source, target = (scored(rows).with_columns(pl.col("views") / 7000) for rows in (SOURCE, TARGET))
    result = reprior.adapt(source, target, **SCORES).result
    assert result.target_prior_interval["yes"] == pytest.approx(adapted.result.target_prior_interval["yes"])
    assert result.target_counts["yes"] == pytest.approx(adapted.result.target_counts["yes"] / 7000)


def test_a_few_heavy_rows_are_worth_few_rows(adapted):
    target = scored(table(2, rows=3000)).with_columns(views=1000 * (pl.int_range(3000) < 30))
    heavy = reprior.adapt(adapted.model, target).result
    alone = reprior.adapt(adapted.model, target.head(30).drop("views")).result
    assert heavy.population_prior_interval["yes"] == pytest.approx(alone.population_prior_interval["yes"], abs=0.02)
    assert heavy.errors.of_target["yes"] == pytest.approx(alone.errors.of_target["yes"], rel=0.1)


@pytest.mark.parametrize("is_survey", [False, True])
def test_weights_that_follow_the_scores(adapted, is_survey):
    """Views tilt a plain sample away from label shift. A survey's weights undo the tilt of its own sample."""
    rows = table(2, rows=6000)
    views = np.exp(-0.6 * rows["x"].to_numpy().clip(-3, 3))
    target = rows.with_columns(views=views)
    if is_survey:
        target = target.filter(np.random.default_rng(0).random(6000) < views.min() / views)
    result = reprior.adapt(adapted.model, scored(target)).result
    assert result.target_prior["yes"] == pytest.approx(true_share(target), abs=0.025)


def test_groups_count_by_their_weight():
    assert design_effect(np.array([0, 0, 1, 2]), 1, np.array([1.0, 1, 0, 0])) == 2


def test_a_weighted_source_and_its_file_of_weights():
    source = scored(table(0, views_of_yes=0.25))
    adapted = reprior.adapt(source, scored(TARGET), **SCORES)
    assert adapted.result.source_prior["yes"] == pytest.approx(true_share(source))
    assert adapted.result.target_prior["yes"] == pytest.approx(true_share(TARGET), abs=0.04)
    reweighted = source.with_columns(views=adapted.weights["weight"])
    assert true_share(reweighted) == pytest.approx(adapted.result.target_prior["yes"])


def test_a_table_of_counts_gives_what_its_rows_give():
    source = pl.DataFrame({"answer": list("aabb"), "label": list("abab"), "n": [450, 100, 50, 400]})
    target = pl.DataFrame({"answer": list("ba"), "n": [240, 760]})
    fields = {"kind": "scores", "score_type": "label", "assume": "label_shift"}
    adapted = reprior.adapt(source, target, weight_column="n", **fields)
    written_out = (tally[np.repeat(range(tally.height), tally["n"])].drop("n") for tally in (source, target))
    expected = reprior.adapt(*written_out, **fields).result
    assert adapted.result.target_counts_interval["a"] == pytest.approx(expected.target_counts_interval["a"])
    assert adapted.result.target_prior["a"] == pytest.approx(0.8, abs=0.01)
    assert adapted.predictions["predicted_label"].to_list() == ["b", "a"]
    assert adapted.weights.height == 4
    assert [notice.code for notice in adapted.result.warnings].count("read_as_counts") == 2


def test_segments_are_weighted_even_if_one_has_no_weight(adapted):
    parts = {"even": table(2), "tilted": TARGET, "unseen": table(3, 40).with_columns(views=0.0)}
    target = pl.concat(scored(rows).with_columns(site=pl.lit(name)) for name, rows in parts.items())
    segments = reprior.adapt(adapted.model, target, by="site").result.segments
    for name in ("even", "tilted"):
        assert segments[name].target_prior["yes"] == pytest.approx(true_share(parts[name]), abs=0.04)
    for name, rows in parts.items():
        assert sum(segments[name].target_counts.values()) == pytest.approx(rows["views"].sum(), abs=1e-6)


def test_columns_that_only_the_target_names_are_no_features():
    source, target = (rows.with_columns(judge=pl.col("label"), mine=pl.col("label")) for rows in (SOURCE, TARGET))
    source = source.rename({"label": "ann"}).with_columns(bob=pl.col("ann"))
    named = ReadOptions(weight_column="views", judge_columns=["judge"], prediction_column="mine")
    adapted = reprior.adapt(
        source, read_dataset(target, named), rater_columns=["ann", "bob"], method="posthoc", **LINEAR
    )
    assert adapted.model.manifest.input.columns == ["x"]
    assert adapted.result.source_weighting is None
    assert adapted.result.target_prior["yes"] == pytest.approx(true_share(TARGET), abs=0.04)
    assert reprior.adapt(adapted.model, TARGET).result.target_weighting.column == "views"


def test_the_mean_of_a_number_is_weighted():
    def prices(seed, tilt):
        rng = np.random.default_rng(seed)
        price = rng.normal(size=600)
        return pl.DataFrame({"x": rng.normal(price, 0.3), "views": np.exp(tilt * price), "label": price})

    target = prices(1, 0.6)
    result = reprior.adapt(prices(0, 0), target, label_kind="number", weight_column="views", **LINEAR).result
    truth = np.average(target["label"], weights=target["views"])
    assert result.evaluation.true_mean == pytest.approx(truth)
    assert result.target_distribution.mean == pytest.approx(truth, abs=0.1)
    assert result.target_distribution.quantiles["0.5"] == pytest.approx(truth, abs=0.2)


def test_a_job_that_learns_from_an_audit(adapted):
    audit = adapted.audit(rows=60)
    audit.label({item.row: TARGET["label"][item.row] for item in audit.items})
    assert audit.estimate.agrees_with_job
    learned = reprior.adapt(adapted.model, scored(TARGET), audit=audit)
    assert learned.result.target_counts == pytest.approx(audit.estimate.target_counts, rel=1e-3)
    mean_probability = np.average(learned.predictions["p_yes"], weights=TARGET["views"])
    assert mean_probability == pytest.approx(audit.estimate.target_prior["yes"], abs=0.005)


def test_only_a_job_minds_bad_weights(adapted):
    rows = scored(TARGET).with_columns(views=pl.lit("many"))
    assert adapted.model.predict(rows).labels == adapted.model.predict(rows.drop("views")).labels
    with pytest.raises(reprior.RepriorError, match="Each weight in 'views'"):
        reprior.adapt(adapted.model, adapted.model.read(rows))


def test_the_report_names_the_weights(adapted):
    page = adapted.report()
    assert "figures are weighted by" in page and "Sum of views" in page and "Target rows" not in page


def test_the_command_audits_a_weighted_job(adapted, tmp_path):
    (tmp_path / RESULT).write_text(adapted.result.model_dump_json())
    adapted.model.save(tmp_path / ARTIFACT)
    scored(TARGET).write_csv(tmp_path / "target.csv")
    assert _job_in(tmp_path, tmp_path / "target.csv", None, ReadOptions()).target.weights is not None


def test_what_cannot_be_weighted_is_refused(adapted):
    weightless = SOURCE.with_columns(views=(pl.col("label") == "no").cast(pl.Float64))
    random = {"target_labeled": TARGET.head(40).drop("views"), "target_labeled_sampling": "random"}
    for source, options in ((SOURCE, {"method": "covariate"}), (SOURCE, random), (weightless, {})):
        with pytest.raises(reprior.RepriorError, match="weight_column"):
            reprior.adapt(source, TARGET, weight_column="views", **options)
    with pytest.raises(reprior.RepriorError, match="weight_column"):
        reprior.Stream(adapted.model)


def test_tags_are_refused_from_the_summaries(adapted):
    plain = read_dataset(SOURCE).summary
    tags = read_dataset(SOURCE, ReadOptions(label_kind="tags")).summary
    for summaries in ((tags, plain, None), (plain, tags, None), (plain, plain, tags), (None, tags, None)):
        model = None if summaries[0] else adapted.model.manifest
        with pytest.raises(reprior.RepriorError, match="tags"):
            check_job(*summaries, JobOptions(), Settings(), model)
