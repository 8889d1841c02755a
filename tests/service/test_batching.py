import asyncio

import httpx
import numpy as np
import pytest

from reprior.artifact.model import Model
from reprior.core.read_options import ReadOptions
from reprior_service.prediction.batching import Batcher
from tests.service.served import PEOPLE, PEOPLE_WEIGHTS, linear, serve, store_of

FINE = [{"instances": [{"age": 20 + i + row, "city": "Łódź"} for row in range(1 + i % 3)]} for i in range(8)]
WARNED = [
    {"instances": [{"age": 9000, "city": "Oslo"}]},
    {"instances": [{"age": None, "city": "Oslo"}]},
    {"instances": [{"AGE": "41,5", "city": "Lima"}]},
]
OWN_PRIOR_OR_COSTS = [FINE[2] | {"target_prior": {"a": 0.1, "b": 0.9}}, FINE[2] | {"costs": {"b": {"a": 100}}}]
REFUSED = [
    {"instances": [{"age": 40}]},
    {"instances": [{"age": -9000, "city": "Oslo"}]},
    {"instances": []},
    FINE[0] | {"target_prior": {"c": 1}},
]


def fails_on_the_very_young(graph, x):
    return graph.op("Add", x, graph.op("Mul", graph.op("Log", graph.op("Add", x, 100.0)), 0.0))


def at_once(api, url, bodies):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(api.app), base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post(url, json=body) for body in bodies))

    return [response.json() for response in api.portal.call(send)]


@pytest.mark.parametrize("imported", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_running_together_changes_no_answer_warning_or_refusal(api, imported):
    model = serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS, before=fails_on_the_very_young), imported=imported)
    url = f"/v1/models/{model.id}/predict"
    bodies = FINE + WARNED + OWN_PRIOR_OR_COSTS + REFUSED
    alone = [api.post(url, json=body).json() for body in bodies]
    assert [answer["code"] for answer in alone[-4:]] == ["missing_column", "model_failed", "no_rows", "bad_prior"]
    assert [bool(answer["warnings"]) for answer in alone[:-4]] == [False] * 8 + [True] * 3 + [False] * 2
    assert alone[12]["labels"] != alone[2]["labels"]

    fine = list(range(len(FINE)))
    fine_and_one_other = [[*fine, other] for other in range(len(FINE), len(bodies))]
    for picked in [fine, range(len(bodies)), *fine_and_one_other]:
        for i, together in zip(picked, at_once(api, url, [bodies[i] for i in picked]), strict=True):
            np.testing.assert_allclose(together.get("probabilities", 0), alone[i].get("probabilities", 0), atol=1e-6)
            assert together | {"probabilities": 0} == alone[i] | {"probabilities": 0}


def test_another_request_does_not_settle_a_decimal_mark(api):
    url = f"/v1/models/{serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS)).id}/predict"
    clear, unclear = at_once(api, url, [{"instances": [{"age": age, "city": "Oslo"}]} for age in ("41,5", "41,500")])
    assert (clear["labels"], unclear["code"]) == (["b"], "ambiguous_number")


def test_concurrent_requests_share_one_run_of_the_graph(api, monkeypatch):
    runs = []
    run = Model.predict_features

    def counted(model, features, *arguments):
        runs.append(len(features))
        return run(model, features, *arguments)

    monkeypatch.setattr(Model, "predict_features", counted)
    at_once(api, f"/v1/models/{serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS)).id}/predict", FINE)
    assert runs == [sum(len(body["instances"]) for body in FINE)]


def test_concurrent_requests_keep_their_segments_priors(api):
    model = serve(store_of(api), linear(PEOPLE, PEOPLE_WEIGHTS, by="city", segment_priors={"Oslo": {"a": 1, "b": 0}}))
    answers = at_once(api, f"/v1/models/{model.id}/predict", [{"instances": [{"age": 60, "city": "Oslo"}]}] * 3)
    assert [answer["labels"] for answer in answers] == [["a"]] * 3


def test_a_batch_is_bounded_holds_one_key_and_survives_a_caller_that_leaves():
    batches = []

    async def double(items):
        batches.append(items)
        await asyncio.sleep(0)
        return [2 * item for item in items]

    async def main():
        batcher = Batcher(double, batch_size=10)
        futures = [batcher.submit(item % 2, item, size=item) for item in (1, 2, 3, 5, 4, 7, 12)]
        futures.pop(0).cancel()
        return await asyncio.gather(*futures), await batcher.submit(1, 9)

    assert asyncio.run(main()) == ([4, 6, 10, 8, 14, 24], 18)
    assert sorted(batches) == [[1, 3, 5], [2, 4], [7], [9], [12]]


MANY = [{"age": 20 + row, "city": ("Oslo", "Łódź")[row % 2], "key": f"k{row}"} for row in range(40)]


@pytest.mark.parametrize("imported", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_many_rows_in_columns_get_what_the_library_gives_their_instances(api, imported):
    artifact = linear(PEOPLE, PEOPLE_WEIGHTS, read_options=ReadOptions(id_column="KEY"))
    url = f"/v1/models/{serve(store_of(api), artifact, imported=imported).id}/predict"
    odd_cells = [41.5, None, "41,5", "n/a", True, -999, 10**400]
    requests = [[*MANY, {"age": age, "city": "Lima", "key": 7}] for age in odd_cells]
    bodies = [{"instances": rows} for rows in requests]
    for rows, answer in zip(requests, at_once(api, url, bodies), strict=True):
        expected = Model(artifact).predict(rows)
        np.testing.assert_allclose(answer["probabilities"], expected.probabilities, atol=1e-6)
        assert answer["warnings"] == [dict(warning) for warning in expected.warnings]
        assert answer["ids"] == [str(row["key"]) for row in rows]
