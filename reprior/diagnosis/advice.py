"""What to do about a verdict, in words."""

from reprior.core.errors import quoted
from reprior.core.findings import Novelty, Verdict

SETTLED = {
    "no_shift": "No difference from the source was found that is large enough to matter. Check again on new rows.",
    "label_shift": "New class proportions explain how the target differs from the source. Use the adapted model.",
}
TOO_FEW_ROWS = "There are too few independent rows to tell. Add rows, or groups, to the smaller of source and target."
TOO_VAGUE = (
    "No change shows, but the estimate is too uncertain to rule one out. Add source rows of the smallest classes, or "
    "features that tell the classes apart."
)


def advise(verdict: Verdict, has_few_rows: bool, moved: list[str], novelty: Novelty) -> str:
    if verdict == "inconclusive":
        return TOO_FEW_ROWS if has_few_rows else TOO_VAGUE
    if verdict != "other_shift":
        return SETTLED[verdict]
    checks = []
    if novelty.share:
        checks.append(f"whether there is a new class: about {novelty.share:.0%} of the rows look like no known one")
    if moved:
        checks.append(f"what changed in {quoted(moved, 3)}")
    first = f"Check {', and '.join(checks)}. Then run" if checks else "Run"
    return (
        f"New class proportions do not explain the target. {first} an audit: a hundred labels give an answer that "
        "holds. A job learns from them as `audit` or `target_labeled`."
    )
