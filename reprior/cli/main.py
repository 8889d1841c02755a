"""The commands and their flags. Each imports its work when it runs, which keeps --help quick."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

app = typer.Typer(
    help="Adapt a classifier to a target whose class proportions differ from its training data's.",
    epilog="Exit codes: 0 done, 1 the work failed, 2 bad input, 3 a service or port is unavailable, "
    "4 not label shift, or an alert (with --strict), 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs REPRIOR_API_KEYS.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
DataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="Holds SQLite and the files. Default: reprior-data.")
]
Fields = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other field: ratio=0.5, sheet=May, target.sheet=June."),
]
Costs = Annotated[
    str | None,
    typer.Option(metavar="JSON", help='What mistakes cost, by true and predicted class: {"dog": {"cat": 5}}.'),
]


Coverage = Annotated[
    str | None,
    typer.Option(
        metavar="SHARE", help="Such as 0.9: also give each row a set of classes that holds its own that often."
    ),
]


Url = Annotated[
    str | None, typer.Option(help="A service to do the work, with the key in REPRIOR_API_KEY. Default: run here.")
]
Out = Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")]


def _json(description: str) -> Any:
    return typer.Option(metavar="JSON", help=description)


def _file_option(description: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=description)


def _file(description: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=description)


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run the API and one worker."""
    from reprior.cli import processes

    raise typer.Exit(processes.serve(host, port, data_dir))


