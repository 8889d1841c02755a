import json

import pytest

from tests.service.samples import ESTIMATE, refusal


@pytest.fixture
def api(shared_api):
    return shared_api


def test_the_known_proportions_come_back(api):
    # As `curl -d` sends it.
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = api.post("/v1/estimates", content=json.dumps(ESTIMATE | {"assume": "label_shift"}), headers=headers).json()
    assert answer["source_prior"] == {"cat": 0.5, "dog": 0.5}
    assert answer["target_prior"] == pytest.approx({"cat": 0.2, "dog": 0.8}, abs=1e-3)
    assert answer["importance_weights"] == pytest.approx({"cat": 0.4, "dog": 1.6}, abs=2e-3)
    low, high = answer["target_prior_interval"]["cat"]
    assert low < 0.2 < high


def test_by_default_the_same_scores_are_corrected_in_part(api):
    answer = api.post("/v1/estimates", json=ESTIMATE).json()
    low, high = answer["target_prior_interval"]["cat"]
    assert low < 0.2 < answer["target_prior"]["cat"] < 0.34 < high
    assert 0 < answer["advice"]["labels"] <= 100


def test_bad_scores_are_refused(api):
    for fields, code in [
        ({"target_scores": [[float("nan"), 1]]}, "invalid_request"),
        ({"estimater": "bbse"}, "invalid_request"),
        ({"target_scores": [[0.2, 0.3, 0.5]]}, "shape_mismatch"),
    ]:
        assert refusal(api.post("/v1/estimates", content=json.dumps(ESTIMATE | fields))) == (422, code)


@pytest.mark.parametrize("limit", ["max_json_bytes", "max_estimate_scores"])
def test_a_request_past_a_limit_is_told_the_setting(open_api, limit):
    response = open_api(**{limit: 100}).post("/v1/estimates", json=ESTIMATE)
    assert refusal(response) == (413, "limit_exceeded")
    assert limit.upper() in response.json()["detail"]
