import base64
import io
import json

import httpx
import numpy as np
import pytest
import tritonclient.http as triton
from PIL import Image
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from reprior.features.columns import WordsFeature
from reprior.features.schema import TableSchema
from tests.service.samples import refusal
from tests.service.served import PEOPLE, PEOPLE_WEIGHTS, PICTURES, linear, serve, store_of
from tests.support.installation import Installation

KEY = {"Authorization": "Bearer key"}
ODDS = np.log([[3, 1], [1, 9]])
BRIGHTNESS = [[0, 0.01]] * 4
X = {"name": "x", "shape": [1, 2], "datatype": "FP32"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("v2"), api_keys="default:key") as site:
        site.url = site.start_api().url
        yield site


@pytest.fixture
def client(site):
    with triton.InferenceServerClient(site.url.removeprefix("http://")) as client:
        yield client


def infer(client, model, tensors, binary=True, **options):
    inputs = []
    for name, values in tensors.items():
        tensor = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
        inputs.append(tensor.set_data_from_numpy(values, binary))
    return client.infer(model, inputs, headers=dict(KEY), **options)  # The client writes to its headers.


def texts(*values):
    return np.array(values, object)


def png(brightness):
    file = io.BytesIO()
    Image.new("L", (5, 3), brightness).save(file, "PNG")
    return file.getvalue()


def inputs_of(client, model):
    return [tuple(tensor.values()) for tensor in client.get_model_metadata(model, headers=KEY)["inputs"]]


def test_health_and_metadata(site, client):
    model = serve(site.store, linear()).id
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata(headers=KEY)["extensions"] == ["binary_tensor_data"]
    for version in ("", "1"):
        assert client.is_model_ready(model, version, headers=KEY)
        metadata = client.get_model_metadata(model, version, headers=KEY)
        assert metadata["inputs"] == [{"name": "x", "datatype": "FP64", "shape": [-1, 2]}]
        assert [(o["name"], o["shape"]) for o in metadata["outputs"]] == [("probabilities", [-1, 2]), ("label", [-1])]
        assert metadata["parameters"] == {"model_id": model, "classes": ["a", "b"]}
    assert not client.is_model_ready(model, "2", headers=KEY)
    assert not client.is_model_ready("nothing", headers=KEY)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_an_array_is_one_input(site, client, binary, dtype):
    model = serve(site.store, linear(classes=("ü", "b"))).id
    result = infer(client, model, {"any name": ODDS.astype(dtype)}, binary, request_id="7", model_version="1")
    np.testing.assert_allclose(result.as_numpy("probabilities"), [[0.75, 0.25], [0.1, 0.9]], atol=1e-3)
    assert result.as_numpy("label").tolist() == ["ü".encode(), b"b"]
    answer = result.get_response()
    assert (answer["id"], answer["model_name"], json.loads(answer["parameters"]["classes"])) == ("7", model, ["ü", "b"])


