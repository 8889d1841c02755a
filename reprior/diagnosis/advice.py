"""What to do about a verdict, in words."""

import math

from reprior.core.errors import quoted
from reprior.core.findings import Novelty, Verdict

# Between common units: pounds, inches, feet, miles, mg/dL of glucose, and of time. Powers of ten are tried too.
UNIT_FACTORS = (2.2, 2.54, 3.28, 12, 18, 24, 60, 365, 3600)
# A measured factor this near to one of them is taken for it.
NEAR = 1.2

SETTLED = {
    "no_shift": "No difference from the source was found that is large enough to matter. Check again on new rows.",
    "label_shift": "New class proportions explain how the target differs from the source. Use the adapted model.",
}
TOO_FEW_ROWS = "There are too few independent rows to tell. Add rows, or groups, to the smaller of source and target."
TOO_VAGUE = (
    "No change shows, but the estimate is too uncertain to rule one out. Add source rows of the smallest classes, or "
    "features that tell the classes apart."
)


def advise(verdict: Verdict, is_vague: bool, units: dict[str, float], moved: list[str], novelty: Novelty) -> str:
    if verdict == "inconclusive":
        return TOO_VAGUE if is_vague else TOO_FEW_ROWS
    if verdict != "other_shift":
        return SETTLED[verdict]
    if units:
        found = [f"column {quoted([name])} is about {_times(factor)} the source's" for name, factor in units.items()]
        return (
            f"A unit seems to have changed: in the target, {'; '.join(found[:5])}. Convert the values, or run the job "
            f"again with {quoted(units, 5)} in the source's ignore_columns."
        )
    checks = [f"what changed in {quoted(moved, 3)}"] if moved else []
    if novelty.share:
        checks.insert(0, f"whether there is a new class: about {novelty.share:.0%} of the rows look like no known one")
    first = f"Check {', and '.join(checks)}. Then run" if checks else "Run"
    return (
        f"New class proportions do not explain the target. {first} an audit: a hundred labels give an answer that "
        "holds. A job learns from them as `audit` or `target_labeled`."
    )


def _times(factor: float) -> str:
    size = max(factor, 1 / factor)
    usual = min([10.0 ** round(math.log10(size)), *UNIT_FACTORS], key=lambda known: abs(math.log(known / size)))
    size = usual if abs(math.log(usual / size)) < math.log(NEAR) else float(f"{size:.2g}")
    return f"{size:.15g} times" if factor > 1 else f"1/{size:.15g} of"
