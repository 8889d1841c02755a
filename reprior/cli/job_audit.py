"""`reprior audit`: an audit of the job that `reprior adapt` wrote to a folder."""

from pathlib import Path

from reprior.artifact.model import load
from reprior.audit.audit import Audit
from reprior.cli.adapting import ARTIFACT, REPORT
from reprior.cli.audit_flags import Step
from reprior.cli.auditing import advanced, given_fields, setup_in
from reprior.cli.output import RESULT
from reprior.client import Client
from reprior.client.answers import AuditInfo
from reprior.core.errors import InvalidInputError
from reprior.core.files import write_whole
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.results import Result
from reprior.io.export import predictions_frame
from reprior.io.splitting import split_by_label
from reprior.pipeline.adaptation import Adaptation
from reprior.report import render_report


def audit_job(
    folder: Path, target: str, metadata: str | None, reading: ReadOptions, step: Step, url: str | None
) -> None:
    setup = setup_in(folder, reading, url)
    adapted = _job_in(folder, target, metadata, setup.reading)

    def start_there(client: Client) -> AuditInfo:
        job_id = adapted.result.model_id and client.models.get(adapted.result.model_id).job_id
        if not job_id:
            raise InvalidInputError("bad_option", f"The job in {folder} did not run on a service. Leave --url out.")
        return client.audits.create(job_id, **given_fields(step.options))

    def open_here(resume: Path | None) -> Audit:
        return adapted.audit(resume=resume, **given_fields(step.options))

    with advanced(folder, setup, step, url, start_there, open_here, inputs=[target, metadata]) as audit:
        report = render_report(adapted.result, adapted.options, audit.state.estimate, adapted.heading)
        write_whole(folder / REPORT, report.encode())


def _job_in(folder: Path, target: str, metadata: str | None, reading: ReadOptions) -> Adaptation:
    if not (folder / RESULT).is_file() or not (folder / ARTIFACT).is_file():
        raise InvalidInputError("no_such_file", f"{folder} has no {RESULT} and {ARTIFACT}. Run `reprior adapt` first.")
    result = Result.model_validate_json((folder / RESULT).read_bytes())
    model = load(folder / ARTIFACT)
    rows = model.read(target, reading, metadata)
    count = result.target_rows
    if rows.labels is not None and rows.labels.null_count() == count > 0:  # The job had it as its --dataset.
        rows = split_by_label(rows)[1]
    if count != len(rows):
        raise InvalidInputError(
            "wrong_target", f"The job in {folder} was not run on the {len(rows):,} rows of {target}."
        )
    # From the model, since predictions.csv may have been through a spreadsheet.
    prediction = model.predict(rows)
    predictions = predictions_frame(
        rows.row_ids, prediction.labels, prediction.classes, prediction.probabilities, values=prediction.values
    )
    return Adaptation(
        result,
        model,
        predictions,
        None,
        JobOptions.model_validate(model.manifest.options),
        rows,
        heading=Heading(files={"target": Path(target).name}),
    )
