"""Results with every part filled in, so that a test can take parts away."""

import numpy as np

from reprior.core.findings import Diagnosis
from reprior.core.results import Priors, Result

HOSTILE = "<img src=x onerror=alert(1)>"
ROWS = 1000


def diagnosis(verdict="label_shift"):
    difference = {"p_value": 0.4, "effect_size": 0.01}
    conditioning = {"weight_distance": 2.3, "d": 2.6, "d_infinity": 3.2, "smallest_singular_value": 0.21}
    return Diagnosis(
        verdict=verdict,
        advice=f"Look at {HOSTILE}.",
        any_shift={"p_value": 1e-9, "effect_size": 0.55},
        remaining_in_scores=difference,
        remaining_in_inputs=difference,
        moved_columns=[{"name": HOSTILE, "shift": -1.5, "p_value": 0.002}],
        unknown_share=0.003,
        source=conditioning,
        intermediate=conditioning,
    )


def full_result(classes=("cat", "dog"), source=(0.75, 0.25), target=(0.2, 0.8), margin=0.03, **changes):
    classes = list(classes)
    source = np.array(source)
    target = np.array(target)
    bounds = (target[:, None] + [-margin, margin]).clip(0, 1)
    arrays = {
        "source_prior": source,
        "target_prior": target,
        "target_prior_interval": bounds,
        "population_prior_interval": bounds,
        "target_counts": ROWS * target,
        "target_counts_interval": ROWS * bounds,
        "importance_weights": target / source,
        "importance_weights_interval": bounds / source[:, None],
    }
    named = {field: dict(zip(classes, values.tolist(), strict=True)) for field, values in arrays.items()}
    priors = Priors(classes=classes, warnings=[], **named)
    shares = priors.target_prior
    groups = {"groups": ROWS, "counts": priors.target_counts, "counts_interval": priors.target_counts_interval}
    picked = {"threshold": 0.9, "mean_confidence": 0.97, "mmd_before": 0.02, "mmd_after": 0.01}
    per_class = {
        name: picked | dict.fromkeys(("quota", "selected", "effective_sample_size"), round(300 * share))
        for name, share in shares.items()
    }
    pseudo_labels = {"selected": 300, "per_class": per_class}
    tried = [
        {"number": number, "ratio": 0.3 * number, "held_out_loss": 0.2, "pseudo_labels": None, "pool": {"mlp": 1}}
        for number in range(2)
    ]
    mistakes = np.random.default_rng(0).dirichlet(np.full(len(classes), 0.05), len(classes))
    parts = {
        "learners": ["mlp"],
        "pseudo_labels": pseudo_labels,
        "intermediate": {
            "prior": {name: (share + priors.source_prior[name]) / 2 for name, share in shares.items()},
            "importance_weights": priors.importance_weights,
        },
        "rounds": {"tried": tried, "kept": 1, "prior_from": 0, "reason": "Round 1 lowered the loss."},
        "estimated_accuracy": {"unadapted": 0.81, "adapted": 0.92},
        "estimated_performance": {
            "per_class": {name: {"precision": 0.9, "recall": None} for name in classes},
            "expected_cost": 0.25,
            "unadapted_expected_cost": 0.75,
        },
        "confusion_matrix": (0.8 * np.eye(len(classes)) + 0.2 * mistakes).tolist(),
        "group_counts": groups,
        "segments": {
            name: dict(priors)
            | {"rows": ROWS, "model_prior": shares, "group_counts": groups, "diagnosis": diagnosis(verdict)}
            for name, verdict in {HOSTILE: "label_shift", "": "other_shift"}.items()
        },
        "row_weights": {"effective_sample_size": 412, "largest": 7.5, "chosen": {"bandwidth": 1.5}},
        "diagnosis": diagnosis(),
        "evaluation": {
            "rows": ROWS,
            "accuracy": 0.93,
            "unadapted_accuracy": 0.8,
            "macro_f1": 0.9,
            "cost": 0.2,
            "weight_error": 0.01,
            "prior_distance": 0.01,
            "true_prior": shares,
        },
    }
    return Result(**dict(priors) | parts | changes)


def many_classes(count, **changes):
    source, target = np.random.default_rng(0).dirichlet(np.full(count, 2), 2)
    return full_result([f"class {k}" for k in range(count)], source, target, margin=0.3 / count, **changes)
