// A stream's past: a small chart for each class, on its own scale, so that a rare one shows too.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { Timeline } from "../../charts/timeline.js";
import { FiringAlerts, limitsOn } from "../../figures/rules.js";
import { shareOf } from "../../figures/subject.js";
import { count, percent } from "../../ui/format.js";
import { Failure } from "../../ui/message.js";
import { Card, own } from "../../ui/parts.js";

// The browser slows past this many.
const MOST_CHARTS = 300;
const TWO_DAYS = 2 * 86_400_000;

/** @param {{route: string, stream: Api.Stream}} props */
export function History({ route, stream }) {
  /** @type {import("../../api/answers.js").Answer<Api.History>} */
  const { data: history, error } = useAnswer(`${route}/history`, { version: stream });
  return html`
    <${Card} title="Estimated proportions"
      aside=${html`<span class="quiet">Step ${count(stream.step)} · ${count(stream.rows)} rows</span>`}>
      ${
        stream.step
          ? history && html`<${Charts} history=${history} stream=${stream} />`
          : html`<p class="quiet">Nothing is learned yet. Send rows to <code>POST /v1/${route}/predict</code>.</p>`
      }
      <${Failure} error=${error} />
    <//>
    <${FiringAlerts} owner=${stream} />`;
}

/** The charts keep the order of the first step, so that none changes its place while it is being read.
 * @param {{history: Api.History, stream: Api.Stream}} props */
function Charts({ history, stream }) {
  const { classes, points, change_points: changes } = history;
  const first = points[0].target_prior;
  const shown = classes.toSorted((a, b) => first[b] - first[a]).slice(0, MOST_CHARTS);
  const times = timesOf(history);
  const events = changes.flatMap(({ step }) => times[points.findIndex((point) => point.step >= step)]?.time ?? []);
  function chart(name) {
    const line = points.map((point, place) => ({ ...times[place], value: point.target_prior[name] }));
    return html`
      <figure key=${name}>
        <figcaption>${own(name)}: <b>${percent(line[line.length - 1].value)}</b></figcaption>
        <${Timeline} title="Its share over time" points=${line} subject=${shareOf(name)} height=${180} hasMarks=${false}
          events=${events} limits=${limitsOn(stream, shareOf(name))} />
      </figure>`;
  }
  return html`
    <div class="multiples">${shown.map(chart)}</div>
    ${changes.length > 0 && html`<p class="quiet">An upright dotted line is a detected change.</p>`}
    ${
      classes.length > shown.length &&
      html`<p class="quiet">These are ${shown.length} of ${count(classes.length)} classes.</p>`
    }`;
}

/** Steps stand in for times where some are from before times were kept.
 * @param {Api.History} history */
function timesOf({ points, times }) {
  if (!times?.every(Boolean)) return points.map(({ step }) => ({ time: step, title: `step ${count(step)}` }));
  const dates = times.map((time) => new Date(time ?? ""));
  const isLong = dates[dates.length - 1].getTime() - dates[0].getTime() > TWO_DAYS;
  const format = new Intl.DateTimeFormat([], isLong ? { dateStyle: "medium" } : { timeStyle: "medium" });
  return dates.map((date) => ({ time: date.getTime(), title: format.format(date) }));
}
