// Whether a figure went up or down, and how sure that is.

import { html } from "htm/preact";
import { useAnswer } from "../api/answers.js";
import { points, signed, span } from "../ui/format.js";
import { Loading } from "../ui/loaded.js";
import { Failure, Warnings } from "../ui/message.js";
import { own } from "../ui/parts.js";
import { Table } from "../ui/table.js";

const ARROWS = { up: "▲", down: "▼" };
const OVER_TIME = { up: "Up", down: "Down", unclear: "No clear change" };
export const BETWEEN_SEGMENTS = { up: "Higher by", down: "Lower by", unclear: "No clear difference" };

/** @typedef {import("./subject.js").Subject} Subject */

/** In a few words, such as "▲ Up 4.2 points".
 * @param {Api.Change} change @param {Subject} subject */
export function changeText({ direction, difference }, subject, words = OVER_TIME) {
  if (direction === "unclear") return words.unclear;
  const size = `${subject.writeChange(difference)}${subject.unit}`;
  return html`<span aria-hidden="true">${ARROWS[direction]} </span>${words[direction]} ${size}`;
}

/** @param {{change: Api.Change, subject: Subject, words?: typeof OVER_TIME}} props */
export function ChangeFigure({ change, subject, words }) {
  const write = signed(subject.writeChange);
  return html`
    <p class="figure change ${change.direction}">${changeText(change, subject, words)}</p>
    <p class="sure">95% interval: <b>${span(change.interval, write)}</b>${subject.unit}</p>
    ${
      change.direction === "unclear" &&
      html`<p class="quiet">The estimate is ${write(change.difference)}${subject.unit}, which chance could explain.</p>`
    }`;
}

/** An audit's comparison is about its file's rows. This one is about the rates behind them.
 * @param {{change: Api.Change, subject: Subject, words?: typeof OVER_TIME}} props */
const BehindTheRows = ({ change, subject, words }) => html`
  <p class="note">
    That is among this file's rows. If they are a sample of more, as a test set is:${" "}
    <b>${changeText(change, subject, words)}</b> (${span(change.interval, signed(subject.writeChange))}).
  </p>`;

/** With two classes, one's change is the other's reversed, so the table is for more.
 * @param {{comparison: Api.Comparison, subject: Subject, words?: typeof OVER_TIME}} props */
export function Changes({ comparison, subject, words }) {
  const change = subject.changeIn(comparison);
  const behind = subject.changeIn({ change: comparison.population_change ?? null });
  const all = Object.entries(comparison.change ?? {});
  const columns = [
    { title: "Class", cell: ([name]) => own(name) },
    {
      title: "Points",
      kind: "number",
      cell: ([, { difference, direction }]) => [ARROWS[direction], " ", signed(points)(difference)],
    },
    { title: "95% interval", kind: "number", cell: ([, { interval }]) => span(interval, signed(points)) },
  ];
  return html`
    ${change && html`<${ChangeFigure} change=${change} subject=${subject} words=${words} />`}
    ${behind && html`<${BehindTheRows} change=${behind} subject=${subject} words=${words} />`}
    ${
      (all.length > 2 || !change) &&
      all.length > 0 &&
      html`<${Table} title="The change of each class" items=${all} columns=${columns} isShort />`
    }
    <${Warnings} notices=${comparison.warnings} />`;
}

/** The comparison that a route gives.
 * @param {{route: string, subject: Subject, words?: typeof OVER_TIME, version?: unknown}} props */
export function Comparison({ route, subject, words, version }) {
  const { data, error } = useAnswer(route, { version });
  if (error) return html`<${Failure} error=${error} />`;
  return data ? html`<${Changes} comparison=${data} subject=${subject} words=${words} />` : html`<${Loading} />`;
}
