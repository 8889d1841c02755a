"""The commands' flags. Most are made from the option models, so a new field is a flag at once."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from reprior.cli.fields import flag_of, takes_json
from reprior.core.addresses import is_glob, is_uri
from reprior.core.keywords import fields_of, plain_default, with_keywords

Command = TypeVar("Command", bound=Callable[..., None])

SHORT_FLAGS = {"label_column": ["--label"]}
DATA_HELP = "A file, a folder, a glob in quotes, or an s3:// address, which with --url the service fetches."


def file_argument(description: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=description)


def file_option(description: str, *names: str) -> Any:
    return typer.Option(*names, exists=True, dir_okay=False, metavar="FILE", help=description)


def data_argument(description: str) -> Any:
    return typer.Argument(parser=_data_location, help=f"{description} {DATA_HELP}")


def data_option(description: str, *names: str) -> Any:
    return typer.Option(*names, parser=_data_location, metavar="DATA", help=description)


def _data_location(text: str) -> str:
    """It stays text, since a `Path` would lose a slash of s3://."""
    if not (is_uri(text) or is_glob(text) or Path(text).exists()):
        raise typer.BadParameter(f"{text!r} does not exist.")
    return text


def switch(name: str, description: str) -> Any:
    return typer.Option(name, help=description)


Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs REPRIOR_API_KEYS.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
DataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="The folder for SQLite and the files. The default is reprior-data.")
]
Url = Annotated[
    str | None,
    typer.Option(help="A service to do the work, with the key in REPRIOR_API_KEY. By default, it is done here."),
]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")]
Metadata = Annotated[str | None, data_option("A table about the pictures.")]
AsJson = Annotated[bool, switch("--json", "Print JSON in place of the table.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any field by its name, such as `sheet=May`. It may be repeated."),
]


def field_flags(panel: str, model: type[BaseModel]) -> Callable[[Command], Command]:
    """Give a command a flag for each of the model's fields. Its `**` parameter gets them, as None where not given."""

    def decorate(command: Command) -> Command:
        fields = fields_of([model], without=inspect.signature(command).parameters)
        flags = [_flag(name, field, panel) for name, field in fields.items()]
        command.__signature__ = with_keywords(command, flags)  # type: ignore[attr-defined]
        return command

    return decorate


def _flag(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """Values stay text, since the model checks them and gives the same messages as the routes do."""
    flag = flag_of(name)
    default = plain_default(field)
    described: dict[str, Any] = {
        "help": field.description,
        "rich_help_panel": panel,
        "show_default": False if default is None else str(default).lower(),
    }
    annotation: Any
    if field.annotation is bool:
        annotation = Annotated[bool | None, typer.Option(f"{flag}/--no-{flag.removeprefix('--')}", **described)]
    else:
        metavar = "JSON" if takes_json(field) else "VALUE"
        annotation = Annotated[str | None, typer.Option(flag, *SHORT_FLAGS.get(name, ()), metavar=metavar, **described)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
