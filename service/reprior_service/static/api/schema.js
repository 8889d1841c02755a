// The fields of the requests, from the API's own schema, so that the page lacks none that a refusal can ask for.

const { paths } = await (await fetch("openapi.json")).json();

/** @param {string} route @returns {Record<string, Api.Property>} */
const fieldsOf = (route) => paths[`/v1/${route}`].post.requestBody.content["application/json"].schema.properties;

const { learner, ...jobFields } = fieldsOf("jobs");
const { name: learnerName, ...learnerParts } = learner.properties ?? {};

/** The parts of a job's `learner` are fields of their own here.
 * @type {Record<string, Api.Property>} */
export const JOB_FIELDS = { learner: learnerName, ...learnerParts, ...jobFields };
export const LEARNER_PARTS = Object.keys(learnerParts);
export const UPLOAD_FIELDS = fieldsOf("datasets/{dataset_id}/reread");
export const AUDIT_FIELDS = fieldsOf("audits");
export const CLASSIFIER_FIELDS = fieldsOf("classifiers");
export const STREAM_FIELDS = fieldsOf("streams");

/** A field that may be null has its type in its first alternative.
 * @param {Api.Property} field */
export const typeOf = (field) => field.anyOf?.[0] ?? field;

/** A field's value as a control or the address holds it.
 * @param {unknown} value @returns {string} */
export function textOf(value) {
  if (value == null || (typeof value === "object" && !Object.keys(value).length)) return "";
  const isPlainList = Array.isArray(value) && value.every((part) => /^[^\s,[]([^,]*[^\s,])?$/.test(part));
  if (isPlainList) return value.join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The reverse of `textOf`. Text that does not fit is returned as it is, and the service says what is wrong with it.
 * @param {Api.Property} field @param {string | null} text */
export function parsed(field, text) {
  const { type } = typeOf(field);
  if (!text || type === "string") return text || null;
  if (type === "array" && !text.startsWith("[")) return text.split(",").flatMap((part) => part.trim() || []);
  try {
    return JSON.parse(text);
  } catch {
    return type === "array" ? [text] : text;
  }
}

/** Those of the values that are fields, and differ from their defaults.
 * @param {Record<string, Api.Property>} fields @param {Values} values @returns {Values} */
export function unusual(fields, values) {
  const differs = ([name, value]) => name in fields && textOf(value) && textOf(value) !== textOf(fields[name].default);
  return Object.fromEntries(Object.entries(values).filter(differs));
}

/** The values of those named fields that the address gives.
 * @param {Record<string, Api.Property>} fields @param {string[]} names @param {URLSearchParams} query
 * @returns {Values} */
export function valuesIn(fields, names, query) {
  const filled = names.filter((name) => query.get(name));
  return Object.fromEntries(filled.map((name) => [name, parsed(fields[name], query.get(name))]));
}
