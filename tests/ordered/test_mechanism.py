import numpy as np
import polars as pl
import pytest
import torch

import reprior
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.learners.transfer.flow import Flow, train_flows
from reprior.learners.transfer.mechanism import make_rows
from reprior.pipeline.running import run_job
from tests.ordered.houses import codes, houses

MIXING = np.array([[1, 0.4, 1], [-0.5, 1, 0.7], [0.3, -0.2, 0.15]])
QUICK = {"label_kind": "number", "domain_column": "site", "learner": "linear", "effort": 0.5}


def site(seed, rows):
    """Independent components with this site's own means and spreads, and the rows that they mix to."""
    rng = np.random.default_rng(seed)
    components = rng.normal(rng.normal(size=3), np.exp(rng.uniform(-1.5, 0.3, 3)), (rows, 3))
    return components, components @ MIXING


def frame(seed, rows):
    return pl.DataFrame(site(seed, rows)[1], ["a", "b", "label"]).with_columns(site=pl.lit(f"site {seed}"))


SOURCE = pl.concat(frame(seed, 40) for seed in range(12))
OWN = frame(100, 108).with_columns(pl.col("label") + 2)
FEW = OWN[:8]
TARGET = OWN[8:]


@pytest.mark.slow
def test_the_network_finds_the_components_and_made_rows_mix_them():
    components, rows = map(np.concatenate, zip(*(site(seed, 60) for seed in range(20)), strict=True))
    (params,) = train_flows(rows, np.repeat(np.arange(20), 60), 0.1, [400], seed=0)
    flow = Flow.restored(params)
    recovered = flow(torch.tensor(rows, dtype=torch.float32))
    assert flow.inverse(recovered).numpy() == pytest.approx(rows, abs=1e-3)
    assert np.abs(np.corrcoef(recovered.T, components.T)[:3, 3:]).max(axis=0).min() > 0.9
    (made,) = make_rows([flow], rows[:6], rows)
    assert len(made.rows) > 100
    assert flow(torch.tensor(made.rows).float()).numpy() == pytest.approx(
        np.take_along_axis(recovered.numpy(), made.parents, 0), abs=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["mechanism", "auto"])
def test_a_few_labelled_rows_carry_a_model_to_a_site_that_no_weight_reaches(method):
    adapted = reprior.adapt(SOURCE, TARGET, target_labeled=FEW, method=method, **QUICK)
    result = adapted.result
    truth = TARGET["label"]
    errors = result.evaluation.value_errors
    low, high = result.target_distribution.mean_interval
    assert errors.adapted < min(0.3 * errors.unadapted, 0.7 * truth.std())
    assert low < truth.mean() < high < low + 2 * truth.std()
    assert len(result.transfer.shares) == (1 if method == "mechanism" else 4) and result.transfer.made_rows
    assert result.transfer.errors[result.transfer.chosen] == min(result.transfer.errors.values())
    assert adapted.model.predict(TARGET).values == pytest.approx(adapted.predictions["predicted_value"], abs=1e-4)
    assert "Learning from 8 labelled target rows" in adapted.report()
    with pytest.raises(reprior.InvalidInputError, match="cannot estimate another"):
        reprior.adapt(adapted.model, TARGET)


@pytest.mark.slow
def test_a_second_attempt_goes_on_from_the_checkpoints_and_gives_the_same():
    reading = ReadOptions(label_kind="number", domain_column="site")
    saved = {}
    target, few = (read_dataset(rows, source=reading) for rows in (TARGET, FEW))
    job = read_dataset(SOURCE, reading), target, JobOptions(learner="linear", effort=0.1), Settings()
    first = run_job(*job, target_labeled=few, checkpoints=saved)
    kept = dict(saved)
    assert run_job(*job, target_labeled=few, checkpoints=saved).predictions.equals(first.predictions)
    assert all(saved[key] is kept[key] for key in saved)


def test_labelled_rows_may_be_negative_where_no_source_row_is():
    source = SOURCE[:80].with_columns(pl.col("label") + 50)
    own = OWN.with_columns(pl.col("label") - 50)
    result = reprior.adapt(source, own[8:], target_labeled=own[:8], **QUICK).result
    assert result.target_distribution.mean == pytest.approx(result.evaluation.true_mean, abs=0.5)


@pytest.mark.slow
def test_rows_that_were_picked_for_their_labels_are_pointed_out():
    source = houses(200, 300, 0).with_columns(site=pl.int_range(300) % 2)
    target = houses(200, 300, 1)
    picked, drawn = (
        reprior.adapt(source, target, target_labeled=few, **QUICK).result
        for few in (target.top_k(20, by="label"), target[:20])
    )
    assert (codes(picked), codes(drawn)) == ({"atypical_labeled_rows"}, set())
    assert picked.target_distribution.mean_interval[0] < target["label"].mean()


def test_labels_that_agree_by_luck_do_not_make_the_mean_certain():
    result = reprior.adapt(SOURCE[:80], TARGET, target_labeled=pl.concat([FEW[:1]] * 4), **QUICK).result
    assert "mechanism" not in result.transfer.shares  # It needs three domains.
    assert np.ptp(result.target_distribution.mean_interval) > 0.01


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"source": SOURCE[:80]}, "3 domains or more, and the source has 2"),
        ({"domain_column": None}, "the source has 0"),
        ({"target_labeled": None}, "3 to 60 labelled target rows"),
        ({"target_labeled": FEW.with_columns(label=pl.lit("high"))}, "target_labeled"),
        ({"label_kind": "class"}, "needs a label that is a number"),
    ],
)
def test_what_it_lacks_is_named(changes, words):
    arguments = {"source": SOURCE, "target": TARGET, "target_labeled": FEW, "method": "mechanism"} | QUICK | changes
    with pytest.raises(reprior.InvalidInputError, match=words):
        reprior.adapt(**arguments)
