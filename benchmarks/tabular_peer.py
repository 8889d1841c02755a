"""One peer of tabular_peers.py, in its own environment, on two files in the working folder. It prints its seconds."""

import sys
import time
import warnings
from importlib import import_module

import numpy as np
import pandas as pd

NETWORKS = {"tabm": "TabM_D_Classifier", "realmlp": "RealMLP_TD_Classifier"}

Scores = tuple[pd.DataFrame, pd.DataFrame]  # of the validation rows, and of the target


def autogluon(source: pd.DataFrame, target: pd.DataFrame) -> Scores:
    # By default it drops the classes that have under ten rows.
    predictor = import_module("autogluon.tabular").TabularPredictor(
        "label", path="models", verbosity=0, learner_kwargs={"label_count_threshold": 2}
    )
    predictor.fit(source, presets="medium_quality")
    best = predictor.model_best
    return predictor.predict_proba_multi(models=[best])[best], predictor.predict_proba(target)


def network(name: str, source: pd.DataFrame, target: pd.DataFrame) -> Scores:
    x = pd.concat([source.drop(columns="label"), target], ignore_index=True)
    x = x.apply(lambda cells: cells.fillna(cells.median()) if cells.dtype.kind in "if" else cells.astype("category"))
    validation = np.random.default_rng(0).permutation(len(source))[: len(source) // 5]
    model = getattr(import_module("pytabkit"), NETWORKS[name])(
        random_state=0, val_metric_name="cross_entropy", device="cpu"
    )
    model.fit(x[: len(source)], source["label"], val_idxs=validation)
    own, theirs = (model.predict_proba(rows) for rows in (x.iloc[validation], x[len(source) :]))
    return pd.DataFrame(own, columns=model.classes_), pd.DataFrame(theirs, columns=model.classes_)


def corrected(validation: pd.DataFrame, target: pd.DataFrame) -> pd.DataFrame:
    """EM (Saerens et al., 2002), from the validation rows' mean score."""
    prior = start = validation.mean().to_numpy().clip(1e-9)
    for _ in range(1000):
        weighted = target.to_numpy(float) * prior / start
        weighted /= weighted.sum(axis=1, keepdims=True)
        prior = weighted.mean(axis=0)
    return pd.DataFrame(weighted, columns=target.columns.astype(str))


def main() -> None:
    warnings.simplefilter("ignore")
    peer, rows = sys.argv[1], (pd.read_parquet("source.parquet"), pd.read_parquet("target.parquet"))
    import_module("autogluon.tabular" if peer == "autogluon" else "pytabkit")  # Not part of its time.
    start = time.monotonic()
    probabilities = corrected(*(autogluon(*rows) if peer == "autogluon" else network(peer, *rows)))
    print(time.monotonic() - start)
    probabilities.to_parquet("probabilities.parquet")


if __name__ == "__main__":
    main()
