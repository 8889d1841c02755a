"""The rows that an audit is about, with all that is known of them before any label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from reprior.audit.contents import fingerprint
from reprior.audit.judges import Categories, Judge
from reprior.core.errors import InvalidInputError
from reprior.core.ordered import LabelKind
from reprior.core.results import Result
from reprior.io.cells.categories import in_reading_order
from reprior.io.cells.labels import respellings
from reprior.io.dataset import Dataset
from reprior.io.export import probability_columns
from reprior.io.judges import judge_answers, predicted_labels
from reprior.io.labels.markers import is_skip_word, skip_words
from reprior.io.raters import classes_in
from reprior.io.segments import segment_values

MOST_PREDICTED_CLASSES = 1000


@dataclass(frozen=True)
class JobScores:
    """What a job made of the rows."""

    result: Result
    probabilities: np.ndarray  # (m, K)
    labels: Categories
    values: np.ndarray | None  # (m,): the predicted numbers, or the expected values of grades

    @classmethod
    def of(cls, result: Result, predictions: pl.DataFrame) -> Self:
        classes = result.classes
        probabilities = probability_columns(predictions, classes).cast(pl.Float32).to_numpy(order="c")
        codes = predictions["predicted_label"].replace_strict(classes, range(len(classes)), return_dtype=pl.Int64)
        values = None
        if scale := result.label_scale:
            values = predictions["predicted_value"].to_numpy() if scale.is_number else probabilities @ scale.positions
        return cls(result, probabilities, Categories(classes, codes.to_numpy()), values)

    @cached_property
    def mean_probabilities(self) -> np.ndarray:
        return self.probabilities.mean(axis=0, dtype=float)

    @cached_property
    def value_moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of `values`."""
        assert self.values is not None
        return float(self.values.mean()), float(self.values.std())

    @cached_property
    def spreads(self) -> np.ndarray:
        """(m,), where the label has an order: its standard deviation, by each row's probabilities."""
        scale = self.result.label_scale
        assert scale is not None
        positions = np.array(scale.positions) - np.mean(scale.positions)
        within_bin = np.gradient(positions) ** 2 / 12 if scale.is_number else 0
        variances = self.probabilities @ (positions**2 + within_bin) - (self.probabilities @ positions) ** 2
        return np.sqrt(variances.clip(1e-6 * positions.var()))


@dataclass(frozen=True)
class Population:
    ids: pl.Series
    file_rows: np.ndarray | None  # (m,), where the rows are a part of a file
    label_kind: LabelKind
    # Those that the job, the dataset's labels or its predictions name.
    classes: list[str]
    # For grades, from lowest to highest, as far as they are known.
    grades: list[str]
    weights: np.ndarray  # (m,), with a mean of 1
    # What a weight of 1 is in the unit of `weight_column`. None if the rows have no weights.
    weight_unit: float | None
    groups: np.ndarray | None  # (m,)
    by: str | None
    segments: Categories | None
    judges: list[Judge]
    # The user's own system's classes.
    predictions: Categories | None
    fingerprint: str
    job: JobScores | None = None

    @classmethod
    def of(cls, dataset: Dataset, by: str | None = None) -> Self:
        label_kind = "number" if dataset.has_numbers else dataset.options.label_kind
        grades = dataset.options.class_order
        counts = dataset.class_counts or {}
        skips = skip_words(counts, dataset.options.keep_labels)
        labelled = [name for name in counts if name not in skips]
        classes = [] if label_kind == "number" else list(dict.fromkeys([*grades, *labelled]))
        predictions = None if label_kind == "number" else _predictions(dataset, classes, label_kind)
        if predictions:
            named = {name for answer in predictions.names if answer for name in classes_in(answer, label_kind)}
            # A system that says NA more likely means a region than that it has no answer.
            classes += in_reading_order(
                name for name in named.difference(classes) if name == "NA" or not is_skip_word(name)
            )
        weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        judges = [Judge.of(name, cells) for name, cells in judge_answers(dataset).items() if name != by]
        return cls(
            ids=dataset.row_ids,
            file_rows=dataset.file_rows,
            label_kind=label_kind,
            classes=classes,
            grades=grades,
            weights=weights / weights.mean(),
            weight_unit=None if dataset.weights is None else float(weights.mean()),
            groups=dataset.groups,
            by=by,
            segments=None if by is None else Categories.of(segment_values(dataset, by)),
            judges=judges,
            predictions=predictions,
            fingerprint=fingerprint(dataset),
        )

    @classmethod
    def of_job(cls, result: Result, predictions: pl.DataFrame, target: Dataset, by: str | None = None) -> Self:
        """The target's labels name no class here, since they only ever score a job."""
        scale = result.label_scale
        population = cls.of(target, by or (result.by if result.segments else None))
        return replace(
            population,
            ids=predictions["id"],
            label_kind=result.label_kind,
            classes=result.classes,
            grades=scale.grades if scale else [],
            # The job has weighed its score columns already.
            judges=[judge for judge in population.judges if not _is_score_column(target, judge.name)],
            predictions=None if result.label_kind == "number" else _predictions(target, result.classes, "class"),
            job=JobScores.of(result, predictions),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_number(self) -> bool:
        return self.label_kind == "number"

    def locate(self, file_rows: list[int]) -> np.ndarray:
        """People count an item's row in their file, and the arrays here count it among the audited rows."""
        rows = np.array(file_rows, np.int64)
        return rows if self.file_rows is None else self.file_rows.searchsorted(rows)

    def in_file(self, rows: np.ndarray) -> list[int]:
        return (rows if self.file_rows is None else self.file_rows[rows]).tolist()


def _predictions(dataset: Dataset, classes: list[str], label_kind: LabelKind) -> Categories | None:
    cells = predicted_labels(dataset)
    if cells is None:
        return None
    names = cells.drop_nulls().unique().to_list()
    named = {name for label in names for name in classes_in(label, label_kind)}
    if len(named) > MOST_PREDICTED_CLASSES:
        raise InvalidInputError(
            "bad_predictions",
            f"prediction_column has {len(named):,} different values, so it can hardly hold classes. If they are "
            "scores, name the column in judge_columns.",
        )
    spellings = respellings(named, classes)
    respelled = {
        label: ";".join(spellings.get(name) or name for name in classes_in(label, label_kind)) for label in names
    }
    return Categories.of(cells.replace({old: new for old, new in respelled.items() if new}))


def _is_score_column(dataset: Dataset, name: str) -> bool:
    return name in dataset.roles and dataset.roles[name].type == "score"
