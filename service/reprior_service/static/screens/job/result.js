// A job's result: the answer and how sure it is, beside its change from an earlier job. The report follows.

import { html } from "htm/preact";
import { useItems } from "../../api/answers.js";
import { routeOf } from "../../api/requests.js";
import { linkTo } from "../../app/address.js";
import { Headline, Segments, Shares } from "../../figures/answer.js";
import { gradeNote, SubjectSelect, subjectFor, subjectTitle } from "../../figures/subject.js";
import { offerFor } from "../../forms/submit.js";
import { Download } from "../../ui/action.js";
import { counted, verdictTitle } from "../../ui/format.js";
import { Warnings } from "../../ui/message.js";
import { Card, dotted, own, Tabs } from "../../ui/parts.js";
import { Report } from "../../ui/report.js";
import { linkToRunAgain } from "../adapt/request.js";
import { auditUnderWay } from "../audit/start.js";
import { JobComparison } from "./comparison.js";
import { NextSteps } from "./next-steps.js";

/** @typedef {{job: Api.Job, result: Api.Result}} Finished */

/** @param {Finished} props */
export function Result({ job, result }) {
  const route = routeOf("jobs", job.id);
  /** @type {Api.Audit[] | undefined} */
  const audits = useItems("audits", { job: job.id });
  const audit = auditUnderWay(audits ?? []);
  const subject = subjectFor(result);
  const isEstimated = Boolean(result.target_prior_interval);
  const classes = html`<${Card}><${Shares} reading=${result} order=${result.classes} /><//>`;
  const segments =
    result.segments &&
    html`
    <${Card} title=${subjectTitle(subject)}
      aside=${html`<${Download} route="${route}/segments" fileName="segments.csv">Download as CSV<//>`}>
      <${Segments} segments=${result.segments} subject=${subject} by=${result.by} />
    <//>`;
  const tabs = [
    { name: "classes", title: "Classes", view: isEstimated && classes },
    { name: "segments", title: "Segments", view: segments },
    { name: "report", title: "Full report", view: html`<${Report} route="${route}/report" />` },
  ];
  return html`
    ${
      isEstimated &&
      html`
      <div class="pair even">
        <${Answer} result=${result} subject=${subject} audit=${audit} />
        <${JobComparison} job=${job} subject=${subject} />
      </div>`
    }
    <${Warnings} notices=${result.warnings} linkFor=${(message) => linkToRunAgain(job, offerFor(message))} />
    ${audits && (job.target ?? job.dataset) && html`<${NextSteps} job=${job} result=${result} audit=${audit} />`}
    <${Tabs} tabs=${tabs} />
    <${Outputs} job=${job} result=${result} />`;
}

/** @param {{result: Api.Result, subject: import("../../figures/subject.js").Subject, audit?: Api.Audit}} props */
function Answer({ result, subject, audit }) {
  const reading = audit?.estimate && outweighs(audit.estimate, result, subject) ? audit.estimate : result;
  const before = result.source_prior?.[subject.name];
  const basis = [
    reading === result
      ? verdictTitle(result.diagnosis?.verdict)
      : html`By <a href=${linkTo("audits", audit?.id)}>${counted(audit?.labeled ?? 0, "label")}</a>`,
    before !== undefined && `${subject.write(before)} in the source`,
    result.target_weighting && html`weighted by ${own(result.target_weighting.column)}`,
    gradeNote(subject, result.label_scale?.kind, result.classes),
  ];
  return html`
    <${Card} id="answer" title=${subjectTitle(subject)}
      aside=${html`<${SubjectSelect} reading=${result} subject=${subject} />`}>
      <${Headline} reading=${reading} subject=${subject} />
      <p class="quiet">${dotted(basis)}</p>
      ${
        audit?.estimate?.agrees_with_job === false &&
        html`<p class="note warning">The labels refute the job's own estimate, which is shown below.</p>`
      }
    <//>`;
}

/** Labels lead where they are surer than the job, or refute it.
 * @param {Api.AuditEstimate} estimate @param {Api.Result} result
 * @param {import("../../figures/subject.js").Subject} subject */
function outweighs(estimate, result, subject) {
  function widthIn(reading) {
    const [low, high] = subject.figureIn(reading)?.interval ?? [0, Infinity];
    return high - low;
  }
  return estimate.agrees_with_job === false || widthIn(estimate) < widthIn(result);
}

/** @param {Finished} props */
function Outputs({ job, result }) {
  const route = routeOf("jobs", job.id);
  return html`
    <${Card} title="Use it">
      <div class="actions">
        <a class="button" href=${linkTo("models", result.model_id)}>Try a prediction</a>
        ${
          (job.target ?? job.dataset) &&
          html`<${Download} route="${route}/predictions" fileName="predictions.csv">Download the predictions<//>`
        }
        ${!job.model && html`<${Download} route="${route}/weights" fileName="weights.csv">Download the weights<//>`}
        <${Download} route=${routeOf("models", result.model_id, "artifact")} fileName="model.zip">Download the model<//>
        <${Download} route="${route}/report" fileName="report.html">Save the report<//>
      </div>
    <//>`;
}