@pytest.mark.parametrize("imported", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_table_has_one_input_a_column_and_agrees_with_predict(site, client, imported):
    model = serve(site.store, linear(PEOPLE, PEOPLE_WEIGHTS), imported=imported).id
    assert inputs_of(client, model) == [("age", "FP64", [-1]), ("city", "BYTES", [-1])]
    columns = {"city": texts(["Łódź"], ["Oslo"], ["Lima"]), "age": np.array([40, 30, np.nan]), "id": np.arange(3)}
    rows = [{"age": 40, "city": "Łódź"}, {"age": 30, "city": "Oslo"}, {"age": None, "city": "Lima"}]
    answer = httpx.post(f"{site.url}/v1/models/{model}/predict", json={"instances": rows}, headers=KEY).json()
    assert [warning["code"] for warning in answer["warnings"]] == ["new_missing_values", "unseen_categories"]
    for binary in (True, False):
        result = infer(client, model, columns, binary)
        np.testing.assert_allclose(result.as_numpy("probabilities")[:, 1], [0.75, 1 / (1 + np.e), 0.5], atol=1e-6)
        assert result.as_numpy("probabilities").tolist() == answer["probabilities"]
        assert json.loads(result.get_response()["parameters"]["warnings"]) == answer["warnings"]


@pytest.mark.parametrize("rows", [2, 50])
def test_few_rows_and_many_have_the_known_odds(site, client, rows):
    ages = np.arange(rows, dtype=np.int32) + 20
    model = serve(site.store, linear(PEOPLE, PEOPLE_WEIGHTS)).id
    answer = infer(client, model, {"age": ages, "city": texts(*["Oslo", "Łódź"] * (rows // 2))})
    odds = np.exp((ages - 40) / 10) * np.tile([1, 3], rows // 2)
    np.testing.assert_allclose(answer.as_numpy("probabilities")[:, 1], odds / (1 + odds), atol=1e-6)


def test_text_is_bytes(site, client):
    schema = TableSchema(features=[WordsFeature(name="note", width=2)])
    model = serve(site.store, linear(schema)).id
    assert inputs_of(client, model) == [("note", "BYTES", [-1])]
    # The CRC-32 of "dog" is odd, and that of "cat" is even.
    assert infer(client, model, {"note": texts("Dog!", "cat")}).as_numpy("label").tolist() == [b"b", b"a"]


def test_pictures_are_bytes_or_pixels(site, client):
    model = serve(site.store, linear(PICTURES, BRIGHTNESS)).id
    from_array = serve(site.store, linear(PICTURES, BRIGHTNESS, source_kind="array")).id
    assert inputs_of(client, model) == [("picture", "BYTES", [-1])]
    assert inputs_of(client, from_array) == [("x", "UINT8", [-1, 2, 2, 1])]
    for values, binary in [
        (texts(png(0), png(25)), True),
        (texts(base64.b64encode(png(0)), base64.b64encode(png(25))), False),
        (np.repeat(np.uint8([0, 25]), 4).reshape(2, 2, 2), True),
        (np.repeat(np.uint8([0, 25]), 4).reshape(2, 2, 2, 1), False),
    ]:
        probabilities = infer(client, model, {"picture": values}, binary).as_numpy("probabilities")
        np.testing.assert_allclose(probabilities[:, 1], [0.5, 1 / (1 + np.exp(-1))], atol=1e-6)


def test_a_segment_is_an_input_and_chooses_the_prior(site, client):
    segments = {"by": "site", "segment_priors": {"north": {"a": 0.2, "b": 0.8}}}
    for artifact, own in [
        (linear(PEOPLE, PEOPLE_WEIGHTS, **segments), {"age": np.array([40, 40]), "city": texts("Oslo", "Oslo")}),
        (linear(PICTURES, BRIGHTNESS, **segments), {"picture": texts(png(0), png(0))}),
    ]:
        model = serve(site.store, artifact).id
        assert inputs_of(client, model)[-1] == ("site", "BYTES", [-1])
        result = infer(client, model, own | {"site": texts("north", "south")})
        np.testing.assert_allclose(result.as_numpy("probabilities")[:, 1], [0.8, 0.5], atol=1e-6)


def test_outputs_are_chosen_and_parameters_set_the_prior_and_the_costs(site, client):
    model = serve(site.store, linear()).id
    outputs = [triton.InferRequestedOutput("label", binary_data=False), triton.InferRequestedOutput("probabilities")]
    parameters = {"target_prior": '{"a": 0.1, "b": 0.9}', "costs": '{"a": {"b": 10}}'}
    result = infer(client, model, {"x": ODDS}, outputs=outputs, parameters=parameters)
    np.testing.assert_allclose(result.as_numpy("probabilities"), [[0.25, 0.75], [1 / 82, 81 / 82]], atol=1e-6)
    assert result.get_output("label")["data"] == ["a", "b"]
    assert infer(client, model, {"x": ODDS}, outputs=outputs[:1]).as_numpy("probabilities") is None


def test_the_client_shows_the_cause_of_a_refusal(site, client):
    model = serve(site.store, linear(PEOPLE, PEOPLE_WEIGHTS)).id
    with pytest.raises(InferenceServerException, match=r"^\[401\] Send a key"):
        client.get_model_metadata(model)
    for tensors, options, message in [
        ({"age": np.ones(1)}, {}, "The model needs the columns 'city'"),
        ({"x": ODDS}, {}, "The input 'x' has the shape .* one input a column"),
        ({"age": np.ones(1), "city": texts(b"\xff")}, {}, "The input 'city' holds text that is not UTF-8"),
        ({"age": np.ones(2), "city": texts("Oslo")}, {}, "The inputs' first dimensions"),
        ({"age": np.ones(1)}, {"request_compression_algorithm": "gzip"}, "The body must not be compressed"),
    ]:
        with pytest.raises(InferenceServerException, match=rf"^\[422\] {message}"):
            infer(client, model, tensors, **options)


def test_a_malformed_tensor_is_refused(open_api):
    api = open_api(max_predict_rows=5)
    url = f"/v2/models/{serve(store_of(api), linear()).id}/infer"

    def send(*inputs, binary=b"", length=None):
        head = json.dumps({"inputs": inputs}).encode()
        return api.post(
            url, content=head + binary, headers={"Inference-Header-Content-Length": length or str(len(head))}
        )

    def sized(size, **fields):
        return X | {"parameters": {"binary_data_size": size}} | fields

    assert send(X | {"data": [[1, None]]}).status_code == send(sized(8), binary=bytes(8)).status_code == 200
    for response in [
        send(X),
        send(X | {"data": [1, 2, 3]}),
        send(X | {"data": [[1], [2]]}),
        send(X | {"data": [1, [2]]}),
        send(X | {"data": ["1", "2"]}),
        send(X | {"data": [{}, None]}),
        send(X | {"data": [1.5, 2], "datatype": "INT32"}),
        send(X | {"data": [1, 2], "datatype": "BYTES"}),
        send(X | {"data": ["a", "b"], "datatype": "BYTES"}),
        send(X | {"data": [1, 2]}, X | {"data": [1, 2]}),
        send(X | {"data": [1, 2]}, X | {"data": [1, 2], "name": "y"}),
        send(sized(8, data=[1, 2]), binary=bytes(8)),
        send(sized(8), binary=bytes(7)),
        send(sized(7), binary=bytes(7)),
        send(sized(12), binary=bytes(12)),
        send(sized(5, datatype="BYTES", shape=[1]), binary=b"\x09\0\0\0a"),
    ]:
        assert refusal(response) == (422, "bad_tensor"), response.request.content
        assert response.json()["error"] == response.json()["detail"]
    for length in ("-1", "many", "9999", "9" * 5000):
        assert refusal(send(X | {"data": [1, 2]}, length=length)) == (422, "invalid_request")
    assert refusal(send(X | {"data": [1, 2, 3], "shape": [1, 3]})) == (422, "shape_mismatch")
    assert refusal(send(X | {"data": [], "shape": [6, 2]})) == (413, "limit_exceeded")
