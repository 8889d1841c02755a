"""A number, several source domains and a handful of labelled target rows: the target may differ in any way."""

from dataclasses import replace

import numpy as np
from scipy.stats import mannwhitneyu

from reprior.core.errors import InvalidInputError
from reprior.core.ordered import FEWEST_DOMAINS, FEWEST_LABELED, MOST_LABELED, Transfer, too_few_domains
from reprior.learners.base import Params
from reprior.learners.regression.base import ValueLearner
from reprior.learners.transfer.few_rows import MODELS, FewRows, SourceKnowledge
from reprior.learners.transfer.flow import Flow, train_flows
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.gram import at_most
from reprior.training.checkpoints import load_fits, save_fits
from reprior.training.ensemble import Classifier

# The networks' weight decays, and the steps after which each is tried.
DECAYS = (1e-1, 1e-3)
STEPS = (50, 150, 400)
# Mixing the components of a few rows cannot cover a space with more columns than this.
MOST_COLUMNS = 30
SOURCE_ROWS = 20_000
# The chance of calling a random sample atypical.
LEVEL = 0.01
CHECKPOINT = "flows"


def for_transfer(run: TrainingRun) -> TrainingRun:
    """Set the labelled target rows apart as `few_rows`, if the job is to learn from them by transfer."""
    if run.options.method == "mechanism" or _auto_chooses_transfer(run):
        return replace(run, source=run.source.take(run.is_source), few_rows=run.source.take(~run.is_source))
    return run


def _auto_chooses_transfer(run: TrainingRun) -> bool:
    options = run.options
    if options.method != "auto" or options.chosen_assumption != "auto" or options.by or options.estimator:
        return False
    if run.is_weighted:
        return False
    return run.is_number and run.has_domains and FEWEST_LABELED <= int(np.sum(~run.is_source)) <= MOST_LABELED


def transfer(run: TrainingRun) -> Outcome:
    """Mechanism transfer (Teshima, Sato and Sugiyama, 2020). The method `auto` averages it with simpler models.

    It takes every domain's rows to be one invertible function of independent components, and learns that function from
    how the domains differ. It then mixes the labelled target rows' components into new rows, and fits kernel ridges to
    those. It needs three domains, and takes up to 30 columns. Unlike the paper, it leaves a row out together with all
    that were made from it, and averages its networks and settings.
    """
    assert run.few_rows and run.scale and run.domains is not None and isinstance(run.plan.single, ValueLearner)
    regression = run.plan.single
    labels = run.values_of(run.source)
    assert labels is not None
    x = run.trainer.views[regression.view]
    sample = at_most(np.arange(len(labels)), SOURCE_ROWS)
    domains = np.unique(run.domains[sample], return_inverse=True)[1]
    models = _models(run.options.method, int(domains.max()) + 1, x.shape[1], len(run.few_rows))
    run.expect_fits(cross_fits=len(run.plan.pool), single_fits=2)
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
    is_typical = run.options.target_labeled_sampling == "random" or _are_typical(run, source)
    report = _report(models, member.fits[0], len(run.few_rows), is_typical)
    return Outcome(Classifier.of(member), ensemble.unadapted, ensemble, None, transfer=report)


def _report(models: tuple[str, ...], fit: Params, labeled_rows: int, is_typical: bool) -> Transfer:
    return Transfer(
        chosen=models[fit["shares"].argmax()],
        shares=dict(zip(models, fit["shares"].tolist(), strict=True)),
        errors=dict(zip(models, fit["errors"].tolist(), strict=True)),
        error=fit["error"].item(),
        labeled_rows=labeled_rows,
        is_typical=is_typical,
        made_rows=fit["made_rows"].item(),
    )


def _models(method: str, domains: int, width: int, labeled: int) -> tuple[str, ...]:
    """The models to average. `auto` leaves mechanism transfer out where `mechanism` would refuse the job."""
    if method == "auto":
        suits_mechanism = domains >= FEWEST_DOMAINS and width <= MOST_COLUMNS
        return tuple(name for name in MODELS if suits_mechanism or name != "mechanism")
    if domains < FEWEST_DOMAINS:
        raise too_few_domains(domains)
    if width > MOST_COLUMNS or labeled < FEWEST_LABELED:
        raise InvalidInputError(
            "method_mismatch",
            f"The method `mechanism` takes at most {MOST_COLUMNS} columns, a category counting once for each value, "
            f"and needs {FEWEST_LABELED} target labels that are numbers. Here there are {width:,} and {labeled}. "
            "Use `auto`.",
        )
    return ("mechanism",)


def _are_typical(run: TrainingRun, source: SourceKnowledge) -> bool:
    """Rows that were picked for their labels, or from one end of a period, differ in what the source predicts too."""
    assert run.few_rows
    x = run.trainer.views[source.regression.view]
    labeled = source.regression.values(source.fits[0], x[run.few_rows.rows])
    target = source.regression.values(source.fits[0], at_most(x[run.trainer.target], SOURCE_ROWS))
    return bool(mannwhitneyu(labeled, target).pvalue > LEVEL)


def _flows(run: TrainingRun, rows: np.ndarray, domains: np.ndarray) -> list[Flow]:
    """The flows learn from the source alone, and are kept for a later attempt."""
    steps = [run.plan.single.scaled(count) for count in STEPS]
    checkpoints = run.trainer.checkpoints
    if CHECKPOINT not in checkpoints:
        fits: list[Params] = []
        for number, decay in enumerate(DECAYS):
            fits += train_flows(rows, domains, decay, steps, run.options.seed + number)
        checkpoints[CHECKPOINT] = save_fits(fits)
    return [Flow.restored(params) for params in load_fits(checkpoints[CHECKPOINT], len(DECAYS) * len(set(steps)))]
