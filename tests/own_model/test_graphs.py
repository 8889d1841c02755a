"""Graphs as other tools write them, through the library. The service's own part is in test_service.py."""

import io
import pickle
import warnings

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pytest
import skl2onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import reprior
from tests.own_model.clinic import (
    NUMBERS,
    SOURCE,
    TARGET,
    TRAINING,
    assert_same_but_for_calibration,
    graph_by_column,
    pipeline,
    reloaded,
    reviews,
)
from tests.own_model.handmade import graph_of


def adapt(graph, source=SOURCE, target=TARGET[0], **fields):
    return reprior.adapt(source, target, classifier=onnx.load_from_string(graph), **fields)


def assert_is_its_model(adapted, rows, theirs):
    prediction = reloaded(adapted.model).predict(rows, adapted.result.source_prior)
    assert_same_but_for_calibration(prediction.probabilities, theirs)


def test_an_input_for_each_column_with_text_missing_values_and_a_zip_map():
    fitted = pipeline(imputes=False).fit(*TRAINING)
    adapted = adapt(graph_by_column(fitted), target=TARGET[0].iloc[:, ::-1])
    assert adapted.result.target_prior["sick"] == pytest.approx(0.4, abs=0.05)
    assert adapted.result.diagnosis.verdict == "label_shift"
    assert_is_its_model(adapted, TARGET[0], fitted.predict_proba(TARGET[0]))


def test_one_input_takes_the_columns_in_the_files_order_with_a_constant_one_and_without_an_id():
    training, source, target = (rows[NUMBERS].assign(always=1) for rows, _ in (TRAINING, SOURCE, TARGET))
    is_well = (TRAINING[1] == "well").astype(int)
    fitted = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(training.to_numpy(), is_well)
    graph = onnxmltools.convert_lightgbm(fitted, initial_types=[("x", FloatTensorType([None, 3]))]).SerializeToString()
    source.insert(0, "patient_id", range(len(source)))
    adapted = adapt(graph, (source, SOURCE[1]), target.iloc[:, ::-1], classes=["sick", "well"])
    assert_is_its_model(adapted, target, fitted.predict_proba(target.to_numpy()))


def test_a_text_model():
    texts, labels = reviews(30, 90, 0)
    later, _ = reviews(80, 20, 1)
    fitted = make_pipeline(CountVectorizer(token_pattern="[a-z]+"), LogisticRegression()).fit(*reviews(50, 50, 2))
    graph = skl2onnx.convert_sklearn(fitted, initial_types=[("input", StringTensorType([None, 1]))]).SerializeToString()
    assert_is_its_model(adapt(graph, (texts, labels), later), later, fitted.predict_proba(later))


@pytest.mark.parametrize("ending", [torch.nn.Identity(), torch.nn.Sigmoid()], ids=["logit", "probability"])
def test_a_network_of_pictures_with_one_output_that_takes_one_row_at_a_time(ending):
    def pictures(bright, dark, seed):
        labels = np.repeat(["bright", "dark"], [bright, dark])
        means = np.where(labels == "bright", 135, 120)[:, None, None, None]
        pixels = np.random.default_rng(seed).normal(means, 30, (len(labels), 4, 4, 3))
        return pixels.clip(0, 255).astype(np.uint8), labels

    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(48, 1, bias=False), ending).eval()
    network[1].weight.data = -torch.linspace(0.1, 0.5, 48)[None]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.zeros(1, 3, 4, 4),), file, dynamo=False)
    target = pictures(150, 50, 1)[0]
    adapted = adapt(
        file.getvalue(), pictures(50, 150, 0), target, classes=["bright", "dark"], pixel_mean=[0.5], pixel_std=[0.25]
    )
    theirs = network(((torch.tensor(target).permute(0, 3, 1, 2) / 255) - 0.5) / 0.25).detach().numpy()
    assert adapted.result.target_prior["bright"] == pytest.approx(0.75, abs=0.06)
    assert_is_its_model(adapted, target, -theirs)


def external_weights():
    weights = numpy_helper.from_array(np.ones((2, 2), np.float32), "w")
    onnx.external_data_helper.set_external_data(weights, "weights.bin")
    weights.ClearField("raw_data")
    return weights


def branching(inner):
    branch = helper.make_graph([inner], "branch", [], [helper.make_empty_tensor_value_info("z")])
    return helper.make_node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch)


@pytest.mark.parametrize(
    ("graph", "code", "words"),
    [
        (pickle.dumps(LogisticRegression()), "bad_classifier", "pickle"),
        (b"a,b\n1,2\n", "bad_classifier", "no whole ONNX"),
        (graph_of()[:-20], "bad_classifier", "no whole ONNX"),
        (
            graph_of([helper.make_node("MatMul", ["x", "w"], ["y"])], [external_weights()]),
            "unsafe_classifier",
            "external",
        ),
        (
            graph_of([branching(helper.make_node("Constant", [], ["z"], value=external_weights()))]),
            "unsafe_classifier",
            "external",
        ),
        (graph_of([helper.make_node("Mine", ["x"], ["y"], domain="my.ops")]), "unsafe_classifier", "my.ops.Mine"),
        (graph_of([branching(helper.make_node("Loop", [], ["z"]))]), "unsafe_classifier", "Loop"),
        (graph_of(width=3), "output_mismatch", r"\[3\] a row.*2 classes 'sick', 'well'"),
        (graph_of(), "input_mismatch", r"'x' \(float32 \[rows, 2\]\).*'temperature', 'ward', 'heart-rate'"),
        (
            graph_of([helper.make_node("Cast", ["x"], ["y"], to=TensorProto.INT64)], output=TensorProto.INT64),
            "output_mismatch",
            "no scores",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_graph_that_is_unsafe_or_does_not_fit_is_refused(graph, code, words, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(graph)
    with pytest.raises(reprior.InvalidInputError, match=words) as raised:
        reprior.adapt(SOURCE, TARGET[0], classifier=path, classes=["sick", "well"])
    assert raised.value.code == code


def test_classes_in_another_order_than_the_graphs_own_are_refused():
    with pytest.raises(reprior.InvalidInputError, match=r"'well', 'sick'.*outputs are 'sick', 'well'"):
        adapt(graph_by_column(pipeline(imputes=False).fit(*TRAINING)), classes=["well", "sick"])


def test_a_missing_value_that_it_cannot_score_is_named():
    target = TARGET[0][NUMBERS].assign(temperature=lambda rows: rows["temperature"].mask(rows.index == 6))
    with pytest.raises(reprior.InvalidInputError, match="data row 7"):
        adapt(graph_of(), (SOURCE[0][NUMBERS], SOURCE[1]), target, classes=["sick", "well"])
