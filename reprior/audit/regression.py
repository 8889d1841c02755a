"""Set up the working model: which columns it sees, and what is believed of each before any label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logit

from reprior.audit.judges import Judge
from reprior.audit.population import Population
from reprior.io.cells.labels import respellings
from reprior.io.cells.tags import tags_text
from reprior.io.raters import classes_in
from reprior.survey.working_model import Features, Prior, WorkingModel, fit_number, fit_shares

# The prior standard deviations of the coefficients, in log-odds, or for a number in standard deviations of the labels.
# A judge starts with no trust at all. A job starts with full trust, and the labels show how much of that it keeps.
LEVEL_SPREAD = 2.5
JOB_LEVEL_SPREAD = 0.6
JOB_SLOPE_SPREAD = 0.3
NUMBER_SPREAD = 0.4
ANSWER_SPREAD = 1.0
# A grade's own effect, beside the line through all of that judge's grades.
GRADE_SPREAD = 0.3
NAMED_CLASS_SPREAD = 2.0
# No class is ruled out, or one sure mistake would flatten all of the job's probabilities.
LEAST_PROBABILITY = 1e-3
# Rows are predicted this many at a time, which bounds the memory.
BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Regression:
    """For the shares of these classes, or with None for the mean of the label's value."""

    population: Population
    judges: list[Judge]
    classes: list[str] | None

    def fit(self, rows: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> WorkingModel:
        features = self._features(rows)
        if self.classes is None:
            return fit_number(features, outcomes, weights, self._prior(float(outcomes.mean())))
        return fit_shares(features, outcomes, weights, self._prior(0))

    def predict(self, model: WorkingModel, rows: np.ndarray) -> np.ndarray:
        batches = np.array_split(rows, len(rows) // BATCH_ROWS + 1)
        return np.concatenate([model.predict(self._features(batch)) for batch in batches])

    def _features(self, rows: np.ndarray) -> Features:
        shared = [np.ones((len(rows), 1))]
        for judge in self.judges:
            shared += [judge.numbers[rows], judge.indicators(rows)]
        own = [self._job_scores(rows)] if self.population.job else []
        own += [names_class[judge.answers.codes[rows]] for judge, names_class in self._naming_judges]
        if self._class_scores:
            scores = np.zeros((len(rows), self._outcome_count))
            for position, judge in self._class_scores.items():
                scores[:, position] = judge.numbers[rows, -1]
            own.append(scores)
        stacked = np.stack(own, axis=2) if own else np.empty((len(rows), self._outcome_count, 0))
        return Features(np.concatenate(shared, axis=1), stacked)

    def _prior(self, level: float) -> Prior:
        """Its blocks are in the order of `_features`."""
        job = self.population.job
        blocks = [[JOB_LEVEL_SPREAD if job else LEVEL_SPREAD]]
        for judge in self.judges:
            is_graded = judge.numbers.shape[1] == 1
            blocks.append([NUMBER_SPREAD] * judge.numbers.shape[1])
            blocks.append([GRADE_SPREAD if is_graded else ANSWER_SPREAD] * len(judge.common))
        job_position = sum(map(len, blocks))
        if job:
            blocks.append([JOB_SLOPE_SPREAD])
        blocks += [[NAMED_CLASS_SPREAD] for _ in self._naming_judges]
        if self._class_scores:
            blocks.append([NAMED_CLASS_SPREAD])

        spreads = np.concatenate(blocks)
        means = np.zeros((self._outcome_count, len(spreads)))
        means[:, 0] = level
        if job and self.classes is None:
            means[:, 0], means[:, job_position] = job.value_moments
        elif job:
            means[:, 0] = self._job_levels
            means[:, job_position] = 1
        return Prior(means, spreads, np.repeat(np.arange(len(blocks)), list(map(len, blocks))))

    @property
    def _outcome_count(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def _job_scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows, C), centred, so that a slope of 0 leaves the job's mean."""
        job = self.population.job
        assert job is not None
        if self.classes is not None:
            return self._log_odds(job.probabilities[rows]) - self._job_levels
        assert job.values is not None
        mean, deviation = job.value_moments
        return (job.values[rows, None] - mean) / (deviation or 1)

    @cached_property
    def _job_levels(self) -> np.ndarray:
        assert self.population.job is not None
        return self._log_odds(self.population.job.mean_probabilities[None])[0]

    def _log_odds(self, probabilities: np.ndarray) -> np.ndarray:
        """The job's classes come first. A new class has a probability of 0."""
        padded = np.zeros((len(probabilities), self._outcome_count))
        padded[:, : probabilities.shape[1]] = probabilities[:, : self._outcome_count]
        return logit((padded + LEAST_PROBABILITY / probabilities.shape[1]) / (1 + LEAST_PROBABILITY))

    @cached_property
    def _naming_judges(self) -> list[tuple[Judge, np.ndarray]]:
        """The judges whose answers name classes, each with a table of (answers, C) that says which.

        What the labels show of such a judge on one class then carries over to the others.
        """
        if self.classes is None or len(self.classes) < 3:
            return []
        tables = [(judge, membership(judge.answers.names, self.classes, self.population)) for judge in self.judges]
        return [(judge, table) for judge, table in tables if table.any()]

    @cached_property
    def _class_scores(self) -> dict[int, Judge]:
        """The columns of scores that are named for a class, such as `p_cat`, by that class's position."""
        if self.classes is None or len(self.classes) < 3:
            return {}
        scores = [judge for judge in self.judges if not judge.is_discrete]
        table = membership([judge.name.removeprefix("p_") for judge in scores], self.classes, self.population)
        return {int(position): scores[column] for column, position in np.argwhere(table)}


def membership(answers: list[str], classes: list[str], population: Population) -> np.ndarray:
    """(answers, classes): 1 where an answer names a class, in any spelling."""
    positions = {name: position for position, name in enumerate(classes)}
    if population.label_kind == "tags":
        answers = [tags_text(answer) or "" for answer in answers]
    named = [classes_in(answer, population.label_kind) if answer else [] for answer in answers]
    spellings = respellings({name for names in named for name in names}, positions)
    table = np.zeros((len(answers), len(classes)))
    for row, names in enumerate(named):
        meant = [spellings.get(name, name) for name in names]
        table[row, [positions[name] for name in meant if name in positions]] = 1
    return table
