"""An expected failure becomes one line and an exit code."""

from pydantic import ValidationError

from reprior.core.errors import InvalidInputError, QueueFullError, RepriorError, UnavailableError, describe_validation
from reprior.core.terminal import say

FAILED, BAD_INPUT, UNAVAILABLE = 1, 2, 3


def report_failure(error: Exception) -> int:
    """Anything unexpected is a bug, and keeps its traceback."""
    match error:
        case ValidationError(title="Settings"):
            named = [
                {**each, "loc": [f"REPRIOR_{name}".upper() for name in each["loc"][:1]]} for each in error.errors()
            ]
            message, code = describe_validation(named), BAD_INPUT
        case ValidationError(title="JobOptions" | "ReadOptions" | "ClassifierOptions" | "Heading"):
            message, code = describe_validation(error.errors()), BAD_INPUT
        case RepriorError(code="unauthorized"):
            message, code = "The service wants a valid key. Put yours in REPRIOR_API_KEY.", BAD_INPUT
        case InvalidInputError():
            message, code = str(error), BAD_INPUT
        case UnavailableError() | QueueFullError():
            message, code = str(error), UNAVAILABLE
        case ModuleNotFoundError():
            message, code = (
                f"This command needs the package {error.name}, which `reprior-light` leaves out.",
                UNAVAILABLE,
            )
        case RepriorError() | OSError():
            message, code = str(error), FAILED
        case _:
            raise error
    say(f"Error: {message}", "red")
    return code
