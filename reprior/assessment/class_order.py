"""A model still answers if the names of its classes are in the wrong order. The source's labels show it."""

import numpy as np

from reprior.core.errors import InvalidInputError, quoted
from reprior.io.score_order import better_order

IF_ORDER_IS_RIGHT = "If they are right as they are, send trust_scores=true."


def refuse_other_order(logits: np.ndarray, labels: np.ndarray, classes: list[str], field: str) -> None:
    """`field` is where the user names the scores' classes."""
    order = better_order(logits, labels)
    if order is not None:
        fitting = quoted((classes[k] for k in np.argsort(order)), 30)
        raise InvalidInputError(
            "scores_reversed",
            f"The labels show that the scores taken for {quoted(classes, 30)} are those of {fitting}. "
            f"Correct {field}. {IF_ORDER_IS_RIGHT}",
        )
