"""A number, several source domains and a handful of labelled target rows: the target may differ in any way."""

from dataclasses import replace
from itertools import chain

import numpy as np
import safetensors.numpy
from scipy.stats import mannwhitneyu

from reprior.core.errors import InvalidInputError
from reprior.core.ordered import FEWEST_DOMAINS, FEWEST_LABELED, MOST_LABELED, Transfer, too_few_domains
from reprior.learners.regression.base import ValueLearner
from reprior.learners.transfer.few_rows import MODELS, FewRows, SourceKnowledge
from reprior.learners.transfer.flow import Flow, train_flows
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.gram import at_most
from reprior.training.ensemble import Classifier
from reprior.training.trainer import named_arrays, saved_fits

# The networks' weight decays, and the steps after which each is tried.
DECAYS = (1e-1, 1e-3)
STEPS = (50, 150, 400)
# A few rows have too few components to cover more columns.
MOST_COLUMNS = 30
SOURCE_ROWS = 20_000
# The chance of calling a random sample atypical.
LEVEL = 0.01
CHECKPOINT = "flows"


def for_transfer(run: TrainingRun) -> TrainingRun | None:
    """The run with the labelled target rows set apart, if it is to learn from them in this way."""
    options = run.options
    is_source = run.source.rows < run.source_rows
    if options.method != "mechanism":
        is_free = options.method == options.chosen_assumption == "auto" and not (options.by or options.estimator)
        if not (is_free and run.is_number and run.has_domains and FEWEST_LABELED <= np.sum(~is_source) <= MOST_LABELED):
            return None
    return replace(run, source=run.source.take(is_source), few_rows=run.source.take(~is_source))


def transfer(run: TrainingRun) -> Outcome:
    """`mechanism` is mechanism transfer alone. `auto` sets simpler models beside it."""
    assert run.few_rows and run.scale and run.domains is not None and isinstance(run.plan.single, ValueLearner)
    regression = run.plan.single
    labels = run.values_of(run.source)
    assert labels is not None
    x = run.trainer.views[regression.view]
    sample = at_most(np.arange(len(labels)), SOURCE_ROWS)
    domains = np.unique(run.domains[sample], return_inverse=True)[1]
    models = _models(run.options.method, int(domains.max()) + 1, x.shape[1], len(run.few_rows))
    run.expect(len(run.plan.pool), 2)
    ensemble = run.first_ensemble

    rows = np.c_[x[run.source.rows[sample]], (labels[sample] - labels.mean()) / labels.std()]
    flows = _flows(run, rows, domains) if "mechanism" in models else []
    run.trainer.progress.advance("training")
    source = SourceKnowledge(rows, domains, labels.mean(), labels.std(), regression, ensemble.members[0].fits, flows)
    learner = FewRows(
        regression.view,
        regression.device,
        positions=regression.positions,
        source=source,
        models=models,
        edges=tuple(run.scale.edges),
    )
    member = run.trainer.fit("training", learner, run.few_rows)
    shares, errors = (dict(zip(models, member.fits[0][name].tolist(), strict=True)) for name in ("shares", "errors"))
    report = Transfer(
        chosen=max(shares, key=shares.__getitem__),
        shares=shares,
        errors=errors,
        error=member.fits[0]["error"].item(),
        labeled_rows=len(run.few_rows),
        is_typical=run.options.target_labeled_sampling == "random" or _are_typical(run, source),
        made_rows=member.fits[0]["made_rows"].item(),
    )
    return Outcome(Classifier.of(member), ensemble.unadapted, ensemble, None, transfer=report)


def _models(method: str, domains: int, width: int, labeled: int) -> tuple[str, ...]:
    if method == "auto":
        return MODELS if domains >= FEWEST_DOMAINS and width <= MOST_COLUMNS else MODELS[:-1]
    if domains < FEWEST_DOMAINS:
        raise too_few_domains(domains)
    if width > MOST_COLUMNS or labeled < FEWEST_LABELED:
        raise InvalidInputError(
            "method_mismatch",
            f"The method `mechanism` takes at most {MOST_COLUMNS} columns, a category counting once for each value, "
            f"and needs {FEWEST_LABELED} target labels that are numbers. Here there are {width:,} and {labeled}. "
            "Use `auto`.",
        )
    return MODELS[-1:]


def _are_typical(run: TrainingRun, source: SourceKnowledge) -> bool:
    """Rows that were picked for their labels, or from one end of a period, differ in what the source predicts too."""
    assert run.few_rows
    x = run.trainer.views[source.regression.view]
    target = np.arange(run.trainer.target.start, run.trainer.target.stop)
    few, others = (
        source.regression.values(source.fits[0], x[rows]) for rows in (run.few_rows.rows, at_most(target, SOURCE_ROWS))
    )
    return bool(mannwhitneyu(few, others).pvalue > LEVEL)


def _flows(run: TrainingRun, rows: np.ndarray, domains: np.ndarray) -> list[Flow]:
    """They learn from the source alone, and are kept for a later attempt."""
    steps = [run.plan.single.scaled(count) for count in STEPS]
    saved = run.trainer.checkpoints
    if CHECKPOINT not in saved:
        trained = (train_flows(rows, domains, decay, steps, run.options.seed + k) for k, decay in enumerate(DECAYS))
        saved[CHECKPOINT] = safetensors.numpy.save(named_arrays(list(chain.from_iterable(trained))))
    return [Flow.restored(params) for params in saved_fits(saved[CHECKPOINT], len(DECAYS) * len(set(steps)))]
