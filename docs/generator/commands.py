"""The page of commands and their flags, from Typer."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from generator.tables import code, table
from reprior.cli.main import app


def commands_page() -> Iterator[str]:
    program: Any = get_command(app)
    yield "# Commands"
    yield from _command(program)
    for name, command in program.commands.items():
        arguments = [_argument(each) for each in command.params if each.param_type_name == "argument"]
        yield f"## reprior {name}"
        yield code(" ".join(["reprior", name, *arguments]))
        yield from _command(command)


def _command(command: Any) -> Iterator[str]:
    yield command.help
    # A flag in a panel of its own is derived from an option, which is described once for all commands.
    own = [each for each in command.params if not each.rich_help_panel]
    derived = [flag for each in command.params if each.rich_help_panel for flag in each.opts]
    if own:
        yield table(["argument or flag", "default", "meaning"], map(_row, own))
    if derived:
        yield f"These flags give the [options](options.md) of the same names: {', '.join(map(code, derived))}."
    yield command.epilog or ""


def _argument(parameter: Any) -> str:
    name = parameter.name.upper()
    return name if parameter.required else f"[{name}]"


def _row(parameter: Any) -> list[str]:
    if parameter.param_type_name == "argument":
        usage = parameter.name.upper()
    else:
        usage = f"{', '.join(parameter.opts)} {parameter.metavar or ''}".strip()
    has_default = parameter.default is not None and parameter.default is not False
    default = code(str(parameter.default)) if has_default else ""
    return [code(usage), default, parameter.help or ""]