@app.command()
def api(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run the API alone."""
    from reprior.cli import processes

    processes.require_free_port(host, port)
    processes.become(processes.api_command(host, port), data_dir)


@app.command()
def worker(
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing: exit with 0 if this host has a live worker.")
    ] = False,
) -> None:
    """Run one worker alone."""
    if check:
        from reprior.cli.health import require_live_worker

        require_live_worker(data_dir)
    else:
        from reprior.cli import processes

        processes.become(processes.WORKER_COMMAND, data_dir)


@app.command()
def verify(data_dir: DataDir = None) -> None:
    """Check every stored file, and exit with 1 if any is damaged or missing."""
    from reprior.cli.health import verify_store

    verify_store(data_dir)


@app.command()
def adapt(
    source: Annotated[
        Path | None, _file("The labelled rows. Or a model.zip, to estimate again with no training.")
    ] = None,
    target: Annotated[Path | None, _file("The rows to adapt to. Any labels in them only score the result.")] = None,
    dataset: Annotated[
        Path | None, _file_option("In place of SOURCE and TARGET: one file, in which only some rows have a label.")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help="Your own: an ONNX file, or a hub's model that REPRIOR_CLASSIFIERS allows.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="The classifier's outputs in order, such as cat,dog.")] = None,
    confidence_column: Annotated[str | None, typer.Option(help="How sure a labeller was of each answer.")] = None,
    label: Annotated[str | None, typer.Option(help="The source's label column. Default: label.")] = None,
    id_column: Annotated[str | None, typer.Option(help="The column that names each row in the output.")] = None,
    group_column: Annotated[str | None, typer.Option(help="Rows with one value here belong together.")] = None,
    domain_column: Annotated[str | None, typer.Option(help="The site or period of each source row.")] = None,
    more_sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--source", exists=True, dir_okay=False, help="Another labelled file. Each file is then a domain."
        ),
    ] = None,
    assume: Annotated[
        str | None, typer.Option(help="label_shift corrects in full, covariate_shift not at all. Default: auto.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="A target column. Each of its values gets its own estimate.")] = None,
    method: Annotated[str | None, typer.Option(help="Such as als, reweight or posthoc. Default: auto.")] = None,
    learner: Annotated[str | None, typer.Option(help="Such as linear, mlp or trees. Default: auto.")] = None,
    target_prior: Annotated[
        str | None, _json('Known proportions, in place of TARGET: {"cat": 0.3, "dog": 0.7}.')
    ] = None,
    costs: Costs = None,
    coverage: Coverage = None,
    target_labeled: Annotated[Path | None, _file_option("A few labelled target rows to learn from.")] = None,
    audit: Annotated[Path | None, _file_option("An audit.json of TARGET, whose labels the job learns from.")] = None,
    metadata: Annotated[Path | None, _file_option("A table about the source's pictures.")] = None,
    target_metadata: Annotated[Path | None, _file_option("A table about the target's pictures.")] = None,
    fields: Fields = None,
    name: Annotated[str | None, typer.Option(help="For the report, and for a service's lists.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="With --url. Give it once for each.")] = None,
    series: Annotated[str | None, typer.Option(help="With --url and --period: a series that the job joins.")] = None,
    period: Annotated[str | None, typer.Option(help="The job's place in its series, such as 2026-03.")] = None,
    url: Url = None,
    out: Out = Path("reprior-out"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON, in place of the table.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 4 if the diagnosis is other_shift or inconclusive.")
    ] = False,
    label_kind: Annotated[str | None, typer.Option(help="class, ordinal for grades, or number.")] = None,
    class_order: Annotated[str | None, typer.Option(help="The grades from lowest to highest, with commas.")] = None,
) -> None:
    """Run one job, and write report.html, result.json, predictions.csv, weights.csv and model.zip."""
    from reprior.cli.fields import parse_fields, split_options
    from reprior.cli.task import Task, Upload, is_artifact
    from reprior.core.read_options import LABEL_FIELDS

    flags = {"label_column": label, "id_column": id_column, "group_column": group_column, "by": by}
    flags |= {"domain_column": domain_column, "assume": assume, "method": method, "learner": learner}
    flags |= {"confidence_column": confidence_column, "coverage": coverage, "classifier.classes": classes}
    flags |= {"label_kind": label_kind, "class_order": class_order}
    named = parse_fields(fields, target_prior=target_prior, costs=costs, **flags)
    reading, target_reading, options, classifier_options = split_options(named)
    if (source is None) == (dataset is None):
        raise typer.BadParameter("Give either SOURCE or --dataset.")
    source = source or dataset
    assert source is not None
    if is_artifact(source):  # Then the target is the only file that these can be about.
        target_reading = reading.model_copy(update=target_reading.model_dump(exclude_unset=True))
        target_metadata = target_metadata or metadata
    labels = reading.model_dump(include=set(LABEL_FIELDS), exclude_unset=True)
    labeled_reading = target_reading.model_copy(update=labels | target_reading.model_dump(exclude_unset=True))
    task = Task(
        Upload(source, reading, metadata),
        Upload(target, target_reading, target_metadata) if target else None,
        Upload(target_labeled, labeled_reading) if target_labeled else None,
        options,
        [Upload(path, reading) for path in more_sources or ()],
        audit,
        dataset is not None,
        classifier,
        classifier_options,
        {key: value for key, value in {"name": name, "tags": tag, "series": series, "period": period}.items() if value},
    )

    from reprior.cli import adapting

    diagnosis = adapting.adapt(task, url, out, as_json).diagnosis
    if strict and diagnosis and diagnosis.verdict in ("other_shift", "inconclusive"):
        raise typer.Exit(4)


@app.command("audit")
def audit_job(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="What `reprior adapt` wrote.")],
    target: Annotated[Path, _file("That job's target.")],
    rows: Annotated[int | None, typer.Option(min=1, help="How many rows to draw, or to add. Default: 100.")] = None,
    width: Annotated[float | None, typer.Option(help="In place of --rows: the widest interval that will do.")] = None,
    focus: Annotated[list[str] | None, typer.Option(help="A class that matters most. Give it once for each.")] = None,
    seed: Annotated[int, typer.Option(help="Another one draws other rows.")] = 0,
    random_labels: Annotated[
        bool, typer.Option("--random-labels", help="Take TARGET's own labels, which were picked at random.")
    ] = False,
    labels: Annotated[Path | None, _file_option("The items, filled in.")] = None,
    new_class: Annotated[list[str] | None, typer.Option(help="A label that is very like a class, yet no slip.")] = None,
    items: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Where to write the items: CSV, or .json for Label Studio.")
    ] = None,
    metadata: Annotated[Path | None, _file_option("A table about the pictures.")] = None,
    fields: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="How to read TARGET, such as sheet=May.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the audit as JSON, in place of the table.")] = False,
) -> None:
    """Draw target rows to label, and estimate from their labels whatever has shifted."""
    from reprior.cli import auditing
    from reprior.cli.fields import parse_fields
    from reprior.core.read_options import ReadOptions

    options = {"rows": rows, "width": width, "focus": focus, "seed": seed, "random_labels": random_labels}
    reading = ReadOptions.model_validate(parse_fields(fields))
    auditing.audit(folder, target, metadata, reading, options, labels, new_class or [], items, as_json)


@app.command()
def predict(
    artifact: Annotated[Path, _file("A model.zip.")],
    rows: Annotated[Path, _file("The rows to label, in any format that a target may have.")],
    target_prior: Annotated[str | None, _json('Replaces the model\'s prior: {"cat": 0.3, "dog": 0.7}.')] = None,
    costs: Costs = None,
    coverage: Coverage = None,
    metadata: Annotated[Path | None, _file_option("A table about the pictures.")] = None,
    fields: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="How to read the rows, such as sheet=May.")
    ] = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="The file to write. Default: stdout.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, in place of CSV.")] = False,
) -> None:
    """Label a file with a saved model. This needs no server."""
    from reprior.cli.fields import parse_fields

    named = parse_fields(fields, target_prior=target_prior, costs=costs, coverage=coverage)

    from reprior.cli import predicting

    predicting.predict(artifact, rows, metadata, named, out, as_json)


@app.command("series")
def series_of_periods(
    artifact: Annotated[Path, _file("A model.zip.")],
    rows: Annotated[Path, _file("Rows from several periods.")],
    date_column: Annotated[str, typer.Option(help="The column with each row's date.")],
    every: Annotated[Literal["day", "week", "month"], typer.Option(help="How long a period is.")] = "month",
    name: Annotated[str, typer.Option(help="Of the series.")] = "series",
    rules: Annotated[str | None, _json('When to alert: [{"class": "dog", "above": 0.5}].')] = None,
    fields: Fields = None,
    url: Url = None,
    out: Out = Path("reprior-out"),
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 4 if an alert is firing.")] = False,
) -> None:
    """Estimate each day, week or month of a file, and write series.html, series.csv and series.json."""
    from reprior.cli import monitoring
    from reprior.cli.fields import parse_fields

    found = monitoring.series(artifact, rows, name, date_column, every, parse_fields(fields, rules=rules), url, out)
    if strict and any(alert.state == "firing" for alert in found.alerts):
        raise typer.Exit(4)


@app.command()
def compare(
    later: Annotated[
        Path, typer.Argument(exists=True, help="A folder that `reprior adapt` wrote, or its result.json.")
    ],
    earlier: Annotated[Path, typer.Argument(exists=True, help="Another.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in place of the table.")] = False,
) -> None:
    """Say whether each class went up or down from the earlier job's target to the later one's."""
    from reprior.cli.monitoring import compare_results

    compare_results(later, earlier, as_json)


@app.command()
def demo(
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Where to save the job's HTML report.")] = None,
) -> None:
    """Start a temporary service, and adapt to shifted handwritten digits over HTTP."""
    from reprior.cli.demo import run_demo

    run_demo(report)


@app.command()
def sample(folder: Annotated[Path, typer.Argument(file_okay=False, help="The folder to write to.")] = Path()) -> None:
    """Write source.csv, target.csv and later.csv: made-up machine inspections to try things on."""
    from reprior.cli.sample import write_sample

    write_sample(folder)


def main() -> None:
    try:
        app()
    except Exception as error:
        from reprior.cli.failures import report_failure

        sys.exit(report_failure(error))
