"""core/codes.py against the codes that the source uses."""

import ast
from functools import cache

from reprior.core.codes import ERRORS, WARNINGS
from tests.support.installation import ROOT


def listed(topics):
    return {code for meanings in topics.values() for code in meanings}


@cache
def modules():
    paths = [path for package in ("reprior", "service", "worker") for path in (ROOT / package).rglob("*.py")]
    return [ast.parse(path.read_bytes()) for path in paths if path != ROOT / "reprior/core/codes.py"]


def texts(node):
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def calls(node, name):
    return [each for each in ast.walk(node) if isinstance(each, ast.Call) and getattr(each.func, "id", None) == name]


def notice_codes(module):
    """The codes that are given to `Notice`, or to a function that takes a `code` first and makes a notice of it."""
    arguments = [
        keyword.value for call in calls(module, "Notice") for keyword in call.keywords if keyword.arg == "code"
    ]
    for function in ast.walk(module):
        takes_code = isinstance(function, ast.FunctionDef) and [each.arg for each in function.args.args[:1]] == ["code"]
        if takes_code and calls(function, "Notice"):
            arguments += [call.args[0] for call in calls(module, function.name)]
    return {code for argument in arguments for code in texts(argument)}


def test_every_notice_has_a_meaning():
    """A notice is a warning, or the reason why a job failed."""
    used = {code for module in modules() for code in notice_codes(module)}
    assert {"other_shift", "empty_column", "worker_lost"} <= used
    assert used - listed(WARNINGS) - listed(ERRORS) == set()


def test_every_listed_code_is_in_the_source():
    in_source = {text for module in modules() for text in texts(module)}
    assert (listed(WARNINGS) | listed(ERRORS)) - in_source == set()
