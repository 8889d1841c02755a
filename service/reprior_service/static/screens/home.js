// The first screen: what people come to do, and then what waits for them.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../api/answers.js";
import { listRoute } from "../api/requests.js";
import { useTitles } from "../api/titles.js";
import { linkTo } from "../app/address.js";
import { counted, titleOf, when } from "../ui/format.js";
import { Failure } from "../ui/message.js";
import { Badge, Card, Heading, own } from "../ui/parts.js";
import { StateBadge } from "./job/state.js";
import { SeriesCard } from "./series/card.js";

const MOST_SERIES = 12;
const MOST_ROWS = 5;
const TASKS = [
  {
    screen: "measure",
    title: "Measure a rate",
    text: "Label about a hundred rows of a file, and get its rate with an interval. No model is needed.",
    icon: "M4 7v10M20 7v10M4 12h5M15 12h5M12 9a3 3 0 1 0 0 6a3 3 0 1 0 0-6",
  },
  {
    screen: "adapt",
    title: "Adapt a model to new data",
    text: "From labelled rows or your own model, estimate the proportions of new rows and predict for them.",
    icon: "M4 8h14M14 4l4 4-4 4M20 16H6M10 12l-4 4 4 4",
  },
  {
    screen: "add-period",
    title: "Add a period to a series",
    text: "Drop this month's file, and see whether the rate went up and how sure that is.",
    icon: "M3 19l5-6 4 3 4-5M19 3v6M16 6h6",
  },
];

export function HomeScreen() {
  const task = ({ screen, title, text, icon }) => html`
    <a class="card task" href=${linkTo(screen)}>
      <svg viewBox="0 0 24 24" aria-hidden="true"><path d=${icon} /></svg>
      <h2>${title}</h2>
      <p class="quiet">${text}</p>
    </a>`;
  return html`
    <${Heading} title="What do you want to do?" />
    <div class="cards">${TASKS.map(task)}</div>
    <${YourSeries} />
    <div class="pair"><${OpenAudits} /><${LatestJobs} /></div>`;
}

function YourSeries() {
  /** @type {import("../api/answers.js").Answer<Api.Page<Api.SeriesSummary>>} */
  const { data, error } = useAnswer(listRoute("series"), { seconds: 5 });
  const all = data?.items ?? [];
  const shown = all.toSorted((a, b) => Math.sign(b.firing_alerts) - Math.sign(a.firing_alerts)).slice(0, MOST_SERIES);
  return html`
    <div class="card-head section">
      <h2>Your series</h2>
      ${all.length > shown.length && html`<a href=${linkTo("series")}>All ${all.length}</a>`}
    </div>
    <${Failure} error=${error} />
    ${
      data &&
      !all.length &&
      html`
        <p class="empty">
          A series follows a rate from period to period. Name one when you measure or adapt, and it shows here.
        </p>`
    }
    <div class="cards" id="series">
      ${shown.map((summary) => html`<${SeriesCard} key=${summary.name} name=${summary.name} />`)}
    </div>`;
}

function OpenAudits() {
  /** @type {Api.Audit[]} */
  const audits = (useItems("audits") ?? []).filter(({ waiting }) => waiting).slice(0, MOST_ROWS);
  const auditTitle = useTitles(audits.length > 0 && "audits");
  const row = (audit) => html`
    <li key=${audit.id}>
      <a href=${linkTo("audits", audit.id)}>${own(auditTitle(audit))}</a>
      <${Badge} tone="waiting">${counted(audit.waiting, "row")}<//>
    </li>`;
  return audits.length > 0 && html`<${Card} title="Waiting for labels"><ul class="rows">${audits.map(row)}</ul><//>`;
}

function LatestJobs() {
  const jobs = useItems("jobs", { limit: MOST_ROWS }, { seconds: 5 }) ?? [];
  const row = (job) => html`
    <li key=${job.id}>
      <span><a href=${linkTo("jobs", job.id)}>${own(titleOf(job))}</a><small>${when(job.created_at)}</small></span>
      <${StateBadge} job=${job} />
    </li>`;
  return jobs.length > 0 && html`<${Card} title="Latest jobs"><ul class="rows">${jobs.map(row)}</ul><//>`;
}
