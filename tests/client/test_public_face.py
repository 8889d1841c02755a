"""What `import reprior` offers: its examples run, and its keywords are the routes' own fields."""

import doctest
import inspect
import pickle
import pydoc
import subprocess
import sys
from contextlib import chdir
from importlib import import_module

import numpy as np
import pytest

import reprior
from reprior.client.datasets import Datasets
from reprior.client.jobs import Jobs
from reprior.client.models import Models
from reprior.client.streams import Streams
from reprior.core.options import JobOptions
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.core.stream_options import StreamOptions
from reprior_service.stream_views import StepForm, StreamRequest

EXPORTING_MODULES = sorted({getattr(reprior, name).__module__ for name in reprior.__all__})
CLIENT_MODULES = [f"reprior.client.{name}" for name in ("audits", "datasets", "jobs", "models", "streams")]


def patients(sick, well):
    labels = np.repeat(["sick", "well"], [sick, well])
    return np.random.default_rng(sick).normal(4 * (labels == "sick")[:, None], size=(len(labels), 2)), labels


@pytest.fixture(scope="module")
def shared(service, tmp_path_factory):
    X, y = patients(30, 570)
    X_target, _ = patients(200, 300)
    adapted = reprior.adapt(X, X_target, labels=y, learner="linear")
    adapted.model.save(path := tmp_path_factory.mktemp("model") / "model.zip")
    with reprior.Client(service.url) as client:
        local = {"reprior": reprior, "X": X, "y": y, "X_target": X_target, "adapted": adapted, "model": adapted.model}
        yield local | {"client": client, "url": service.url, "model_id": client.models.upload(path).id, "path": path}


@pytest.mark.parametrize("module", EXPORTING_MODULES + CLIENT_MODULES)
@pytest.mark.slow
def test_the_examples_run(module, shared, tmp_path):
    with chdir(tmp_path):
        outcome = doctest.testmod(import_module(module), globs=dict(shared))
    assert outcome.attempted and not outcome.failed


def test_every_export_is_listed_and_described():
    assert set(dir(reprior)) == set(reprior.__all__) >= {"adapt", "Client", "load"}
    assert all(getattr(reprior, name).__doc__ for name in reprior.__all__)


@pytest.mark.parametrize(
    ("function", "models"),
    [
        (reprior.adapt, [JobOptions, ReadOptions]),
        (reprior.Client.adapt, [JobOptions, ReadOptions, Order]),
        (reprior.Stream, [StreamOptions]),
        (Jobs.submit, [JobOptions, Order]),
        (Datasets.upload, [ReadOptions]),
        (Models.predict, [ReadOptions]),
        (Streams.create, [StreamRequest]),
        (Streams.predict, [StepForm]),
    ],
)
def test_every_field_is_a_keyword_with_the_routes_default(function, models):
    parameters = inspect.signature(function).parameters
    for model in models:
        for name, field in model.model_fields.items():
            assert parameters[name].default in (None, inspect.Parameter.empty, field.default)


def test_help_describes_every_field_before_the_examples():
    text = " ".join(pydoc.render_doc(reprior.adapt, renderer=pydoc.plaintext).split())
    assert "effort: float = 1," in text and "**fields" not in text
    for name, field in (JobOptions.model_fields | ReadOptions.model_fields).items():
        assert text.index(f"{name} {field.description[:20]}") < text.index("Examples ---")


def test_a_misspelt_option_is_named():
    with pytest.raises(reprior.InvalidInputError, match="no option 'lerner'"):
        reprior.adapt([[0]], [[1]], lerner="linear")


@pytest.mark.slow
def test_a_model_that_has_predicted_can_be_pickled(shared):
    before = shared["model"].predict(shared["X_target"])
    after = pickle.loads(pickle.dumps(shared["model"])).predict(shared["X_target"])
    assert np.array_equal(before.probabilities, after.probabilities)


@pytest.mark.slow
def test_a_saved_model_estimates_without_torch(shared, tmp_path):
    np.save(tmp_path / "target.npy", patients(400, 100)[0])
    program = """
import sys
from importlib.machinery import ModuleSpec

class Refuse:
    def find_spec(self, name, *_):
        return ModuleSpec(name, self) if name in ("torch", "lightgbm") else None

    def create_module(self, spec):
        raise ImportError(spec.name)

    exec_module = None

sys.meta_path.insert(0, Refuse())
import reprior
print(reprior.adapt(reprior.load(sys.argv[1]), sys.argv[2]).result.target_prior["sick"])
"""
    printed = subprocess.check_output([sys.executable, "-c", program, shared["path"], tmp_path / "target.npy"])
    assert float(printed) == pytest.approx(0.8, abs=0.02)


def test_the_readers_warnings_reach_predictions_and_streams(tmp_path):
    X, y = patients(30, 90)
    source = [
        {"ward": "a", "fever": a, "pulse": b, "label": label} for (a, b), label in zip(X.tolist(), y, strict=True)
    ]
    model = reprior.adapt(source, source, method="posthoc", learner="linear").model
    (file := tmp_path / "rows.csv").write_text("ward,fever,pulse\na,1,2\na,3,4\na,0,1\nTotal,4,7\n")
    for prediction in model.predict(file), reprior.Stream(model).predict(file):
        assert len(prediction.labels) == 3
        assert [warning.code for warning in prediction.warnings] == ["rows_skipped"]


def test_a_later_file_is_read_with_the_decimal_mark_that_the_source_showed(tmp_path):
    X, y = patients(30, 90)
    rows = "".join(f"{fever:.2f};{label}\n".replace(".", ",") for fever, label in zip(X[:, 0], y, strict=True))
    (source := tmp_path / "source.csv").write_text("fever;label\n" + rows)
    (later := tmp_path / "later.csv").write_text("fever;label\n4,125;\n1,001;\n")
    adapted = reprior.adapt(source, later, method="posthoc", learner="linear")
    expected = adapted.model.predict([{"fever": 4.125}, {"fever": 1.001}]).probabilities
    for sent in later, [{"fever": "4,125"}, {"fever": "1,001"}]:
        assert adapted.model.predict(sent).probabilities == pytest.approx(expected)
