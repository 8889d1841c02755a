// The monthly job: one file in, and all else as it was for the period before.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../../api/answers.js";
import { get, getIfThere, given, listRoute, post, routeOf } from "../../api/requests.js";
import { AUDIT_FIELDS, JOB_FIELDS, valuesIn } from "../../api/schema.js";
import { currentQuery, go, inQuery, linkTo } from "../../app/address.js";
import { Select } from "../../forms/controls.js";
import { ObjectSelect, useChosen } from "../../forms/object-select.js";
import { QueryOptions } from "../../forms/options.js";
import { Submit } from "../../forms/submit.js";
import { fieldTitle } from "../../forms/titles.js";
import { Loading } from "../../ui/loaded.js";
import { Failure } from "../../ui/message.js";
import { Card, Heading, own } from "../../ui/parts.js";
import { columnsOf } from "../../upload/columns.js";
import { Picker } from "../../upload/picker.js";
import { useUpload } from "../../upload/use-upload.js";
import { fieldsOfJob, MODEL_OPTIONS, optionsIn } from "../adapt/request.js";
import { submitJob } from "../adapt/submit.js";
import { AUDIT_HINTS, usesOwnLabels } from "../measure.js";
import { mayTakePlace, PlaceFields, usePlace } from "./place.js";

/** How the latest period was made. Any part of it may have been deleted since.
 * @typedef {{series: Api.Series, job: Api.Job | null, audit: Api.Audit | null,
 *   dataset: Api.Dataset | null}} Precedent */

/** @param {string} name @returns {Promise<Precedent>} */
async function precedentOf(name) {
  /** @type {Api.Series} */
  const series = await get(routeOf("series", name));
  const latest = series.periods.at(-1);
  const job = latest?.job ? await getIfThere(routeOf("jobs", latest.job)) : null;
  // An audit makes its period only with its first label.
  const audits = latest?.job ? [] : (await get(listRoute("audits", { series: name }))).items;
  const audit = audits.find(({ dataset }) => dataset) ?? null;
  const datasetId = job?.target ?? audit?.dataset;
  return { series, job, audit, dataset: datasetId ? await getIfThere(routeOf("datasets", datasetId)) : null };
}

export function AddPeriodScreen() {
  const names = useItems("series")?.map(({ name }) => name);
  const name = currentQuery().get("series") ?? (names?.length === 1 ? names[0] : "");
  const { data: precedent, error } = useAnswer(name, { load: precedentOf });
  const choose = (series) => go(linkTo("add-period", null, { series: series || null }));
  const about =
    name && html`To <a href=${linkTo("series", name)}>${own(name)}</a>. The file is read as the one before it was.`;
  return html`
    <${Heading} title="Add a period" about=${about} />
    <${Failure} error=${error} />
    ${!name && names?.length === 0 && html`<${FirstPeriod} />`}
    ${
      !name &&
      Boolean(names?.length) &&
      html`
      <${Card}>
        <div class="fields">
          <${Select} title="Series" name="series" choices=${[["", "Choose one"], ...(names ?? [])]} value=""
            onChange=${choose} />
        </div>
      <//>`
    }
    ${name && !precedent && !error && html`<${Loading} />`}
    ${precedent && html`<${formFor(precedent)} ...${precedent} />`}`;
}

/** @param {Precedent} precedent */
function formFor({ series, audit }) {
  if (audit) return PeriodFromLabels;
  return series.periods.length ? PeriodFromModel : FirstPeriod;
}

/** @param {{series?: Api.Series}} props */
const FirstPeriod = ({ series }) => html`
  <${Card} title=${series ? "It has no period yet" : "You have no series yet"}>
    <p>The first period settles how the rate is found. Each later one then takes only a file.</p>
    <div class="actions">
      <a class="button primary" href=${linkTo("measure", null, { series: series?.name })}>Start by labelling rows</a>
      <a class="button" href=${linkTo("adapt", null, { series: series?.name })}>Start from labelled rows or a model</a>
    </div>
  <//>`;

