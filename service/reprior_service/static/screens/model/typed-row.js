// Controls for one row of a model's input.

import { html } from "htm/preact";
import { Input, Select } from "../../forms/controls.js";
import { own } from "../../ui/parts.js";

const MOST_COLUMNS = 60;

/** @typedef {{controls: (typed: Values, set: (name: string, text: string) => void) => View,
 *   instance: (typed: Values) => unknown}} RowForm `typed` is the text of the controls that were changed, by name. */

/** Null where typing one row is no help.
 * @param {Api.Model["manifest"]} manifest @returns {RowForm | null} */
export function rowFormOf({ input, by }) {
  if (input.kind === "images" || input.kind === "sparse") return null;
  if (input.kind === "array") return NUMBERS;
  const features = input.features ?? [];
  const others = new Set([
    ...(input.texts ?? []),
    ...(input.passed ?? []),
    ...(input.columns ?? []),
    ...(by ? [by] : []),
  ]);
  for (const { name } of features) others.delete(name);
  const columns = [...features, ...[...others].map((name) => ({ name }))];
  return columns.length > MOST_COLUMNS ? null : columnsForm(columns);
}

/** @type {RowForm} */
const NUMBERS = {
  controls: (typed, set) =>
    html`<${Input} title="The row's numbers, with commas or spaces" value=${typed.numbers ?? ""}
      onChange=${(text) => set("numbers", text)} />`,
  instance: (typed) =>
    (typed.numbers ?? "")
      .split(/[\s,[\]]+/)
      .filter(Boolean)
      .map((text) => (Number.isFinite(Number(text)) ? Number(text) : text)),
};

/** @param {Api.Feature[]} columns @returns {RowForm} */
function columnsForm(columns) {
  /** A number starts at the source's typical value, and a category at its first value.
   * @param {Api.Feature} column @param {Values} typed */
  function textOf({ name, type, center, categories }, typed) {
    if (Object.hasOwn(typed, name)) return typed[name];
    // A whole number may be a code, which rounding would turn into another.
    if (type === "number") return String(Number.isInteger(center) ? center : Number(center?.toPrecision(4)));
    return categories?.[0] ?? "";
  }
  function control(column, typed, set) {
    const { name, type, categories } = column;
    const tied = { title: own(name), name, value: textOf(column, typed), onChange: (text) => set(name, text) };
    if (type === "category") {
      return html`<${Select} ...${tied} choices=${categories.map((each) => each ?? ["", "(missing)"])} />`;
    }
    return html`<${Input} ...${tied} type=${type === "number" || type === "date" ? type : "text"} step="any" />`;
  }
  function cell(column, typed) {
    const text = textOf(column, typed);
    if (text === "") return null;
    return column.type === "number" ? Number(text) : text;
  }
  return {
    controls: (typed, set) => columns.map((column) => control(column, typed, set)),
    instance: (typed) => Object.fromEntries(columns.map((column) => [column.name, cell(column, typed)])),
  };
}
