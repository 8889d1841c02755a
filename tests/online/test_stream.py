import copy
from functools import partial

import numpy as np
import pytest

import reprior
from reprior.online.hints import HINTS
from reprior.online.state import to_bytes
from reprior.online.stepping import METHODS
from tests.methods.conftest import CENTRES
from tests.real_shifts.sites import adapt, site

MOSTLY_0 = [0.9, 0.05, 0.05]
MOSTLY_2 = [0.05, 0.05, 0.9]
ADAPTING = [{"method": name} for name in METHODS if name not in ("fix", "accous", "atlas-ada")]
ADAPTING += [{"method": "atlas-ada", "hint": hint} for hint in HINTS]


def draw_batch(rng, prior, rows=10):
    labels = rng.choice(3, rows, p=prior)
    return CENTRES[labels] + rng.standard_normal((rows, 2)), labels.astype(str)


@pytest.fixture
def draw():
    return partial(draw_batch, np.random.default_rng(1))


@pytest.fixture(scope="module")
def shifted_batches():
    rng = np.random.default_rng(1)
    return [draw_batch(rng, MOSTLY_2) for _ in range(200)]


@pytest.fixture(scope="module")
def halfway_error(model, shifted_batches):
    """Halfway between the model's error as it is, and its error with the true prior."""
    true_prior = dict(zip("012", MOSTLY_2, strict=True))
    unadapted = error_rate(model.predict, shifted_batches)
    oracle = error_rate(partial(model.predict, target_prior=true_prior), shifted_batches)
    assert oracle < unadapted - 0.05
    return (unadapted + oracle) / 2


def error_rate(predict, batches):
    return np.mean([predict(rows).labels != labels for rows, labels in batches])


def shares(stream):
    return np.array(list(stream.target_prior.values()))


@pytest.mark.parametrize("options", ADAPTING, ids=str)
def test_every_method_closes_half_the_gap_to_the_true_prior(model, shifted_batches, halfway_error, options):
    assert error_rate(reprior.Stream(model, **options).predict, shifted_batches) < halfway_error


def test_an_option_that_streams_do_not_have_is_refused(model):
    with pytest.raises(reprior.InvalidInputError, match="no option 'window'"):
        reprior.Stream(model, window=10)


def test_fix_is_the_model(model, draw):
    rows, _ = draw(MOSTLY_2, 100)
    assert reprior.Stream(model, "fix").predict(rows).probabilities == pytest.approx(model.predict(rows).probabilities)


def test_auto_finds_a_jump_and_nothing_else(model, draw):
    stream = reprior.Stream(model)
    for _ in range(150):
        stream.predict(draw([1 / 3] * 3)[0])
    assert shares(stream) == pytest.approx([1 / 3] * 3, abs=0.06)
    for _ in range(50):
        stream.predict(draw(MOSTLY_0)[0])
    (change,) = stream.history().change_points
    assert 149 <= change.step <= 153 and change.detected_at <= 160
    assert shares(stream) == pytest.approx(MOSTLY_0, abs=0.06)


def test_a_state_stored_without_a_drift_watch_goes_on_from_where_it_stood():
    model = adapt(site(0.3, 1500, 0), None, target_prior={"sick": 0.3, "well": 0.7}).model
    # The columns that tell the classes apart have drifted.
    rows = site(0.8, 3000, 1, np.array([0.6, -0.9, 0.6, -0.6, 0, 0])).sample(fraction=1, shuffle=True, seed=0)
    stream = reprior.Stream(model, step_rows=100)
    stream.predict(rows[:1000])
    watched = {"anchor", "strength", "moves", "open_totals", "recent_features", "recent_prior", "watched_rows"}
    assert watched < stream._state.keys()
    stood = stream._state["estimate"]
    stream._state = {name: part for name, part in stream._state.items() if name not in watched}
    stream._state["target_prior"] = stood
    later = [stream.predict(part).target_prior["sick"] for part in rows[1000:].iter_slices(500)]
    assert stood[0] > 0.7 and later == pytest.approx([stood[0]] * 4, abs=0.06)


def test_one_step_moves_the_prior_by_the_cap_at_most(model, draw):
    stream = reprior.Stream(model, max_move=0.02)
    before = shares(stream)
    stream.predict(draw(MOSTLY_0, 1000)[0])
    assert np.abs(shares(stream) - before).sum() / 2 == pytest.approx(0.02)


def test_with_step_rows_the_batching_does_not_matter(model, draw):
    rows, _ = draw(MOSTLY_0, 110)
    whole = reprior.Stream(model, step_rows=25)
    in_parts = reprior.Stream(model, step_rows=25)
    whole.predict(rows)
    assert [in_parts.predict(part).step for part in np.split(rows, [7, 24, 25, 90])] == [0, 0, 1, 3, 4]
    assert shares(in_parts) == pytest.approx(shares(whole), abs=1e-5)


def test_a_refused_or_unlearned_request_changes_nothing(model, draw):
    stream = reprior.Stream(model)
    rows, _ = draw(MOSTLY_0, 100)
    stream.predict(rows, learn=False)
    with pytest.raises(reprior.RepriorError):
        stream.predict(rows, target_prior={"0": 1})
    assert (stream.step, stream.target_prior) == (0, model.manifest.prior)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_a_copied_and_a_frozen_stream_predict_alike(model, draw, method, tmp_path):
    stream = reprior.Stream(model, method)
    rows, _ = draw(MOSTLY_0, 50)
    for _ in range(20):
        stream.predict(draw(MOSTLY_2)[0])
    stream.save(tmp_path / "stream")
    loaded = reprior.Stream.load(tmp_path / "stream", model)
    copied = copy.copy(stream)
    now = stream.predict(rows, learn=False).probabilities
    assert stream.freeze().predict(rows).probabilities == pytest.approx(now, abs=1e-4)
    later = stream.predict(rows).probabilities
    for other in (loaded, copied):
        assert np.array_equal(other.predict(rows).probabilities, later)


def test_a_damaged_file_or_another_model_is_refused(model, tmp_path):
    path = tmp_path / "stream"
    reprior.Stream(model).save(path)
    with pytest.raises(reprior.RepriorError, match="another model"):
        reprior.Stream.load(path, model.revised(np.array(MOSTLY_0)))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(reprior.RepriorError, match="not a whole stream"):
        reprior.Stream.load(path, model)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "ftfwh", "flh-ftl"])
def test_the_state_stops_growing(model, draw, method):
    stream = reprior.Stream(model, method, step_rows=1)
    sizes = []
    for rows in (600, 1800):
        stream.predict(draw(MOSTLY_0, rows)[0])
        sizes.append(len(to_bytes(stream._state)))
    assert sizes[1] < 1.05 * sizes[0]
    assert [point.step for point in stream.history().points][-3:] == [2398, 2399, 2400]


def test_accous_beats_no_adaptation_where_the_model_is_too_simple():
    rng = np.random.default_rng(0)

    def under_a_parabola(low, high, rows):
        x = np.c_[rng.uniform(low, high, rows), rng.uniform(-1, 4, rows)]
        return x, (x[:, 1] > x[:, 0] ** 2).astype(int).astype(str)

    options = {"method": "posthoc", "learner": "linear", "keep_inputs": True, "target_prior": {"0": 0.5, "1": 0.5}}
    model = reprior.adapt(under_a_parabola(-2, 2, 3000), **options).model
    batches = [under_a_parabola(1, 2, 10) for _ in range(100)]
    assert error_rate(reprior.Stream(model, "accous").predict, batches) < 0.7 * error_rate(model.predict, batches)
