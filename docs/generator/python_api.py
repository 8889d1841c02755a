"""The page of the names that `reprior` exports.

Some signatures and docstrings are derived from the options' models on import, so they are read with `inspect`.
"""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from textwrap import fill
from typing import Any

import reprior
from generator.tables import one_line

# The other methods of these classes are for Reprior's own packages, and may change.
PUBLIC_METHODS = {"Model": ["predict", "save"], "Result": ["to_frame", "segments_frame", "frames"]}


def python_page() -> Iterator[str]:
    yield "# Python API"
    yield docstring(reprior)
    for name in sorted(reprior.__all__, key=str.lower):  # type: ignore[attr-defined]
        exported = getattr(reprior, name)
        yield f"## `reprior.{name}`"
        if inspect.isclass(exported):
            yield from _class(name, exported)
        else:
            yield from _function(name, exported)
    with reprior.Client() as client:
        collections = {name: type(each) for name, each in vars(client).items() if not name.startswith("_")}
    for name, collection in collections.items():
        yield f"## `client.{name}`"
        yield from _members(f"client.{name}", collection)


def _class(name: str, cls: type) -> Iterator[str]:
    if re.search(r"^\s*Parameters$", cls.__doc__ or "", re.MULTILINE):
        yield _signature(name, cls)
    yield docstring(cls)
    yield from _members(name, cls)


def _members(owner: str, cls: type) -> Iterator[str]:
    """A class's public methods and properties: those that Reprior itself defines and gives a docstring."""
    for name in PUBLIC_METHODS.get(owner, dir(cls)):
        member = inspect.getattr_static(cls, name)
        home = next(base for base in cls.__mro__ if name in vars(base))
        is_public = not name.startswith("_") and home.__module__.startswith("reprior")
        if not is_public or not member.__doc__:
            continue
        if isinstance(member, property | cached_property):
            yield f"### `{owner}.{name}`"
            yield docstring(member)
        elif inspect.isroutine(getattr(cls, name)) and member.__module__.startswith("reprior"):
            yield f"### `{owner}.{name}`"
            yield from _function(name, getattr(cls, name))


def _function(name: str, function: Callable) -> Iterator[str]:
    yield _signature(name, function)
    yield docstring(function)


def _signature(name: str, function: Callable) -> str:
    """Without its annotations, since the docstring gives the types in words."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = fill(f"{name}{inspect.Signature(parameters)}", width=88, subsequent_indent="    ")
    return f"```python\n{call}\n```"


def docstring(documented: Any) -> str:
    """A docstring in NumPy's style, as Markdown."""
    text = inspect.cleandoc(documented.__doc__ or "")
    introduction, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)
    blocks = [introduction]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        blocks.append(f"**{title}**")
        if title == "Examples":
            blocks.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Notes":
            blocks.append(body)
        else:
            blocks.append(_entries(body))
    return "\n\n".join(blocks)


def _entries(section: str) -> str:
    """A list item for each line such as `name : type`, with the description that is indented below it."""
    items = []
    for entry in re.split(r"\n(?=\S)", section.strip()):
        heading, _, description = entry.partition("\n")
        names, _, kind = heading.partition(" : ")
        kind = f" ({kind})" if kind else ""
        items.append(f"- `{names}`{kind}. {one_line(description)}")
    return "\n".join(items)
