// The figure that a screen leads with: one class's share, or the mean of grades or numbers.

import { html } from "htm/preact";
import { currentQuery, setQuery } from "../app/address.js";
import { BareSelect } from "../forms/controls.js";
import { amount, exactPercent, percent, points } from "../ui/format.js";
import { own } from "../ui/parts.js";

/**
 * @typedef {object} Subject
 * @property {string} name The class, or empty for the mean.
 * @property {boolean} isMean
 * @property {(reading: Api.Reading) => {value: number, interval: Api.Interval | null} | null} figureIn
 * @property {(comparison: Api.Comparison) => Api.Change | null | undefined} changeIn
 * @property {(value: number) => string} write
 * @property {(value: number) => string} writeTick
 * @property {(difference: number) => string} writeChange Without its sign or its `unit`.
 * @property {string} unit
 */

/** @type {Subject} */
const MEAN = {
  name: "",
  isMean: true,
  figureIn: ({ target_distribution: of }) => (of ? { value: of.mean, interval: of.mean_interval } : null),
  changeIn: (comparison) => comparison.mean_change,
  write: amount,
  writeTick: amount,
  writeChange: (difference) => amount(Math.abs(difference)),
  unit: "",
};

/** @param {string} name @returns {Subject} */
export const shareOf = (name) => ({
  name,
  isMean: false,
  figureIn: ({ target_prior: shares, target_prior_interval: intervals }) =>
    Object.hasOwn(shares, name) ? { value: shares[name], interval: intervals?.[name] ?? null } : null,
  changeIn: ({ change }) => (change && Object.hasOwn(change, name) ? change[name] : null),
  write: percent,
  writeTick: exactPercent,
  writeChange: points,
  unit: " points",
});

/** Of two classes, people ask about the rarer. Of more, it is the one that moved most, or else the largest.
 * @param {Api.Reading} reading */
export function leadingClass({ target_prior: shares, source_prior: before }) {
  const names = Object.keys(shares);
  if (names.length === 2) return names.toSorted((a, b) => (before ?? shares)[a] - (before ?? shares)[b])[0];
  const interest = (name) => Math.abs(shares[name] - (before?.[name] ?? 0));
  return names.toSorted((a, b) => interest(b) - interest(a))[0];
}

/** The class that the address names, or else the mean, or else the `usual` class.
 * @param {Api.Reading} reading @param {string} [usual] @returns {Subject} */
export function subjectFor(reading, usual = leadingClass(reading)) {
  const chosen = currentQuery().get("class");
  if (chosen && Object.hasOwn(reading.target_prior, chosen)) return shareOf(chosen);
  if (reading.target_distribution) return MEAN;
  return shareOf(Object.hasOwn(reading.target_prior, usual) ? usual : leadingClass(reading));
}

/** @param {Subject} subject */
export const subjectTitle = (subject) => (subject.isMean ? "The mean" : html`Share of ${own(subject.name)}`);

/** How grades that are words come to have a mean.
 * @param {Subject} subject @param {Api.LabelKind | undefined} kind @param {string[]} classes */
export function gradeNote(subject, kind, classes) {
  const areWords = kind === "ordinal" && classes.some((name) => Number.isNaN(Number(name)));
  return subject.isMean && areWords && "the lowest grade counts 0, the next 1, and so on";
}

/** @param {{reading: Api.Reading, subject: Subject}} props */
export function SubjectSelect({ reading, subject }) {
  const choices = [...(reading.target_distribution ? [["", "the mean"]] : []), ...Object.keys(reading.target_prior)];
  return html`
    <${BareSelect} name="class" aria-label="The figure to show" choices=${choices} value=${subject.name}
      onChange=${(name) => setQuery({ class: name || null })} />`;
}
