// Between a job's request and the address of the form that makes it.

import { given } from "../../api/requests.js";
import { JOB_FIELDS, LEARNER_PARTS, textOf, unusual, valuesIn } from "../../api/schema.js";
import { linkTo } from "../../app/address.js";

/** Fields that the form has controls of its own for. It never keeps `replace`: that is asked each time. */
const OWN_CONTROLS = [
  "source",
  "sources",
  "dataset",
  "classifier",
  "model",
  "target",
  "target_labeled",
  "audit",
  "series",
  "period",
  "replace",
  "date_column",
  "every",
];
export const OPTIONS = Object.keys(JOB_FIELDS).filter((name) => !OWN_CONTROLS.includes(name));
/** The others are about training, which a job from a model does none of. */
export const MODEL_OPTIONS = ["estimator", "target_prior", "costs", "by", "seed", "assume", "coverage"];
export const ORDER_OPTIONS = ["name", "tags", "webhook"];

/** A job's fields as the form has them, without those that are at their defaults.
 * @param {Api.Job} job */
export function fieldsOfJob(job) {
  const { name: learner, ...learnerParts } = job.options.learner;
  return unusual(JOB_FIELDS, { ...job, ...job.options, ...learnerParts, learner, replace: null });
}

/** @param {Values} fields As the form has them. */
export function requestOf(fields) {
  const request = given(fields);
  const learner = { name: request.learner };
  for (const part of LEARNER_PARTS) {
    learner[part] = request[part];
    delete request[part];
  }
  return { ...request, learner: given(learner) };
}

/** @param {string[]} names @param {URLSearchParams} query */
export const optionsIn = (names, query) => valuesIn(JOB_FIELDS, names, query);

/** The form, filled in as it was for this job.
 * @param {Api.Job} job @param {Values} [more] */
export function linkToRunAgain(job, more = {}) {
  const { sources: [first, ...others] = [], dataset, ...fields } = fieldsOfJob(job);
  const all = { ...fields, source: job.source ?? dataset ?? first, sources: others, one_file: dataset && "true" };
  const query = Object.fromEntries(Object.entries(all).map(([name, value]) => [name, textOf(value) || null]));
  return linkTo("adapt", null, { ...query, ...more });
}
