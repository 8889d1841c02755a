"""An expected failure becomes one line and an exit code."""

from pydantic import ValidationError

from reprior.core.errors import InvalidInputError, QueueFullError, RepriorError, UnavailableError, describe_validation
from reprior.core.terminal import print_message

FAILED = 1
BAD_INPUT = 2
UNAVAILABLE = 3


def report_failure(error: Exception) -> int:
    """Anything unexpected is a bug, and keeps its traceback."""
    match error:
        case ValidationError(title="Settings"):
            named = [
                {**each, "loc": [f"REPRIOR_{name}".upper() for name in each["loc"][:1]]} for each in error.errors()
            ]
            message = describe_validation(named)
            code = BAD_INPUT
        case ValidationError(
            title="AuditOptions"
            | "LabelOptions"
            | "JobOptions"
            | "PredictOptions"
            | "ReadOptions"
            | "ClassifierOptions"
            | "Heading"
        ):
            message = describe_validation(error.errors())
            code = BAD_INPUT
        case RepriorError(code="unauthorized"):
            message = "The service wants a valid key. Put yours in REPRIOR_API_KEY."
            code = BAD_INPUT
        case InvalidInputError():
            message = str(error)
            code = BAD_INPUT
        case UnavailableError() | QueueFullError():
            message = str(error)
            code = UNAVAILABLE
        case ModuleNotFoundError():
            message = f"This command needs the package {error.name}, which `reprior-light` leaves out."
            code = UNAVAILABLE
        case RepriorError() | OSError():
            message = str(error)
            code = FAILED
        case _:
            raise error
    print_message(f"Error: {message}", "red")
    return code
