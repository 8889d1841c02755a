"""An audit's labels, joined with what was known of its rows. Every figure of the audit is read off this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reprior.audit.frame import Frame, Split
from reprior.audit.judges import Categories
from reprior.audit.means import Means
from reprior.audit.plan import labelling_chances
from reprior.audit.population import Population
from reprior.audit.regression import Regression, membership
from reprior.audit.votes import class_outcomes
from reprior.core.audits import AuditItem, AuditState
from reprior.io.cells.categories import numbers_of
from reprior.numerics.bins import bin_edges, bin_names, bin_of
from reprior.survey.direct import Outcomes, Sample
from reprior.survey.working_model import WorkingModel

# A segment that should have this many labels has none by chance in 1 audit of 400.
FEWEST_EXPECTED_LABELS = 6


@dataclass(frozen=True)
class Analysis:
    frame: Frame
    # It has at least one label.
    state: AuditState

    @property
    def population(self) -> Population:
        return self.frame.population

    @cached_property
    def items(self) -> list[AuditItem]:
        """The labelled ones."""
        return [item for item in self.state.items if item.votes]

    @cached_property
    def split(self) -> Split:
        rows = self.population.locate([item.row for item in self.items])
        return Split(self.frame, rows, *self.frame.unlabeled_rows(rows))

    @cached_property
    def sample(self) -> Sample:
        has_label = [bool(item.votes) for item in self.state.items]
        chances = labelling_chances(self.state.items)
        rows = self.split.labelled
        groups = self.population.groups
        units = groups[rows] if self.state.is_drawn_by_group and groups is not None else rows
        return Sample(self.population.weights[rows], chances[has_label], np.unique(units, return_inverse=True)[1])

    @cached_property
    def unrepresented(self) -> np.ndarray:
        """(S,): the segments that have no label and are too large for that to be chance. No label speaks for them."""
        segments = self.frame.segments
        if segments is None:
            return np.zeros(0, bool)
        labels = np.bincount(segments.codes[self.split.labelled], minlength=len(segments.weights))
        expected = len(self.items) * np.minimum(segments.rows, segments.weights) / len(self.population)
        return (labels == 0) & (expected >= FEWEST_EXPECTED_LABELS)

    @cached_property
    def classes(self) -> list[str]:
        """For a number, its bins."""
        return bin_names(self._edges) if self.population.is_number else self.state.classes

    @cached_property
    def grade_values(self) -> dict[str, float] | None:
        """None unless the labels are grades that all have a place in the order."""
        population = self.population
        if population.label_kind != "ordinal":
            return None
        if population.job and (scale := population.job.result.label_scale):
            values = scale.value_of_grade
        else:
            grades = population.grades or self.state.declared_classes
            values = numbers_of(self.classes) or {grade: float(rank) for rank, grade in enumerate(grades)}
        return values if set(self.classes) <= values.keys() else None

    @cached_property
    def values(self) -> np.ndarray | None:
        """(n,): the labels as numbers, where they have an order."""
        if self.population.is_number:
            return np.array([item.label for item in self.items], float)
        if self.grade_values is None:
            return None
        return self._observed @ [self.grade_values[name] for name in self.classes]

    @cached_property
    def shares(self) -> Means:
        held_out, predicted = self._probabilities
        choices = 2 if self.population.label_kind == "tags" else len(self.classes)
        outcomes = Outcomes(self._observed, held_out, classes=choices)
        return Means(self.split, self.sample, outcomes, predicted, self._claimed_shares)

    @cached_property
    def mean(self) -> Means | None:
        if self.values is None:
            return None
        job = self.population.job
        rows = self.split.labelled
        regression = Regression(self.population, self.population.judges, None)
        model = regression.fit(rows, self.values[:, None], self.sample.represented)
        outcomes = Outcomes(
            self.values[:, None],
            model.held_out,
            is_share=False,
            least=self._least_value,
            stated_variances=job.spreads[rows, None] ** 2 if job else None,
        )
        return Means(self.split, self.sample, outcomes, regression.predict(model, self.split.others))

    @cached_property
    def accuracy(self) -> Means | None:
        """How often the job's labels, or else the user's own, are right. With tags, all of them must be."""
        job = self.population.job
        predictions = job.labels if job else self.population.predictions
        if predictions is None:
            return None
        held_out, predicted = self._probabilities
        labelled = self.split.labelled
        outcomes = Outcomes(
            self._hits(predictions, labelled, self._observed), self._hits(predictions, labelled, held_out)
        )
        return Means(self.split, self.sample, outcomes, self._hits(predictions, self.split.others, predicted))

    @cached_property
    def temperature(self) -> float | None:
        """By how much to divide the job's log-odds. The judges are left out, since the job's model has none."""
        if self.population.job is None:
            return None
        has_judges = bool(self.population.judges)
        model = self._fit_shares(self._regression(with_judges=False)) if has_judges else self._share_model
        slopes = model.coefficients[: len(self.population.classes), 1]
        return 1 / float(slopes.mean().clip(0.01, 2))

    def _hits(self, predictions: Categories, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """(rows, 1): the chance that each row's prediction is right."""
        is_predicted = membership(predictions.names, self.classes, self.population)[predictions.codes[rows]]
        if self.population.label_kind == "tags":
            return np.where(is_predicted, probabilities, 1 - probabilities).prod(axis=1, keepdims=True)
        return (is_predicted * probabilities).sum(axis=1, keepdims=True)

    @cached_property
    def _observed(self) -> np.ndarray:
        """(n, K)."""
        if self.population.is_number:
            return np.eye(len(self.classes))[bin_of(np.asarray(self.values), self._edges)]
        return class_outcomes([item.votes.values() for item in self.items], self.classes, self.population.label_kind)

    @cached_property
    def _edges(self) -> list[float]:
        job = self.population.job
        if job and job.result.label_scale:
            return job.result.label_scale.edges
        return bin_edges(np.asarray(self.values)).tolist()

    @property
    def _is_either_or(self) -> bool:
        """Of two classes, the first one's regression says it all."""
        return len(self.classes) == 2 and self.population.label_kind != "tags"

    def _regression(self, with_judges: bool = True) -> Regression:
        judges = self.population.judges if with_judges else []
        return Regression(self.population, judges, self.classes[:1] if self._is_either_or else self.classes)

    def _fit_shares(self, regression: Regression) -> WorkingModel:
        observed = self._observed[:, :1] if self._is_either_or else self._observed
        return regression.fit(self.split.labelled, observed, self.sample.represented)

    @cached_property
    def _share_model(self) -> WorkingModel:
        return self._fit_shares(self._regression())

    @cached_property
    def _probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """(rows, K): the labelled rows' held-out ones, and the others'."""
        if not self.classes:  # No row has had a tag so far.
            return np.empty((len(self.items), 0)), np.empty((len(self.split.others), 0))
        predicted = self._regression().predict(self._share_model, self.split.others)
        return self._as_classes(self._share_model.held_out), self._as_classes(predicted)

    def _as_classes(self, chances: np.ndarray) -> np.ndarray:
        if self._is_either_or:
            return np.c_[chances, 1 - chances]
        # A lone class leaves room for others that no label has shown yet.
        if self.population.label_kind == "tags" or len(self.classes) == 1:
            return chances
        return chances / chances.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def _claimed_shares(self) -> tuple[np.ndarray, np.ndarray] | None:
        job = self.population.job
        if job is None or job.result.target_prior_interval is None:
            return None
        shares = [job.result.target_prior.get(name, 0) for name in self.classes]
        intervals = [job.result.target_prior_interval.get(name, (0, 1)) for name in self.classes]
        return np.array(shares), np.array(intervals)

    @property
    def _least_value(self) -> float:
        """A label that has never been negative is taken not to be."""
        job = self.population.job
        is_signed = job is not None and job.result.label_scale is not None and job.result.label_scale.is_signed
        return -np.inf if is_signed or np.asarray(self.values).min() < 0 else 0
