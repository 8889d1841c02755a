// What the page calls the API's fields and their choices. A field that is not listed is called by its own words.

import { AUDIT_FIELDS, CLASSIFIER_FIELDS, JOB_FIELDS, STREAM_FIELDS, UPLOAD_FIELDS } from "../api/schema.js";
import { capitalized } from "../ui/format.js";

const TITLES = {
  kind: "The file holds",
  label_kind: "The label is",
  class_order: "Grades, lowest first",
  missing_labels: "Labels that mean none",
  keep_labels: "Labels to keep as classes",
  trust_scores: "Trust the scores",
  judge_columns: "Judges",
  rater_columns: "Raters",
  prediction_column: "Your system's prediction",
  weight_column: "Weight",
  ignore_columns: "Columns to leave out",
  column_types: "Read as",
  uri: "Address in storage",
  metadata: "Table about the pictures",
  sources: "More sources",
  dataset: "One file for both",
  classifier: "Your own classifier",
  target_labeled: "Labelled target rows",
  target_labeled_sampling: "How those were picked",
  target_prior: "Known proportions",
  by: "Segment by",
  date_column: "Split into periods by",
  every: "Length of a period",
  reference: "Keep held-out scores",
  finetune: "Fine-tune the encoder",
  rows: "Rows to label",
  width: "Widest interval",
  focus: "Classes that matter most",
  random_labels: "Use the file's labels",
  hub: "A hub's model",
  rater: "Your name",
  new_classes: "Another class",
  on_conflict: "Where it contradicts newer labels",
};

const CHOICES = {
  kind: { table: "a table", array: "an array", images: "pictures", scores: "a model's scores or answers" },
  label_kind: { class: "a class", ordinal: "a grade in an order", number: "a number", tags: "any number of tags" },
};

const FIELDS = { ...JOB_FIELDS, ...UPLOAD_FIELDS, ...AUDIT_FIELDS, ...CLASSIFIER_FIELDS, ...STREAM_FIELDS, ...TITLES };

/** @param {string | undefined} name @returns {name is string} */
export const isField = (name) => name !== undefined && Object.hasOwn(FIELDS, name);

/** @param {string} name @returns {string} */
export const fieldTitle = (name) => TITLES[name] ?? capitalized(name.replaceAll("_", " "));

/** @param {string} name @param {string} choice @returns {string} */
export const choiceTitle = (name, choice) => CHOICES[name]?.[choice] ?? choice;
