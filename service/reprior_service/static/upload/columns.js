// How the upload fields refer to a file's columns.

import { textOf, UPLOAD_FIELDS } from "../api/schema.js";
import { namesColumns, namesOneColumn } from "../forms/options.js";

// The field that gives a column each role.
const ROLES = {
  label: "label_column",
  id: "id_column",
  group: "group_column",
  domain: "domain_column",
  weight: "weight_column",
  prediction: "prediction_column",
  judge: "judge_columns",
  rater: "rater_columns",
  ignored: "ignore_columns",
};

export const READINGS = [...(UPLOAD_FIELDS.column_types.additionalProperties?.enum ?? []), ...Object.keys(ROLES)];

/** @param {Api.Dataset} [dataset] */
export const columnsOf = (dataset) => dataset?.columns?.map(({ name }) => name) ?? dataset?.metadata_columns ?? [];

/** The options without the columns that `isKept` refuses.
 * @param {Values} options @param {(column: string) => boolean} isKept @returns {Values} */
function keepingColumns(options, isKept) {
  function kept(name, value) {
    if (value == null) return null;
    if (namesOneColumn(name)) return isKept(value) ? value : null;
    if (namesColumns(name)) return value.filter(isKept);
    if (name === "column_types") return Object.fromEntries(Object.entries(value).filter(([column]) => isKept(column)));
    return value;
  }
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [name, kept(name, value)]));
}

/** The options that fit another file, and the columns that it lacks. As in the service, case and spacing do not count.
 * @param {Values} options @param {Api.Dataset} dataset */
export function fittedTo(options, dataset) {
  const keyOf = (column) => column.toLowerCase().replace(/[\s_-]/g, "");
  const present = new Set(columnsOf(dataset).map(keyOf));
  const lacking = new Set();
  const fitting = keepingColumns(options, (column) => {
    if (!present.has(keyOf(column))) lacking.add(column);
    return !lacking.has(column);
  });
  return { fitting, lacking: [...lacking] };
}

/** The options with one field changed. A column has one role, so those that the field names lose any other.
 * @param {Values} options @param {string} name @param {any} value @returns {Values} */
export function withOption(options, name, value) {
  const taken = Object.values(ROLES).includes(name) ? [value].flat() : [];
  const changed = { ...keepingColumns(options, (column) => !taken.includes(column)), [name]: value };
  // Raters stand for the label, and only grades have an order.
  if (name === "rater_columns" && textOf(value)) changed.label_column = null;
  if (name === "label_column" && value) changed.rater_columns = null;
  if (name === "label_kind" && value !== "ordinal") changed.class_order = null;
  return changed;
}

/** The type or the role that the options give a column, if any.
 * @param {Values} options @param {string} column @returns {string | undefined} */
export const readingIn = (options, column) =>
  Object.keys(ROLES).find((role) => [options[ROLES[role]]].flat().includes(column)) ??
  new Map(Object.entries(options.column_types ?? {})).get(column);

/** The options that make a column be read as this type, or in this role.
 * @param {Values} options @param {string} column @param {string} reading */
export function withReading(options, column, reading) {
  const others = keepingColumns(options, (other) => other !== column);
  const name = ROLES[reading];
  if (!name) return { ...others, column_types: { ...others.column_types, [column]: reading } };
  return withOption(others, name, namesColumns(name) ? [...(others[name] ?? []), column] : column);
}
