from fastapi import APIRouter, Request

from reprior.assessment.from_scores import EstimateRequest, estimate_priors
from reprior.core.results import Priors
from reprior_service.bodies import describe_body, parse_json, read_body
from reprior_service.context import Context
from reprior_service.examples import PRIORS, example_response

router = APIRouter(prefix="/v1/estimates", tags=["estimates"])
ALLOWANCE_FOR_OTHER_FIELDS = 10_000
EXAMPLE = {
    "classes": ["cat", "dog"],
    "source_labels": ["cat", "cat", "cat", "dog", "dog"],
    "source_scores": [[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.2, 0.8], [0.1, 0.9]],
    "target_scores": [[0.2, 0.8], [0.3, 0.7], [0.9, 0.1]],
    "estimator": "bbse",
}


@router.post("", responses=example_response(PRIORS), openapi_extra=describe_body(json=EstimateRequest, example=EXAMPLE))
async def create_estimate(request: Request, context: Context) -> Priors:
    """Estimate the target's class proportions at once, from the scores of a model that you already have.

    The source's scores must be for rows that your model was not trained on. A handful of rows gives wide intervals.
    `estimator` and `assume` are as for a job, and the same scores get the same answer from both. Nothing is stored.
    """
    body = await read_body(request)
    context.settings.enforce("max_estimate_scores", _fewest_scores(body), "Rows times classes, at the least")
    return await context.compute(estimate_priors, parse_json(body, EstimateRequest), context.settings)


def _fewest_scores(body: bytes) -> int:
    """A lower bound on the scores in a body, so that too many are refused before parsing fills the memory."""
    # A row of two classes has up to three commas and two brackets, so there are fewer than three marks to a score.
    marks = body.count(b",") + body.count(b"[") + body.count(b"{")
    return marks // 3 - ALLOWANCE_FOR_OTHER_FIELDS
