// A series' segments: side by side in one period, and each over time.

import { html } from "htm/preact";
import { currentQuery, linkWith } from "../../app/address.js";
import { Timeline } from "../../charts/timeline.js";
import { Segments } from "../../figures/answer.js";
import { changeText } from "../../figures/change.js";
import { subjectTitle } from "../../figures/subject.js";
import { count, segmentTitle } from "../../ui/format.js";
import { Card, own } from "../../ui/parts.js";
import { pointsOf } from "./figures.js";

const MOST_CHARTS = 12;

/** @param {Api.Series} series */
export const segmentsOf = (series) => [
  ...new Set(series.periods.flatMap(({ segments }) => Object.keys(segments ?? {}))),
];

/** @param {import("./period.js").Shown} props */
export function SeriesSegments({ series, period, subject }) {
  const names = segmentsOf(series);
  const charted = currentQuery().has("all") ? names : names.slice(0, MOST_CHARTS);
  function change(segment) {
    const found = subject.changeIn(segment);
    return found && [" · ", changeText(found, subject)];
  }
  const partIn =
    (name) =>
    ({ segments }) =>
      segments && Object.hasOwn(segments, name) ? segments[name] : undefined;
  const chart = (name) => html`
    <figure key=${name}>
      <figcaption>${own(segmentTitle(name))}</figcaption>
      <${Timeline} title="This segment over time" points=${pointsOf(series, subject, partIn(name))} subject=${subject}
        height=${150} />
    </figure>`;
  return html`
    <${Card} title=${html`${subjectTitle(subject)} in ${own(period.period)}`}>
      ${
        period.segments
          ? html`<${Segments} segments=${period.segments} subject=${subject} by=${period.by} more=${change} />`
          : html`<p class="quiet">This period has no segments.</p>`
      }
    <//>
    <${Card} title="Each segment over time">
      <div class="multiples">${charted.map(chart)}</div>
      ${
        charted.length < names.length &&
        html`<p><a href=${linkWith({ all: 1 })}>Show all ${count(names.length)}</a></p>`
      }
    <//>`;
}