const FILE_HINT = "The rows of the new period. They need no labels.";
// Known proportions are one period's own, and `by` has a control here.
const CARRIED_OVER = [...MODEL_OPTIONS.filter((name) => name !== "target_prior" && name !== "by"), "tags", "webhook"];
const FOLDED = MODEL_OPTIONS.filter((name) => name !== "by");

/** @param {{by: ReturnType<typeof inQuery>, columns: string[]}} props */
const SegmentBy = ({ by, columns }) =>
  columns.length > 0 && html`<${Select} title=${fieldTitle("by")} choices=${[["", "none"], ...columns]} ...${by} />`;

/** @param {Precedent} props */
function PeriodFromModel({ series, job, dataset }) {
  const upload = useUpload("target", dataset?.options);
  // Periods from one model compare most closely, so it is the latest job's own model where that had one.
  const usualModel = job?.model ?? job?.result?.model_id;
  const model = useChosen("models", "model", usualModel);
  const by = inQuery("by", series.periods.at(-1)?.by ?? "");
  const place = usePlace(upload.dataset?.name, { series: series.name, canSplit: true, usualSplit: job ?? undefined });
  const columns = columnsOf(upload.dataset);

  async function add() {
    const earlier = job ? fieldsOfJob(job) : {};
    const kept = Object.fromEntries(CARRIED_OVER.map((name) => [name, earlier[name]]));
    const options = { ...kept, ...optionsIn(FOLDED, currentQuery()), by: by.value || null };
    const added = await submitJob({ ...options, model: model.id, target: upload.id }, place);
    if (added) go(linkTo("series", series.name, { period: added.job?.period }));
  }

  return html`
    <div class="pair">
      <${Picker} upload=${upload} title="1. The file" hint=${FILE_HINT} isBrief />
      <${Card} title="2. The period">
        <${PlaceFields} place=${place} columns=${columns} />
        <div class="fields">
          <${ObjectSelect} chosen=${model} none=${usualModel ? "that of the period before" : "choose one"} />
          <${SegmentBy} by=${by} columns=${columns} />
        </div>
        <${Submit} action="Add the period" onSubmit=${add} uploads=${{ File: upload }} fields=${JOB_FIELDS}
          folded=${FOLDED} columns=${columns}
          lacks=${[!upload.dataset && "Add a file.", model.problem, !model.id && "Choose a model.", place.lack]} />
      <//>
    </div>`;
}

/** @param {Precedent} props */
function PeriodFromLabels({ series, audit, dataset }) {
  const upload = useUpload("dataset", dataset?.options);
  const place = usePlace(upload.dataset?.name, { series: series.name });
  const by = inQuery("by", audit?.by ?? "");
  const names = [];
  if (upload.dataset?.class_counts) names.push("random_labels");
  if (!usesOwnLabels(upload.dataset)) names.push("rows");

  async function add() {
    const joining = await mayTakePlace(place);
    if (!joining) return;
    const size = valuesIn(AUDIT_FIELDS, names, currentQuery());
    const classes = audit?.label_kind === "number" ? null : audit?.classes;
    const request = { dataset: upload.id, by: by.value || null, classes, ...size, ...joining };
    const added = await post("audits", given(request));
    go(added.waiting ? linkTo("audits", added.id) : linkTo("series", series.name, { period: place.period }));
  }

  return html`
    <div class="pair">
      <${Picker} upload=${upload} title="1. The file" hint=${FILE_HINT} isBrief />
      <${Card} title="2. The period">
        <${PlaceFields} place=${place} />
        <div class="fields">
          <${QueryOptions} fields=${AUDIT_FIELDS} names=${names} hints=${AUDIT_HINTS} />
          <${SegmentBy} by=${by} columns=${columnsOf(upload.dataset)} />
        </div>
        <${Submit} action="Add the period" onSubmit=${add} uploads=${{ File: upload }} fields=${AUDIT_FIELDS}
          folded=${[]} lacks=${[!upload.dataset && "Add a file.", place.lack]} />
      <//>
    </div>`;
}
