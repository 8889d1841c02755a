import io

import numpy as np
import pandas as pd
import pytest

import reprior
from tests.methods.screening import adapt, covers, estimate, sample

SIZES = [15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 400, 600]


def sites(rng):
    shares = rng.beta(2, 4, len(SIZES))
    return pd.concat([sample(shares[i], size, rng).assign(site=f"site {i}") for i, size in enumerate(SIZES)])


@pytest.fixture(scope="module")
def hospital():
    rng = np.random.default_rng(0)
    source = sample(0.3, 2000, rng)
    target = sites(rng)
    return source, target, adapt(source, target, by="site")


@pytest.mark.slow
def test_segments_beat_one_prior_and_are_as_close_as_separate_estimates():
    errors = []
    distances = []
    covered = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        source = sample(0.3, 2000, rng)
        target = sites(rng)
        together = adapt(source, target, by="site").result
        one = adapt(source, target).result
        errors.append([1 - together.evaluation.accuracy, 1 - one.evaluation.accuracy])
        for name, rows in target.groupby("site"):
            truth = np.mean(rows["label"] == "sick")
            segment = together.segments[name]
            alone = estimate(source, rows)
            distances.append([abs(priors.target_prior["sick"] - truth) for priors in (segment, alone)])
            covered.append(covers(segment.target_prior_interval["sick"], truth))
    assert np.less(*np.mean(errors, axis=0))
    assert np.less_equal(*np.mean(distances, axis=0))
    assert np.mean(covered) >= 0.9


@pytest.mark.slow
def test_a_small_segment_leans_on_the_others_and_a_large_one_stands_alone():
    rng = np.random.default_rng(0)
    alike = [sample(0.2, 300, rng, gap=8).assign(site=f"usual {i}") for i in range(8)]
    odd = [sample(1, 1, rng, gap=8).assign(site="tiny"), sample(0.9, 500, rng, gap=8).assign(site="large")]
    segments = adapt(sample(0.5, 1000, rng, gap=8), pd.concat(alike + odd), by="site").result.segments
    assert segments["tiny"].model_prior["sick"] < 0.6
    assert segments["large"].target_prior["sick"] == pytest.approx(0.9, abs=0.04)
    assert segments["large"].model_prior["sick"] > 0.75
    assert [segments[name].rows for name in ("tiny", "large")] == [1, 500]


def test_the_saved_model_uses_a_rows_segment_or_else_the_overall_prior(hospital):
    _, target, adaptation = hospital
    adaptation.model.save(file := io.BytesIO())
    model = reprior.load(file)
    assert model.predict(target).labels == adaptation.predictions["predicted_label"].to_list()
    overall = model.predict([{"sick": 0.5}], target_prior=model.manifest.prior).probabilities
    own, new = (model.predict([{"sick": 0.5, "site": site}]) for site in ("site 11", "elsewhere"))
    assert new.probabilities == pytest.approx(overall)
    assert [warning.code for warning in new.warnings] == ["new_segments"]
    expected = model.predict([{"sick": 0.5}], target_prior=adaptation.result.segments["site 11"].model_prior)
    assert own.probabilities == pytest.approx(expected.probabilities)


@pytest.mark.slow
def test_next_months_batch_keeps_its_segments_without_training(hospital):
    source, _, first = hospital
    batch = sites(np.random.default_rng(7))
    again = reprior.adapt(first.model, batch)
    afresh = adapt(source, batch, by="site")
    for name, segment in afresh.result.segments.items():
        assert again.result.segments[name].target_prior == pytest.approx(segment.target_prior, abs=1e-3)
    assert again.model.predict(batch).labels == again.predictions["predicted_label"].to_list()


@pytest.mark.slow
def test_the_segment_column_is_no_feature(blobs):
    def frame(x, sites):
        return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "site": sites})

    source = frame(blobs.source, np.array(["x", "y", "z"])[blobs.labels]).assign(label=blobs.labels)
    target = frame(blobs.target, "x")
    adaptation = reprior.adapt(source, target, by="site", learner="linear")
    assert adaptation.model.manifest.input.columns == ["a", "b"]
    assert adaptation.result.segments["x"].target_prior["2"] == pytest.approx(0.6, abs=0.08)
    with_site = reprior.adapt(source, source, learner="linear", column_types={"site": "category"}).model
    with pytest.raises(reprior.RepriorError, match="learned from the column 'site'"):
        reprior.adapt(with_site, target, by="site")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"by": "label"}, "bad_segments"),
        ({"by": "ward"}, "bad_segments"),
        ({"by": "site", "method": "none"}, "method_mismatch"),
    ],
)
def test_segments_that_cannot_be_estimated_are_refused(hospital, options, code):
    with pytest.raises(reprior.RepriorError) as refusal:
        adapt(*hospital[:2], **options)
    assert refusal.value.code == code
