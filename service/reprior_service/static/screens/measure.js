// One file in, an audit out: measure a rate with a few labels, and with no model.

import { html } from "htm/preact";
import { post } from "../api/requests.js";
import { AUDIT_FIELDS, valuesIn } from "../api/schema.js";
import { currentQuery, go, linkTo } from "../app/address.js";
import { MoreOptions, QueryOptions } from "../forms/options.js";
import { Submit } from "../forms/submit.js";
import { Card, Heading } from "../ui/parts.js";
import { columnsOf } from "../upload/columns.js";
import { Picker } from "../upload/picker.js";
import { useUpload } from "../upload/use-upload.js";
import { mayTakePlace, PlaceFields, usePlace } from "./series/place.js";

const FILE_FIELDS = [
  "label_column",
  "label_kind",
  "prediction_column",
  "weight_column",
  "judge_columns",
  "rater_columns",
];
const MAIN = ["rows", "classes", "by"];
const SET_ELSEWHERE = ["dataset", "job", "series", "period", "replace", "random_labels"];
const FOLDED = Object.keys(AUDIT_FIELDS).filter((name) => ![...MAIN, ...SET_ELSEWHERE].includes(name));
export const AUDIT_HINTS = {
  rows: "100 unless you say. You can stop at any row, or draw more.",
  classes: "To choose from, such as: spam, ham",
  by: "Each value of this column gets an estimate of its own.",
  random_labels: "You vouch that the rows which have a label were picked at random.",
};

/** @param {Api.Dataset} [dataset] */
export const usesOwnLabels = (dataset) => Boolean(dataset?.class_counts) && currentQuery().has("random_labels");

export function MeasureScreen() {
  const upload = useUpload("dataset");
  const { dataset } = upload;
  const place = usePlace(dataset?.name);
  const columns = columnsOf(dataset);
  // The file's own labels take the place of a draw.
  const applies = (name) => !(usesOwnLabels(dataset) && ["rows", "width"].includes(name));
  const main = [...(dataset?.class_counts ? ["random_labels"] : []), ...MAIN].filter(applies);
  const folded = FOLDED.filter(applies);

  async function start() {
    const joining = await mayTakePlace(place);
    if (!joining) return;
    const options = valuesIn(AUDIT_FIELDS, [...main, ...folded], currentQuery());
    const audit = await post("audits", { dataset: upload.id, ...options, ...joining });
    go(linkTo("audits", audit.id));
  }

  return html`
    <${Heading} title="Measure a rate"
      about="Label about a hundred rows. Models or rules that have judged all of them make those labels go further." />
    <div class="pair">
      <${Picker} upload=${upload} title="1. The rows" hint="A table, or a zip of pictures."
        main=${FILE_FIELDS} isBrief />
      <${Card} title="2. The labels">
        <div class="fields">
          <${QueryOptions} fields=${AUDIT_FIELDS} names=${main} columns=${columns} hints=${AUDIT_HINTS} />
        </div>
        <${PlaceFields} place=${place} />
        <${MoreOptions} fields=${AUDIT_FIELDS} names=${folded} />
        <${Submit} action="Start" onSubmit=${start} uploads=${{ File: upload }} fields=${AUDIT_FIELDS} folded=${folded}
          lacks=${[!dataset && "Add a file.", place.lack]} />
      <//>
    </div>`;
}
