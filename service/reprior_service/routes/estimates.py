from fastapi import APIRouter, Request

from reprior.assessment.from_scores import EstimateRequest, estimate_priors
from reprior.core.results import Priors
from reprior_service.bodies import describe_body, parse_json, read_body
from reprior_service.context import Context
from reprior_service.examples import PRIORS, answers

router = APIRouter(prefix="/v1/estimates", tags=["estimates"])
EXAMPLE = {
    "classes": ["cat", "dog"],
    "source_labels": ["cat", "cat", "cat", "dog", "dog"],
    "source_scores": [[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.2, 0.8], [0.1, 0.9]],
    "target_scores": [[0.2, 0.8], [0.3, 0.7], [0.9, 0.1]],
    "estimator": "bbse",
}


@router.post("", responses=answers(PRIORS), openapi_extra=describe_body(json=EstimateRequest, example=EXAMPLE))
async def create_estimate(request: Request, context: Context) -> Priors:
    """The target's class proportions, at once, from the scores of a model that you already have. Nothing is kept."""
    body = await read_body(request)
    # Counted before any is made an object. A row of two classes has up to three commas and two brackets.
    values = (body.count(b",") + body.count(b"[") + body.count(b"{")) // 3
    context.settings.enforce("max_estimate_scores", values - 10_000, "Rows times classes, at the least")
    return await context.compute(estimate_priors, parse_json(body, EstimateRequest), context.settings)
