// An answer and how sure it is, for a job, an audit or a period.

import { html } from "htm/preact";
import { Intervals } from "../charts/intervals.js";
import { count, counted, segmentTitle, span } from "../ui/format.js";
import { own } from "../ui/parts.js";
import { shareOf } from "./subject.js";

// As in the report, a share whose interval is wider than this is unknown, and a single figure would mislead.
const WIDEST_USEFUL_SHARE = 0.3;
const FEW_CLASSES = 12;

/** @typedef {{reading: Api.Reading, subject: import("./subject.js").Subject}} ReadingProps */

/** @param {ReadingProps} props */
export function Headline({ reading, subject }) {
  const figure = subject.figureIn(reading);
  if (!figure) return null;
  const { value, interval } = figure;
  const { write } = subject;
  if (!interval) return html`<p class="figure">${write(value)}</p><p class="quiet">It has no interval.</p>`;
  if (!subject.isMean && interval[1] - interval[0] > WIDEST_USEFUL_SHARE) {
    return html`
      <p class="figure range">${span(interval, write)}</p>
      <p class="sure">This 95% interval is too wide to act on. The best guess is ${write(value)}.</p>`;
  }
  return html`
    <p class="figure">${write(value)}</p>
    <p class="sure">95% interval: <b>${span(interval, write)}</b></p>`;
}

/** Every class's share. Grades, bins and a few classes keep their `order`, and of many the largest come first.
 * @param {{reading: Api.Reading, order: string[]}} props */
export function Shares({ reading, order }) {
  const { target_prior: shares, source_prior: before } = reading;
  const names = [...new Set([...order, ...Object.keys(shares)])].filter((name) => Object.hasOwn(shares, name));
  if (names.length > FEW_CLASSES && !reading.target_distribution) names.sort((a, b) => shares[b] - shares[a]);
  const rows = names.map((name) => ({ title: own(name), ...shareOf(name).figureIn(reading), before: before?.[name] }));
  return html`
    <${Intervals} title="Class" rows=${rows} subject=${shareOf("")} />
    ${
      before &&
      html`
        <p class="legend">
          <span><i class="key hollow before" /> in the source</span>
          <span><i class="key" /> now</span>
        </p>`
    }`;
}

/** @param {{segments: Record<string, Api.Reading>, subject: import("./subject.js").Subject, by: string | null,
 *   more?: (segment: any) => View}} props */
export function Segments({ segments, subject, by, more }) {
  const rows = Object.entries(segments).flatMap(([name, segment]) => {
    const figure = subject.figureIn(segment);
    const labels = segment.labeled ?? segment.labels;
    const sizes = `${counted(segment.rows ?? 0, "row")}${labels ? `, ${count(labels)} labelled` : ""}`;
    return figure ? { title: own(segmentTitle(name)), ...figure, note: [sizes, more?.(segment)] } : [];
  });
  return html`<${Intervals} title=${by ?? "Segment"} rows=${rows} subject=${subject} />`;
}
