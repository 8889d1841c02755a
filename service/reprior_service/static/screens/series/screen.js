// A series: one period's answer beside its change, then the trend, then the periods, segments and alerts.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../../api/answers.js";
import { routeOf, withQuery } from "../../api/requests.js";
import { currentQuery, linkTo, setQuery } from "../../app/address.js";
import { Timeline } from "../../charts/timeline.js";
import { Shares } from "../../figures/answer.js";
import { Alerts, FiringAlerts, firingAlerts, limitsOn } from "../../figures/rules.js";
import { Download } from "../../ui/action.js";
import { DeleteButton } from "../../ui/deletion.js";
import { counted, signed, span } from "../../ui/format.js";
import { screenOf } from "../../ui/loaded.js";
import { Card, Heading, own, Tabs } from "../../ui/parts.js";
import { Report } from "../../ui/report.js";
import { isLive } from "../job/state.js";
import { pointsOf, subjectOfSeries, trendOf, trendText } from "./figures.js";
import { LabelOffer, wantedWidth } from "./labels.js";
import { PeriodAnswer, PeriodChange } from "./period.js";
import { Periods, Unfinished } from "./periods.js";
import { SeriesSegments, segmentsOf } from "./segments.js";

const SECONDS = 5;
const LIVE_SECONDS = 0.5;

/** @typedef {import("../../figures/subject.js").Subject} Subject */

/** @param {{id: string}} props */
export function SeriesScreen({ id: name }) {
  const route = routeOf("series", name);
  const whileLive = ({ items }) => (items.some(isLive) ? LIVE_SECONDS : SECONDS);
  const jobs = useItems("jobs", { series: name }, { seconds: whileLive }) ?? [];
  const audits = useItems("audits", { series: name }, { seconds: SECONDS }) ?? [];
  /** @type {import("../../api/answers.js").Answer<Api.Series>} */
  const answer = useAnswer(withQuery(route, { width: wantedWidth() }), {
    seconds: SECONDS,
    version: jobs.filter(isLive).length,
  });

  // While the advice for another width loads, the figures stay.
  return screenOf({ ...answer, data: answer.latest }, (series) => {
    const period = series.periods.find((each) => each.period === currentQuery().get("period")) ?? series.periods.at(-1);
    const subject = period && subjectOfSeries(series, period);
    const shown = { series, period, subject };
    const segments = segmentsOf(series);
    const alerts = firingAlerts(series).length;
    const tabs = [
      {
        name: "periods",
        title: "Periods",
        view: period && html`<${Periods} ...${shown} onRemoved=${answer.reload} />`,
      },
      {
        name: "classes",
        title: "Classes",
        view:
          period &&
          html`
            <${Card} title=${html`In ${own(period.period)}`}>
              <${Shares} reading=${period} order=${series.classes} />
            <//>`,
      },
      { name: "segments", title: "Segments", view: segments.length > 0 && html`<${SeriesSegments} ...${shown} />` },
      {
        name: "alerts",
        title: alerts ? `Alerts (${alerts})` : "Alerts",
        view: html`<${Alerts} route=${route} owner=${series} answer=${answer} segments=${segments}
          usualClass=${subject?.name || undefined} />`,
      },
      { name: "report", title: "Report", view: html`<${SeriesReport} route=${route} series=${series} />` },
    ];
    return html`
      <${Heading} title=${name} about="A series of ${counted(series.periods.length, "period")}">
        <a class="button primary" href=${linkTo("add-period", null, { series: name })}>Add a period</a>
        <${Download} route="${route}/csv" fileName="series.csv">Download as CSV<//>
        <${DeleteButton} kind="series" id=${name} title=${name} />
      <//>
      <${FiringAlerts} owner=${series} />
      <${Unfinished} series=${series} jobs=${jobs} audits=${audits} />
      ${
        period &&
        html`
        <div class="pair even">
          <${PeriodAnswer} ...${shown} />
          <${PeriodChange} ...${shown} />
        </div>
        <${LabelOffer} key=${period.period} series=${series} period=${period} />
        <${Trend} ...${shown} />`
      }
      <${Tabs} tabs=${tabs} />`;
  });
}

/** @param {{series: Api.Series, period: Api.Period, subject: Subject}} props */
function Trend({ series, period, subject }) {
  const trend = trendOf(series, subject);
  const move = trend && span(trend.interval, signed(subject.writeChange));
  const limits = limitsOn(series, subject);
  const points = pointsOf(series, subject).map((point) =>
    point.title === period.period ? { ...point, look: `${point.look} chosen` } : point,
  );
  const start = trend?.direction === "unclear" ? [] : points.filter(({ title }) => title === trend?.since);
  return html`
    <${Card} id="trend" title=${trend ? trendText(trend, subject) : "Over time"}>
      ${
        trend &&
        html`
        <p class="quiet">
          The level, free of single periods' ups and downs. 95% interval of its move: ${move}${subject.unit}
        </p>`
      }
      <${Timeline} title="The figure in each period. The tab Periods has the same as a table." points=${points}
        subject=${subject} limits=${limits} events=${start.map(({ time }) => time)}
        onPick=${({ title }) => setQuery({ period: title, with: null })} />
      <p class="legend">
        <span><i class="key" /> with labels</span>
        <span><i class="key hollow" /> without</span>
        <span><i class="key band" /> 95% interval</span>
        ${limits.length > 0 && html`<span><i class="key limit" /> a rule's threshold</span>`}
      </p>
    <//>`;
}

/** @param {{route: string, series: Api.Series}} props */
const SeriesReport = ({ route, series }) => html`
  <div class="actions"><${Download} route="${route}/report" fileName="series.html">Save the report<//></div>
  <${Report} route="${route}/report" version=${series} />`;
