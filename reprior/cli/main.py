"""The commands and their flags. Each imports its work when it runs, which keeps --help quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from reprior.cli.audit_flags import audit_flags, audit_step
from reprior.cli.fields import from_json, job_fields, parse_fields
from reprior.cli.flags import (
    AsJson,
    Assignments,
    DataDir,
    Host,
    Metadata,
    Out,
    Port,
    Url,
    data_argument,
    data_option,
    field_flags,
    file_argument,
    file_option,
    switch,
)
from reprior.cli.task import Task, uploads_of
from reprior.core.audits import Joining
from reprior.core.keywords import options_from
from reprior.core.options import JobOptions, PredictOptions
from reprior.core.read_options import ReadOptions
from reprior.core.version import __version__

# The exit code with which --strict reports a finding.
FLAGGED = 4

app = typer.Typer(
    help="Adapt a classifier to a target whose class proportions differ from its training data's.",
    epilog="Exit codes: 0 done, 1 the work failed, 2 bad input, 3 a service or port is unavailable, "
    "4 not label shift, or an alert (with --strict), 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
upload_flags = field_flags("How to read the file", ReadOptions)
RulesFlag = Annotated[
    str | None, typer.Option(metavar="JSON", help='When to alert, such as `[{"class": "dog", "above": 0.5}]`.')
]
Width = Annotated[float | None, typer.Option(help="Say how many more labels would give intervals this wide.")]
StrictAlerts = Annotated[bool, switch("--strict", "Exit with 4 if an alert is firing.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"reprior {__version__}")
        raise typer.Exit


@app.callback()
def _common_flags(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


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
    check: Annotated[bool, switch("--check", "Start nothing, and exit with 0 if this host has a live worker.")] = False,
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
def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, allow_dash=True, help="The zip to write, or - for stdout.")],
    data_dir: DataDir = None,
    replace: Annotated[bool, switch("--replace", "Replace FILE if it exists.")] = False,
) -> None:
    """Write every record and stored file to one zip. The service may keep running, and nothing in it is changed.

    The records are those of one moment. A file that is damaged or missing is named and left out, and the exit code is
    then 1. Settings, keys, embeddings and downloaded encoders are not in a backup.
    """
    from reprior.cli.backups import back_up

    back_up(file, data_dir, replace)


@app.command()
def restore(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="A backup, or - for stdin.")
    ],
    data_dir: DataDir = None,
    replace: Annotated[bool, switch("--replace", "Lose all that the installation holds now.")] = False,
    check: Annotated[bool, switch("--check", "Only verify the backup.")] = False,
) -> None:
    """Verify a backup, and put it into an empty installation. Stop the API and the workers first.

    The database and the storage may be of other kinds than the original's. Jobs that had not ended run again.
    """
    from reprior.cli import backups

    if check:
        backups.check_backup(file)
    else:
        backups.restore(file, data_dir, replace)


@app.command()
@upload_flags
@field_flags("The job's options", JobOptions)
def adapt(
    source: Annotated[
        str | None, data_argument("The labelled rows, or a model.zip to estimate again with no training.")
    ] = None,
    target: Annotated[
        str | None, data_argument("The rows to adapt to. Any labels in them only score the result.")
    ] = None,
    dataset: Annotated[
        str | None, data_option("One file in place of SOURCE and TARGET, in which only some rows have a label.")
    ] = None,
    more_sources: Annotated[
        list[str] | None, data_option("Another labelled file. Each file is then a domain.", "--source")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help="Your own: an ONNX file, or a hub's model that REPRIOR_CLASSIFIERS allows.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="The classifier's outputs in order, such as cat,dog.")] = None,
    target_labeled: Annotated[str | None, data_option("A few labelled target rows to learn from.")] = None,
    audit: Annotated[
        Path | None, file_option("An audit.json of TARGET, whose labels the job learns from. Not with --url.")
    ] = None,
    metadata: Annotated[str | None, data_option("A table about the source's pictures.")] = None,
    target_metadata: Annotated[str | None, data_option("A table about the target's pictures.")] = None,
    assignments: Assignments = None,
    name: Annotated[str | None, typer.Option(help="A name for the report, and for a service's lists.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="With --url, a tag for the job. It may be repeated.")] = None,
    series: Annotated[str | None, typer.Option(help="With --url and --period, a series that the job joins.")] = None,
    period: Annotated[str | None, typer.Option(help="The job's place in its series, such as 2026-03.")] = None,
    replace: Annotated[bool, switch("--replace", "Take the period's place even if that drops its labels.")] = False,
    url: Url = None,
    out: Out = Path("reprior-out"),
    as_json: AsJson = False,
    strict: Annotated[bool, switch("--strict", "Exit with 4 if the diagnosis is other_shift or inconclusive.")] = False,
    **flags: Any,
) -> None:
    """Run one job, and write report.html, result.json, predictions.csv, weights.csv and model.zip.

    With --by there is also segments.csv. The files replace those of an earlier run, but only once the job has
    succeeded, and never an input or a job that has an audit. With --url, Ctrl-C cancels the job on the service.

    The flags about reading a file are for the source, or with a model.zip for the target. --set also takes
    `target.sheet=June` for the target alone, `learner.finetune=true`, and `classifier.pixel_mean=0.5`.
    """
    fields = job_fields(parse_fields(assignments, {**flags, "classifier.classes": classes}))
    first_file = source or dataset
    if first_file is None or (source and dataset):
        raise typer.BadParameter("Give either SOURCE or --dataset.")
    filing = {"name": name, "tags": tag, "series": series, "period": period, "replace": replace}
    task = Task(
        uploads=uploads_of(fields, first_file, more_sources or [], target, target_labeled, metadata, target_metadata),
        options=fields.options,
        audit=audit,
        is_one_dataset=dataset is not None,
        classifier=classifier,
        classifier_options=fields.classifier,
        filing={field: value for field, value in filing.items() if value},
    )

    from reprior.cli import adapting

    diagnosis = adapting.adapt(task, url, out, as_json).diagnosis
    if strict and diagnosis and diagnosis.verdict in ("other_shift", "inconclusive"):
        raise typer.Exit(FLAGGED)


@app.command()
@upload_flags
@field_flags("With --url, a series to join", Joining)
@audit_flags
def measure(
    data: Annotated[str, data_argument("The rows to measure. They may hold judges' answers, weights and labels.")],
    metadata: Metadata = None,
    assignments: Assignments = None,
    url: Url = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder that keeps the audit.")] = Path(
        "reprior-audit"
    ),
    **flags: Any,
) -> None:
    """Measure a rate or a mean from a few labels and any cheap judges. This needs no model and no torch.

    The first call draws rows and writes a sheet to fill in, or with --random-labels answers at once. Later calls need
    only DATA and what they add: --labels, --rows to draw more, --compare, or --next. A sheet that exists is never
    replaced.
    """
    from reprior.cli import auditing

    joining = options_from({name: flags.pop(name) for name in Joining.model_fields}, Joining)
    step, reading = audit_step(assignments, flags)
    auditing.measure(data, metadata, reading, step, joining, url, out)


@app.command()
@upload_flags
@audit_flags
def audit(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="What `reprior adapt` wrote.")],
    target: Annotated[str, data_argument("That job's target.")],
    metadata: Metadata = None,
    assignments: Assignments = None,
    url: Url = None,
    **flags: Any,
) -> None:
    """Draw a job's target rows to label, and estimate from their labels whatever has shifted.

    It goes step by step as `reprior measure` does. The audit is kept in FOLDER as audit.json, and joins the report.
    """
    from reprior.cli.job_audit import audit_job

    step, reading = audit_step(assignments, flags)
    audit_job(folder, target, metadata, reading, step, url)


@app.command()
@upload_flags
@field_flags("In place of the model's own", PredictOptions)
def predict(
    artifact: Annotated[Path, file_argument("A model.zip.")],
    rows: Annotated[str, data_argument("The rows to label, in any format that a target may have.")],
    metadata: Metadata = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="The file to write. Default: stdout.")] = None,
    as_json: Annotated[bool, switch("--json", "Write JSON in place of CSV.")] = False,
    **flags: Any,
) -> None:
    """Label a file with a saved model. This needs no server and no torch.

    The CSV has the columns `id`, `predicted_label` and a `p_<class>` for each class. The JSON has `classes`, `labels`,
    `probabilities`, `ids` and `warnings`.
    """
    fields = parse_fields(assignments, flags)

    from reprior.cli import predicting

    predicting.predict(artifact, rows, metadata, fields, out, as_json)


@app.command("series")
@upload_flags
def series_of_periods(
    artifact: Annotated[Path, file_argument("A model.zip.")],
    rows: Annotated[str, data_argument("Rows from several periods.")],
    date_column: Annotated[str, typer.Option(help="The column with each row's date.")],
    every: Annotated[Literal["day", "week", "month"], typer.Option(help="How long a period is.")] = "month",
    name: Annotated[str, typer.Option(help="The series' name. With --url, the periods join that series.")] = "series",
    by: Annotated[str | None, typer.Option(help="A column. Each of its values gets its own figures.")] = None,
    rules: RulesFlag = None,
    width: Width = None,
    replace: Annotated[bool, switch("--replace", "With --url, also estimate the periods that exist.")] = False,
    assignments: Assignments = None,
    url: Url = None,
    out: Out = Path("reprior-out"),
    strict: StrictAlerts = False,
    **flags: Any,
) -> None:
    """Estimate each day, week or month of a file, and write series.html, series.csv and series.json."""
    from reprior.cli import monitoring

    fields = parse_fields(assignments, {**flags, "by": by, "rules": rules})
    watch = monitoring.Watch(name, _rules(fields.pop("rules", None)), width, url, out)
    figures = monitoring.series(artifact, rows, date_column, every, fields, replace, watch)
    if strict and any(alert.state == "firing" for alert in figures.alerts):
        raise typer.Exit(FLAGGED)


@app.command()
def trend(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="What `reprior adapt` or `reprior measure` wrote, each named as its period.",
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="The series' name. With --url, the series to show.")] = "series",
    rules: RulesFlag = None,
    width: Width = None,
    url: Url = None,
    out: Out = Path("reprior-out"),
    strict: StrictAlerts = False,
) -> None:
    """Follow jobs and audits from period to period, and write series.html, series.csv and series.json.

    Each period learns from the labels in its own folder and in the earlier ones.
    """
    from reprior.cli import monitoring

    figures = monitoring.trend(folders or [], monitoring.Watch(name, _rules(rules), width, url, out))
    if strict and any(alert.state == "firing" for alert in figures.alerts):
        raise typer.Exit(FLAGGED)


def _rules(text: str | None) -> list[dict[str, Any]] | None:
    return None if text is None else from_json("rules", text, list[dict[str, Any]])


@app.command()
def compare(
    later: Annotated[
        Path, typer.Argument(exists=True, help="A folder that `reprior adapt` wrote, or its result.json.")
    ],
    earlier: Annotated[Path, typer.Argument(exists=True, help="The same for the earlier job.")],
    as_json: AsJson = False,
) -> None:
    """Say whether each class went up or down from the earlier job's target to the later one's."""
    from reprior.cli.monitoring import compare_results

    compare_results(later, earlier, as_json)


@app.command()
def demo(
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Where to save the job's HTML report.")] = None,
) -> None:
    """Start a temporary service, and adapt to shifted handwritten digits over HTTP.

    The digits are Alpaydin and Kaynak's, as they come with scikit-learn.
    """
    from reprior.cli.demo import run_demo

    run_demo(report)


@app.command()
def sample(folder: Annotated[Path, typer.Argument(file_okay=False, help="The folder to write to.")] = Path()) -> None:
    """Write source.csv, target.csv, later.csv and judged.csv: made-up machine inspections to try things on."""
    from reprior.cli.sample import write_sample

    write_sample(folder)


def main() -> None:
    # A command is mostly imports, which the default threshold of 700 slows by a fifth.
    gc.set_threshold(50_000)
    try:
        app()
    except Exception as error:
        from reprior.cli.failures import report_failure

        sys.exit(report_failure(error))
