"""A classifier gets each cell as it met it in training, by whichever route the rows come."""

import io
import json
import zipfile

import lightgbm
import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
import skl2onnx
import xgboost
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import reprior
from reprior.features.own_cells import PANDAS_MISSING
from tests.own_model.clinic import assert_same_but_for_calibration, reloaded

# Each column's first value speaks for the class "yes".
CATEGORIES = {
    "region": ["NA", "EU", "AS"],
    "member": ["True", "False"],
    "branch": ["01", "02", "10"],
    "agreed": [" Yes", " No", "Yes"],
}


def customers(yes, no, seed):
    """As they are written in the file."""
    rng = np.random.default_rng(seed)
    is_yes = rng.permutation(np.arange(yes + no) < yes)
    columns = {
        name: np.where(is_yes & (rng.random(yes + no) < 0.5), values[0], rng.choice(values, yes + no))
        for name, values in CATEGORIES.items()
    }
    numbers = {"visits": rng.poisson(2 + is_yes), "spend": rng.normal(is_yes).round(2)}
    return pd.DataFrame(columns | numbers | {"label": np.where(is_yes, "yes", "no")})


WRITTEN = {"training": customers(150, 150, 0), "source": customers(80, 80, 1), "target": customers(90, 50, 2)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("customers")
    for name, frame in WRITTEN.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in WRITTEN}


def by_pandas(path):
    return pd.read_csv(path)


def as_written(path):
    return pd.read_csv(path, dtype=dict.fromkeys(CATEGORIES, str), keep_default_na=False)


def features(frame):
    return frame.drop(columns="label")


