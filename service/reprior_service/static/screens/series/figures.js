// What a series' screen and its card both read from it.

import { html } from "htm/preact";
import { changeText } from "../../figures/change.js";
import { leadingClass, subjectFor } from "../../figures/subject.js";
import { own } from "../../ui/parts.js";

/** @typedef {import("../../figures/subject.js").Subject} Subject */

/** A class with a rule is the one that the user cares about. Otherwise the first period decides, so that it stays put.
 * @param {Api.Series} series @param {Api.Period} period */
export const subjectOfSeries = (series, period) =>
  subjectFor(period, series.rules.find((rule) => rule.class)?.class ?? leadingClass(series.periods[0]));

/** @param {Api.Series} series @param {Subject} subject
 * @param {(period: Api.Period) => Api.Reading | undefined} [partOf] Such as one of its segments.
 * @returns {import("../../charts/timeline.js").Point[]} */
export const pointsOf = (series, subject, partOf = (period) => period) =>
  series.periods.flatMap((period, time) => {
    const part = partOf(period);
    const figure = part && subject.figureIn(part);
    return figure ? { title: period.period, time, ...figure, look: part.labels ? "" : "hollow" } : [];
  });

/** @param {Api.Series} series @param {Subject} subject */
export const trendOf = (series, subject) =>
  /** @type {Api.Trend | undefined} */ (subject.changeIn({ change: series.trend, mean_change: series.mean_trend }));

const TREND_WORDS = { up: "Risen", down: "Fallen", unclear: "No clear trend" };

/** @param {Api.Trend} trend @param {Subject} subject */
export const trendText = (trend, subject) => html`${changeText(trend, subject, TREND_WORDS)} since ${own(trend.since)}`;
