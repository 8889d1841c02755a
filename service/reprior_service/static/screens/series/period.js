// One period of a series: its answer, and its change from another.

import { html } from "htm/preact";
import { routeOf, withQuery } from "../../api/requests.js";
import { currentQuery, linkTo, setQuery } from "../../app/address.js";
import { Headline } from "../../figures/answer.js";
import { Changes, Comparison } from "../../figures/change.js";
import { gradeNote, SubjectSelect, subjectTitle } from "../../figures/subject.js";
import { BareSelect } from "../../forms/controls.js";
import { counted } from "../../ui/format.js";
import { Card, dotted, own } from "../../ui/parts.js";

/** @typedef {{series: Api.Series, period: Api.Period, subject: import("../../figures/subject.js").Subject}} Shown */

/** @param {Api.Period} period */
export const linkToOrigin = ({ job, audit }) => (job ? linkTo("jobs", job) : linkTo("audits", audit));

/** @param {Shown} props */
export function PeriodAnswer({ series, period, subject }) {
  const names = series.periods.map((each) => each.period).toReversed();
  const choosers = html`
    <div class="actions">
      <${SubjectSelect} reading=${period} subject=${subject} />
      <${BareSelect} name="period" aria-label="The period to show" choices=${names} value=${period.period}
        onChange=${(name) => setQuery({ period: name, with: null })} />
    </div>`;
  const basis = [
    counted(period.rows, "row"),
    period.labels !== null && counted(period.labels, "label"),
    period.earlier_labels > 0 && `${counted(period.earlier_labels, "label")} of earlier periods`,
    html`<a href=${linkToOrigin(period)}>its ${period.job ? "job" : "audit"}</a>`,
    gradeNote(subject, series.label_kind, series.classes),
  ];
  const mayBeDrift = period.verdict === "other_shift" && (!period.audited || period.rests_on_job);
  return html`
    <${Card} id="answer" title=${html`${subjectTitle(subject)} in ${own(period.period)}`} aside=${choosers}>
      <${Headline} reading=${period} subject=${subject} />
      <p class="quiet">${dotted(basis)}</p>
      ${
        mayBeDrift &&
        html`
          <p class="note warning">
            More than the proportions changed, so part of a move may be drift. Labels settle that.
          </p>`
      }
    <//>`;
}

/** @param {Shown} props */
export function PeriodChange({ series, period, subject }) {
  const names = series.periods.map((each) => each.period);
  const others = names.filter((name) => name !== period.period);
  const previous = names[names.indexOf(period.period) - 1];
  const other = others.find((name) => name === currentQuery().get("with")) ?? previous;
  const choices = [...(previous ? [] : [["", "choose a period"]]), ...others.toReversed()];
  const chooser =
    others.length > 0 &&
    html`
    <${BareSelect} name="with" aria-label="The period to compare with" choices=${choices} value=${other ?? ""}
      onChange=${(name) => setQuery({ with: name || null })} />`;

  function change() {
    if (!other) return html`<p class="quiet">This is the first period. The next will show its change from it.</p>`;
    if (other === previous) return html`<${Changes} comparison=${period} subject=${subject} />`;
    const route = withQuery(routeOf("series", series.name, "periods", period.period, "compare"), { with: other });
    return html`<${Comparison} route=${route} subject=${subject} version=${series} />`;
  }
  return html`
    <${Card} id="comparison" title=${other ? html`Against ${own(other)}` : "Change"} aside=${chooser}>
      ${change()}
    <//>`;
}
