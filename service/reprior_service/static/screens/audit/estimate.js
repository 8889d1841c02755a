// What an audit's labels show so far.

import { html } from "htm/preact";
import { routeOf, withQuery } from "../../api/requests.js";
import { currentQuery, linkWith, setQuery } from "../../app/address.js";
import { Bars } from "../../charts/bars.js";
import { Headline, Segments, Shares } from "../../figures/answer.js";
import { BETWEEN_SEGMENTS, Comparison } from "../../figures/change.js";
import { gradeNote, SubjectSelect, subjectTitle } from "../../figures/subject.js";
import { Select } from "../../forms/controls.js";
import { count, counted, segmentTitle, withInterval } from "../../ui/format.js";
import { Warnings } from "../../ui/message.js";
import { Card, dotted, own } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";
import { votesOf } from "./use-labelling.js";

/** @typedef {{audit: Api.Audit, estimate: Api.AuditEstimate,
 *   subject: import("../../figures/subject.js").Subject}} Shown */

/** @param {Shown & {weightColumn?: string | null}} props */
export function AuditAnswer({ audit, estimate, subject, weightColumn }) {
  if (!estimate) {
    return html`
      <${Card} id="answer" title="The estimate">
        <p class="quiet">
          It shows after the first label. The rows come in a random order, so you can stop at any one.
        </p>
        <${Warnings} notices=${audit.warnings} />
      <//>`;
  }
  const { agrees_with_job: agrees, accuracy, accuracy_interval: interval } = estimate;
  const hasAccuracy = accuracy !== null && audit.label_kind !== "number";
  const basis = [
    counted(audit.target_rows, "row"),
    counted(audit.labeled, "label"),
    weightColumn && html`weighted by ${own(weightColumn)}`,
    gradeNote(subject, audit.label_kind, audit.classes),
  ];
  return html`
    <${Card} id="answer" title=${subjectTitle(subject)}
      aside=${html`<${SubjectSelect} reading=${estimate} subject=${subject} />`}>
      <${Headline} reading=${estimate} subject=${subject} />
      <p class="quiet">${dotted(basis)}</p>
      ${agrees !== null && html`<p>The labels ${agrees ? "agree with" : "refute"} the job's proportions.</p>`}
      ${hasAccuracy && html`<p>The predictions' accuracy is ${withInterval(accuracy, interval)}.</p>`}
      <${Shares} reading=${estimate} order=${audit.classes} />
      ${
        audit.label_kind === "tags" &&
        html`<p class="quiet">A row has any number of tags, so the shares need not sum to 100%.</p>`
      }
      <${Warnings} notices=${[...audit.warnings, ...estimate.warnings]} />
    <//>`;
}

/** @param {Shown} props */
export function Performance({ estimate }) {
  const columns = [
    { title: "Class", cell: ([name]) => own(name) },
    { title: "Precision", kind: "number", cell: ([, of]) => withInterval(of.precision, of.precision_interval) },
    { title: "Recall", kind: "number", cell: ([, of]) => withInterval(of.recall, of.recall_interval) },
  ];
  return html`
    <${Card} title="How good the predictions are">
      <${Table} title="Precision and recall" items=${Object.entries(estimate.performance ?? {})} columns=${columns} />
    <//>`;
}

/** @param {Shown} props */
export function AuditSegments({ audit, estimate, subject }) {
  const { segments } = audit;
  const segment = currentQuery().get("segment") ?? segments[0];
  const other = currentQuery().get("with") ?? segments.find((name) => name !== segment);
  const choices = segments.map((name) => [name, segmentTitle(name)]);
  const route = withQuery(routeOf("audits", audit.id, "compare"), { segment, with: other });
  return html`
    <div class="pair">
      <${Card} title=${subjectTitle(subject)}>
        <${Segments} segments=${estimate.segments} subject=${subject} by=${audit.by} />
      <//>
      ${
        segments.length > 1 &&
        html`
        <${Card} id="comparison" title="Compare two">
          <div class="fields">
            <${Select} title="Segment" name="segment" choices=${choices} value=${segment}
              onChange=${(name) => setQuery({ segment: name })} />
            <${Select} title="Against" name="with" choices=${choices} value=${other}
              onChange=${(name) => setQuery({ with: name })} />
          </div>
          <${Comparison} route=${route} subject=${subject} words=${BETWEEN_SEGMENTS}
            version=${JSON.stringify(estimate)} />
        <//>`
      }
    </div>`;
}

/** @param {Shown} props */
export function Raters({ audit, estimate }) {
  const { alpha = null, disputed_rows: disputed = [] } = estimate.agreement ?? {};
  const disputedLink = linkWith({ tab: "labels", only: "disputed" });
  const labelCounts = new Map();
  for (const rater of audit.items.flatMap((item) => [...votesOf(item).keys()])) {
    const name = rater || "no name";
    labelCounts.set(name, (labelCounts.get(name) ?? 0) + 1);
  }
  return html`
    <div class="pair">
      <${Card} title="How well they agree">
        ${
          alpha !== null &&
          html`
          <p class="figure">${alpha.toFixed(2)}</p>
          <p class="quiet">Krippendorff's alpha, where 1 is full agreement and 0 is chance.</p>`
        }
        <p>They differ on <a href=${disputedLink}>${counted(disputed.length, "row")}</a>.</p>
      <//>
      <${Card} title="Labels by each"><${Bars} amounts=${Object.fromEntries(labelCounts)} write=${count} /><//>
    </div>`;
}
