import numpy as np
import polars as pl
import pytest

import reprior
from tests.real_shifts.sites import COLUMNS, GAP, adapt, codes, site, sites

SHARES = [0.1, 0.3, 0.5, 0.7, 0.4, 0.2]
ALIKE = sites(SHARES, np.zeros(6))
# Every site has the same proportions, and instruments that are off along the very direction of the class.
MISCALIBRATED = sites([0.3] * 6, np.outer([-0.5, 0.5, -0.3, 0.3, -0.4, 0.4], GAP))


@pytest.fixture(scope="module")
def alike():
    return adapt(ALIKE, site(0.8, 1500, 51), domain_column="site")


def test_the_backtest_estimates_each_domain_without_its_labels(alike):
    backtest = alike.result.backtest
    assert {name: trial.true_prior["sick"] for name, trial in backtest.domains.items()} == pytest.approx(
        {f"s{i}": share for i, share in enumerate(SHARES)}
    )
    for trial in backtest.domains.values():
        assert trial.rows == 300 and 0.7 < trial.accuracy < 0.97
        assert trial.distance == pytest.approx(abs(trial.estimated_prior["sick"] - trial.true_prior["sick"]))
    assert backtest.distance < backtest.unadapted_distance / 2 and backtest.coverage > 0.8
    assert alike.model.manifest.input.columns == COLUMNS
    assert 'id="backtest"' in alike.report()


def test_domains_that_differ_only_in_proportions_leave_a_strong_correction(alike):
    result = alike.result
    assert result.correction.basis == "backtest" and result.correction.strength > 0.95
    low, high = result.target_prior_interval["sick"]
    assert low < 0.8 < high < low + 0.25


@pytest.mark.slow
def test_domains_show_a_drift_that_passes_for_label_shift_and_the_model_keeps_that(tmp_path):
    target = site(0.3, 1500, 50, 0.45 * GAP)
    blind = adapt(MISCALIBRATED.drop("site"), target, assume="label_shift")
    taught = adapt(MISCALIBRATED, target, domain_column="site")
    assert blind.result.target_prior_interval["sick"][0] > 0.3 > taught.result.target_prior_interval["sick"][0]
    # Correcting did harm on the domains, so it is not done.
    assert taught.result.correction.strength < 0.05
    assert taught.result.target_prior == pytest.approx(taught.result.correction.unadapted_prior, abs=0.01)
    taught.model.save(tmp_path / "model.zip")
    later = reprior.adapt(reprior.load(tmp_path / "model.zip"), target).result
    assert later.correction.basis == "backtest"
    assert later.target_prior_interval["sick"] == pytest.approx(taught.result.target_prior_interval["sick"], abs=0.03)


@pytest.mark.slow
def test_several_files_are_the_domains_whatever_their_spelling(alike, tmp_path):
    parts = {name: rows.drop("site") for (name,), rows in ALIKE.partition_by("site", as_dict=True).items()}
    parts["s1"].select(reversed(parts["s1"].columns)).write_csv(tmp_path / "s1.csv", separator=";", decimal_comma=True)
    parts["s2"] = parts["s2"].rename({"a": "A "}).with_columns(hospital=pl.lit("north"))
    joined = adapt(None, site(0.8, 1500, 51), sources=parts | {"s1": tmp_path / "s1.csv"})
    assert joined.result.target_prior == pytest.approx(alike.result.target_prior, abs=1e-4)
    assert joined.result.backtest.domains.keys() == parts.keys()


@pytest.mark.slow
def test_arrays_take_domains_too(tmp_path):
    x = ALIKE.select(COLUMNS).to_numpy()
    y = ALIKE["label"].to_numpy().astype(str)
    np.savez(tmp_path / "all.npz", x=x, y=y, year=np.repeat(np.arange(2020, 2026), 300))
    in_one = adapt(tmp_path / "all.npz", x[:600], domain_column="year").result
    apart = adapt(None, x[:600], sources=list(zip(np.split(x, 6), np.split(y, 6), strict=True))).result
    assert list(in_one.backtest.domains) == ["2020", "2021", "2022", "2023", "2024", "2025"]
    assert apart.target_prior == pytest.approx(in_one.target_prior)


@pytest.mark.parametrize(
    ("parts", "code"),
    [
        ([site(0.3, 50, 0), site(0.3, 50, 1).drop("c")], "missing_column"),
        ([site(0.3, 50, 0), site(0.3, 50, 1).drop("label")], "no_labels"),
        ([site(0.3, 50, 0), (np.zeros((4, 6)), list("abab"))], "shape_mismatch"),
        ([], "source_or_model"),
    ],
)
def test_sources_that_do_not_fit_together_are_refused(parts, code):
    with pytest.raises(reprior.InvalidInputError) as caught:
        adapt(None, site(0.3, 50, 2), sources=parts)
    assert caught.value.code == code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("domains", "tried", "code"),
    [
        (["only"] * 600, 0, "few_domains"),
        (["x", "y"] * 300, 0, "few_domains"),
        (["x"] * 599 + ["lone"], 0, "few_domains"),
        ([str(row) for row in range(600)], 0, "few_domains"),
        (["x", "y", "z"] * 199 + ["lone", None, None], 3, "domains_not_tried"),
        # The sick rows come first, so this one holds them all.
        (["ward"] * 180 + ["x", "y", "z"] * 140, 0, "few_domains"),
        (["ward"] * 100 + ["x", "y"] * 200 + ["gym"] * 100, 4, None),
    ],
)
def test_odd_domains_get_a_result_and_a_reason(domains, tried, code):
    source = site(0.3, 600, 0).with_columns(site=pl.Series(domains))
    result = adapt(source, site(0.7, 1000, 1), domain_column="site").result
    assert len(result.backtest.domains if result.backtest else ()) == tried
    assert {"few_domains", "domains_not_tried"} & set(codes(result)) == {code} - {None}
    assert result.target_prior["sick"] == pytest.approx(0.7, abs=0.12)


@pytest.mark.slow
def test_a_class_that_one_domain_holds_alone_is_still_learned():
    rare = site(1, 60, 9, 4 * np.eye(6)[5]).with_columns(label=pl.lit("rare"), site=pl.lit("s0"))
    target = pl.concat([site(0.3, 700, 50), site(1, 300, 51, 4 * np.eye(6)[5]).with_columns(label=pl.lit("rare"))])
    result = adapt(pl.concat([ALIKE, rare]), target, domain_column="site", learner="auto", effort=0.1).result
    assert result.target_prior["rare"] == pytest.approx(0.3, abs=0.04)


@pytest.mark.slow
def test_the_target_may_hold_the_column_and_be_estimated_by_it():
    result = adapt(ALIKE, sites([0.2, 0.8], [0, 0], 1000), domain_column="site", by="site").result
    assert [part.target_prior["sick"] for part in result.segments.values()] == pytest.approx([0.2, 0.8], abs=0.07)
