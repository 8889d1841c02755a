"""Messages and progress for a person. They go to stderr, and users' text in them stays text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

# Takes the name of a stage, and the share of the job that is done.
ProgressCallback = Callable[[str, float], None]


def plain_console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Class names come from users' files, and a terminal would obey any control characters in them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_message(message: str, style: str | None = None) -> None:
    plain_console(stderr=True).print(printable(message), style=style, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[ProgressCallback]:
    """A bar on a terminal. In a log or a notebook, a line for each stage."""
    console = plain_console(stderr=True)
    stage_column = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), stage_column
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def report(stage: str, fraction: float) -> None:
            if bar.disable and printable(stage) != bar.tasks[0].description:
                print_message(f"{fraction:4.0%} {stage}")
            bar.update(task, description=printable(stage), completed=fraction)

        yield report