def encoding(*first_steps):
    encoder = make_pipeline(*first_steps, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    columns = make_column_transformer((encoder, list(CATEGORIES)), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


def routes(path):
    """The same rows as a file, as frames of two readers, and as records of typed values and of text."""
    frames = [by_pandas(path), as_written(path), pl.read_csv(path)]
    return [path, *frames, frames[2].to_dicts(), as_written(path).astype(str).to_dict("records")]


def assert_every_route_gives(model, path, theirs):
    for rows in routes(path):
        assert_same_but_for_calibration(model.predict(rows).probabilities, theirs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("read", "given"),
    [(by_pandas, encoding()), (as_written, encoding()), (by_pandas, encoding(FunctionTransformer()))],
    ids=["by pandas", "as written", "behind a step of the user's"],
)
def test_a_fitted_pipeline_gets_a_files_cells_as_it_was_trained_on_them(files, read, given):
    training = read(files["training"])
    fitted = given.fit(features(training), training["label"])
    theirs = fitted.predict_proba(features(read(files["target"])))
    model = reprior.adapt(files["source"], files["target"], classifier=fitted, prefit=True).model
    rows = routes(files["target"])
    if read is as_written:
        del rows[1]  # pandas has lost the region NA.
    for each in rows:
        assert_same_but_for_calibration(model.predict(each).probabilities, theirs)


@pytest.mark.slow
def test_a_pipeline_is_trained_on_a_path_as_on_the_frame_that_pandas_reads(files):
    given = encoding(SimpleImputer(strategy="most_frequent"))
    options = {"classifier": given, "folds": 2, "method": "posthoc"}
    from_path = reprior.adapt(files["source"], files["target"], **options)
    source = by_pandas(files["source"])
    target = features(by_pandas(files["target"]))
    from_frame = reprior.LabelShiftClassifier(**options).fit(features(source), source["label"], target)
    expected = from_frame.predict_proba(target)
    for rows in routes(files["target"]):
        assert from_path.model.predict(rows).probabilities == pytest.approx(expected, abs=1e-4)


def test_the_words_for_a_missing_value_are_those_of_pandas():
    assert pd._libs.parsers.STR_NA_VALUES == PANDAS_MISSING


def exported(read, files):
    """A pipeline whose graph takes each category as text, and whole numbers as such."""
    training, target = (read(files[name]).astype(dict.fromkeys(CATEGORIES, object)) for name in ("training", "target"))
    for frame in training, target:
        frame[list(CATEGORIES)] = frame[list(CATEGORIES)].map(str)
    fitted = encoding().fit(features(training), training["label"])
    types = dict.fromkeys(CATEGORIES, StringTensorType) | {"visits": Int64TensorType, "spend": FloatTensorType}
    graph = skl2onnx.convert_sklearn(fitted, initial_types=[(name, kind([None, 1])) for name, kind in types.items()])
    return graph, fitted.predict_proba(features(target))


@pytest.mark.slow
def test_a_graph_gets_its_own_spellings(files):
    graph, theirs = exported(by_pandas, files)
    model = reprior.adapt(files["source"], by_pandas(files["target"]), classifier=graph).model
    assert_every_route_gives(reloaded(model), files["target"], theirs)


@pytest.mark.slow
def test_an_uploaded_graph_is_served_and_downloaded_and_takes_the_row_that_a_form_proposes(files, client, tmp_path):
    graph, theirs = exported(as_written, files)
    onnx.save(graph, tmp_path / "model.onnx")
    job = client.adapt(files["source"], files["target"], classifier=tmp_path / "model.onnx", progress=False)
    model_id = job.result.model_id
    assert_same_but_for_calibration(client.models.predict(model_id, files["target"]).probabilities, theirs)
    client.models.download(model_id, tmp_path / "model.zip")
    downloaded = reprior.load(tmp_path / "model.zip")
    assert_same_but_for_calibration(downloaded.predict(files["target"]).probabilities, theirs)

    centres = {each.name: each.center for each in downloaded.manifest.input.features if each.type == "number"}
    typed = {"region": "NA", "member": "true", "branch": "1", "agreed": "No"}
    written = {"region": "NA", "member": "True", "branch": "01", "agreed": " No"}
    served = client.models.predict(model_id, [typed | {name: str(value) for name, value in centres.items()}])
    assert np.array(served.probabilities) == pytest.approx(downloaded.predict([written | centres]).probabilities)
    with pytest.raises(reprior.InvalidInputError, match=r"'visits'.*whole numbers, and not 2\.5"):
        downloaded.predict([written | centres | {"visits": "2.5"}])


def test_an_older_artifact_keeps_its_reading(files):
    graph, _ = exported(as_written, files)
    saved, older = io.BytesIO(), io.BytesIO()
    reprior.adapt(files["source"], files["target"], classifier=graph).model.save(saved)
    with zipfile.ZipFile(saved) as archive, zipfile.ZipFile(older, "w") as copy:
        members = {name: archive.read(name) for name in archive.namelist()}
        feed = json.loads(members["classifier.json"])
        del feed["categories"]
        for name, content in (members | {"classifier.json": json.dumps(feed)}).items():
            copy.writestr(name, content)
    stripped = as_written(files["target"]).replace({" Yes": "Yes", " No": "No"})
    expected = reprior.load(older).predict(stripped).probabilities
    assert reprior.load(older).predict(files["target"]).probabilities == pytest.approx(expected)
    assert reprior.load(saved).predict(files["target"]).probabilities != pytest.approx(expected)


def lightgbm_booster(x, y):
    return lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(x, y), 15)


def xgboost_booster(x, y):
    return xgboost.train({"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(x, y, enable_categorical=True))


def lightgbm_classifier(x, y):
    return lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1).fit(x, y)


def xgboost_classifier(x, y):
    return xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1).fit(x, y)


@pytest.mark.slow
@pytest.mark.parametrize("has_categories", [False, True], ids=["numbers", "categories"])
@pytest.mark.parametrize("train", [lightgbm_booster, xgboost_booster, lightgbm_classifier, xgboost_classifier])
def test_boosted_trees_get_their_columns_by_name(files, tmp_path, train, has_categories):
    frames = {name: by_pandas(path).rename(columns={"spend": "net spend"}) for name, path in files.items()}
    columns = ["net spend", "member", "visits", *["agreed", "branch"] * has_categories]
    kinds = {"agreed": pd.CategoricalDtype(["Yes", " Yes", " No"]), "branch": pd.CategoricalDtype([1, 2, 10])}
    training, target = (frames[name].astype(kinds)[columns] for name in ("training", "target"))
    fitted = train(training, (frames["training"]["label"] == "yes").astype(int))
    theirs = getattr(fitted, "predict_proba", None) or getattr(fitted, "inplace_predict", fitted.predict)
    chance_of_yes = theirs(target).reshape(len(target), -1)[:, -1:]

    frames["source"].to_csv(tmp_path / "source.csv", index=False)
    options = {"classifier": fitted, "prefit": True, "classes": ["no", "yes"]}
    model = reprior.adapt(tmp_path / "source.csv", frames["target"], **options).model
    for each in [model] if has_categories else [model, reloaded(model)]:
        for rows in frames["target"], frames["target"].to_dict("records"):
            assert_same_but_for_calibration(each.predict(rows).probabilities, -chance_of_yes)
