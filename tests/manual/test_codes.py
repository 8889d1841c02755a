"""core/codes.py against the codes that the source uses."""

import ast

import pytest

from reprior.core.codes import ERRORS, WARNINGS
from tests.support.installation import ROOT


def listed(topics):
    return {code for meanings in topics.values() for code in meanings}


def texts(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def calls(nodes, name):
    return [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name]


def notice_codes(nodes):
    """The codes that a module gives to `Notice`, directly or through a function with a parameter `code`."""
    arguments = [each.value for call in calls(nodes, "Notice") for each in call.keywords if each.arg == "code"]
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        parameters = [each.arg for each in function.args.args]
        if "code" in parameters and calls(ast.walk(function), "Notice"):
            arguments += [call.args[parameters.index("code")] for call in calls(nodes, function.name)]
    return texts(arguments)


@pytest.fixture(scope="module")
def modules():
    """The nodes of each module's syntax tree."""
    paths = [path for package in ("reprior", "service", "worker") for path in (ROOT / package).rglob("*.py")]
    paths.remove(ROOT / "reprior/core/codes.py")
    return [list(ast.walk(ast.parse(path.read_bytes()))) for path in paths]


def test_the_listed_warnings_are_those_that_the_source_gives(modules):
    """A notice is a warning, unless it is the reason why a job failed."""
    used = {code for nodes in modules for code in notice_codes(nodes)}
    assert used - listed(ERRORS) == listed(WARNINGS)


def test_every_listed_error_is_in_the_source(modules):
    assert listed(ERRORS) <= {text for nodes in modules for text in texts(nodes)}
