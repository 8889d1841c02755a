// A series at a glance: its latest figure, its open alerts, and the rows that wait for a label.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../../api/answers.js";
import { routeOf } from "../../api/requests.js";
import { linkTo } from "../../app/address.js";
import { Timeline } from "../../charts/timeline.js";
import { changeText } from "../../figures/change.js";
import { firingAlerts } from "../../figures/rules.js";
import { subjectTitle } from "../../figures/subject.js";
import { counted, span } from "../../ui/format.js";
import { Failure } from "../../ui/message.js";
import { own } from "../../ui/parts.js";
import { pointsOf, subjectOfSeries, trendOf, trendText } from "./figures.js";

const SECONDS = 15;
const SPARK_PERIODS = 24;

/** @param {{name: string}} props */
export function SeriesCard({ name }) {
  /** @type {import("../../api/answers.js").Answer<Api.Series>} */
  const { data: series, error } = useAnswer(routeOf("series", name), { seconds: SECONDS });
  const audits = (useItems("audits", { series: name }, { seconds: SECONDS }) ?? []).filter(({ waiting }) => waiting);
  const waiting = audits.reduce((sum, audit) => sum + audit.waiting, 0);
  const alerts = series ? firingAlerts(series).length : 0;
  return html`
    <section class="card series">
      <h3><a href=${linkTo("series", name)}>${own(name)}</a></h3>
      <${Failure} error=${error} />
      ${
        series &&
        (series.periods.length
          ? html`<${Latest} series=${series} />`
          : html`<p class="quiet">It has no figure yet.</p>`)
      }
      <div class="actions">
        <a class="button small" href=${linkTo("add-period", null, { series: name })}>Add a period</a>
        ${
          alerts > 0 &&
          html`
            <a class="badge firing" href=${linkTo("series", name, { tab: "alerts" })}>
              ${counted(alerts, "open alert")}
            </a>`
        }
        ${
          waiting > 0 &&
          html`<a class="badge waiting" href=${linkTo("audits", audits[0].id)}>${counted(waiting, "row")} to label</a>`
        }
      </div>
    </section>`;
}

/** @param {{series: Api.Series}} props */
function Latest({ series }) {
  const period = series.periods[series.periods.length - 1];
  const subject = subjectOfSeries(series, period);
  const figure = subject.figureIn(period);
  const change = subject.changeIn(period);
  const trend = trendOf(series, subject);
  return html`
    <p class="quiet">${subjectTitle(subject)} in ${own(period.period)}</p>
    <div class="glance">
      <div>
        <p class="figure">${figure && subject.write(figure.value)}</p>
        <small>${figure?.interval && span(figure.interval, subject.write)}</small>
      </div>
      <${Timeline} title="Its latest periods" points=${pointsOf(series, subject).slice(-SPARK_PERIODS)}
        subject=${subject}
        height=${60} isSpark />
    </div>
    ${change && html`<p>${changeText(change, subject)} from the period before</p>`}
    ${trend && trend.direction !== "unclear" && html`<p>${trendText(trend, subject)}</p>`}`;
}
