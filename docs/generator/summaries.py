"""The pages that say what a name means: the methods, from their docstrings, and the codes of warnings and errors."""

from collections.abc import Iterator

from generator.python_api import docstring
from generator.tables import code, table
from reprior.core import catalogue, codes

SECTIONS = {
    "Methods for label shift": catalogue.LABEL_SHIFT_METHODS,
    "Methods for other shifts": catalogue.OTHER_SHIFT_METHODS,
    "Estimators": catalogue.ESTIMATORS,
    "Learners": catalogue.VECTOR_LEARNERS | catalogue.PIXEL_LEARNERS,
}


def methods_page() -> Iterator[str]:
    yield "# Methods, estimators and learners"
    for title, entries in SECTIONS.items():
        yield f"## {title}"
        for name, implementation in catalogue.imported(entries).items():
            yield f"### `{name}`"
            yield docstring(implementation)


def codes_page() -> Iterator[str]:
    yield "# Codes"
    yield (
        "A warning or an error has a stable `code` for programs, and a message that names the cause and the remedy. "
        "Every warning is listed here. An error that is not listed refuses a file or an option."
    )
    for title, topics in {"Warnings": codes.WARNINGS, "Errors": codes.ERRORS}.items():
        yield f"## {title}"
        for topic, meanings in topics.items():
            yield f"### {topic}"
            yield table(["code", "meaning"], ([code(name), meaning] for name, meaning in meanings.items()))
