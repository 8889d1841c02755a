"""Made-up patients, and a pipeline of the kind that a team has in production."""

import io

import numpy as np
import pandas as pd
import skl2onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reprior

NUMBERS = ["temperature", "heart-rate"]


def patients(sick, well, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(["sick", "well"], [sick, well])
    is_sick = labels == "sick"
    wards = np.where(rng.random(len(labels)) < 0.3 + 0.4 * is_sick, "east", "west")
    frame = pd.DataFrame(
        {
            "temperature": rng.normal(37 + 1.2 * is_sick, 0.5).round(2),
            "ward": pd.Series(wards, dtype=object).mask(rng.random(len(labels)) < 0.05, np.nan),
            "heart-rate": rng.normal(70 + 15 * is_sick, 10).round().astype(int),
        }
    )
    return frame, labels


TRAINING = patients(60, 340, 0)
SOURCE = patients(60, 340, 1)
TARGET = patients(240, 360, 2)


def pipeline(last=None, imputes=True):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    wards = make_pipeline(SimpleImputer(strategy="most_frequent"), encoder) if imputes else encoder
    columns = make_column_transformer((StandardScaler(), NUMBERS), (wards, ["ward"]))
    return make_pipeline(columns, LogisticRegression() if last is None else last)


def graph_by_column(fitted):
    inputs = [(name, (FloatTensorType if name in NUMBERS else StringTensorType)([None, 1])) for name in TRAINING[0]]
    return skl2onnx.convert_sklearn(fitted, initial_types=inputs).SerializeToString()


def reviews(good, bad, seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(["positive", "negative"], [good, bad])
    words = {
        "positive": ["wonderful", "superb", "a delight", "charmant"],
        "negative": ["awful", "dull", "a mess", "raté"],
    }
    things = ["film", "plot", "cast", "ending", "score", "script", "pace", "humour"]
    return [
        f"The {rng.choice(things)} was {rng.choice(words[label])}, and the {rng.choice(things)} "
        f"{rng.choice(words[label])}"
        for label in labels
    ], labels


def reloaded(model):
    file = io.BytesIO()
    model.save(file)
    return reprior.load(file)


def assert_same_but_for_calibration(ours, theirs):
    """Both sets of probabilities, of two classes, put the rows in the same order."""
    assert np.diff(np.asarray(ours)[np.argsort(theirs[:, 0]), 0]).min() > -1e-4
    assert np.ptp(np.asarray(ours)[:, 0]) > 0.5
