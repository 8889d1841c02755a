"""Read a cell that holds JSON, or a value as Python prints it. Nothing in it is run."""

import ast
import json
import re
from typing import Any

# NumPy prints an array with no commas: the end of a value, and the spaces before the next one if there is one.
_END_OF_VALUE = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d.)\]}])(\s+(?=[-\d'"(\[{]))?""")


class _WithoutCalls(ast.NodeTransformer):
    """`TopLogprob(token='a')` becomes a dict of its fields, and `np.float32(0.5)` or `array([1])` what it wraps."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if node.args:
            return node.args[0]
        return ast.Dict([ast.Constant(field.arg) for field in node.keywords], [field.value for field in node.keywords])


def parse_printed(text: str) -> Any:
    """Raises ValueError for any other text."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            with_commas = _END_OF_VALUE.sub(lambda end: f"{end[1]}, " if end[2] else end[1], text.strip())
            return ast.literal_eval(_WithoutCalls().visit(ast.parse(with_commas, mode="eval")))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("it is neither JSON nor a Python value") from error
