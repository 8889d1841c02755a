// Labelled rows or a model, and new rows, in. A job out. All that is filled in is in the address.

import { html } from "htm/preact";
import { useItems } from "../../api/answers.js";
import { JOB_FIELDS, parsed, textOf } from "../../api/schema.js";
import { currentQuery, go, linkTo, setQuery } from "../../app/address.js";
import { Check, Checks, Folded } from "../../forms/controls.js";
import { choiceOf, ObjectSelect, useChosen } from "../../forms/object-select.js";
import { MoreOptions, QueryOptions } from "../../forms/options.js";
import { Submit } from "../../forms/submit.js";
import { fieldTitle } from "../../forms/titles.js";
import { Card, Heading } from "../../ui/parts.js";
import { columnsOf } from "../../upload/columns.js";
import { Picker } from "../../upload/picker.js";
import { useUpload } from "../../upload/use-upload.js";
import { PlaceFields, usePlace } from "../series/place.js";
import { MODEL_OPTIONS, OPTIONS, ORDER_OPTIONS, optionsIn } from "./request.js";
import { submitJob } from "./submit.js";

const MAIN = ["name", "tags", "by", "method", "learner"];
const hasLabels = (dataset) => dataset.class_counts;

export function AdaptScreen() {
  const query = currentQuery();
  const source = useUpload("source");
  // A file that follows an earlier target is read as that was, with its weights, say.
  const earlierTarget = useChosen("datasets", "like");
  const target = useUpload("target", earlierTarget.item?.options);
  const model = useChosen("models", "model");
  const classifier = useChosen("classifiers", "classifier");
  const labelled = useChosen("datasets", "target_labeled");
  const audit = useChosen("audits", "audit");

  const trains = !model.id;
  const isOneFile = trains && query.has("one_file");
  const rows = (isOneFile ? source : target).dataset;
  const columns = columnsOf(rows);
  const place = usePlace(rows?.name, { canSplit: !isOneFile });
  const options = trains ? OPTIONS : [...ORDER_OPTIONS, ...MODEL_OPTIONS];
  const folded = options.filter((name) => !MAIN.includes(name));
  const chosen = trains ? [classifier, labelled, audit] : [model, audit];
  const moreSources = parsed(JOB_FIELDS.sources, query.get("sources")) ?? [];

  function files() {
    if (!trains) return { target: target.id };
    if (isOneFile) return { dataset: source.id };
    const sources = [...new Set([source.id, ...moreSources])];
    return sources.length > 1 ? { sources, target: target.id } : { source: source.id, target: target.id };
  }

  async function start() {
    const objects = Object.fromEntries(chosen.map(({ name, id }) => [name, id]));
    const queued = await submitJob({ ...optionsIn(options, query), ...objects, ...files() }, place);
    if (queued) go(queued.job ? linkTo("jobs", queued.job.id) : linkTo("series", place.series));
  }

  const lacks = [
    ...chosen.map(({ problem }) => problem),
    trains && !source.dataset && "Add a source, or choose a model.",
    trains && !source.dataset?.class_counts && "The source needs labels. Choose its label column.",
    !rows && !query.get("target_prior") && "Add a target.",
    place.lack,
  ];
  const modelSelect = html`<${ObjectSelect} chosen=${model} none="none: learn from a source" />`;
  return html`
    <${Heading} title="Adapt a model to new data"
      about="Reprior estimates the class proportions of rows that have no labels, and adapts a classifier to them." />
    <div class="pair">
      ${
        trains
          ? html`
          <${Picker} upload=${source} title="1. Source" main=${["kind", "label_column", "label_kind"]}
            hint="Rows with labels: CSV, Parquet, Excel, NPZ, or a zip of pictures.">
            ${!source.id && !source.origin && modelSelect}
          <//>`
          : html`<${Card} title="1. Model">${modelSelect}<p class="quiet">Nothing is trained, so this is quick.</p><//>`
      }
      ${
        isOneFile
          ? html`<${Card} title="2. Target"><${OneFile} /><//>`
          : html`
          <${Picker} upload=${target} title="2. Target" main=${["weight_column"]} isBrief
            hint="The rows to adapt to. They need no labels, and any that they have only score the result.">
            ${trains && !target.id && html`<${OneFile} />`}
            ${
              target.dataset?.columns &&
              html`<p class="quiet">The job reads each of its columns as it reads the source's.</p>`
            }
          <//>`
      }
    </div>
    <${Card} title="3. Adapt">
      ${chosen.map(({ problem }) => problem && html`<p class="note warning">${problem}</p>`)}
      ${
        audit.id &&
        html`
        <${Check} title="Learn from the labels of the audit" name="audit" checked
          onChange=${() => setQuery({ audit: null })} />`
      }
      <div class="fields">
        <${QueryOptions} fields=${JOB_FIELDS} names=${MAIN.filter((name) => options.includes(name))} columns=${columns}
          hints=${{}} />
        ${trains && html`<${ObjectSelect} chosen=${classifier} none="none" />`}
      </div>
      <${PlaceFields} place=${place} columns=${columns} />
      ${trains && html`<${MoreRows} labelled=${labelled} sources=${isOneFile ? null : moreSources} />`}
      <${MoreOptions} fields=${JOB_FIELDS} names=${folded} />
      <${Submit} action="Start" onSubmit=${start} lacks=${lacks} fields=${JOB_FIELDS} folded=${folded}
        uploads=${{ ...(trains && { Source: source }), ...(!isOneFile && { Target: target }) }} />
    <//>`;
}

const OneFile = () => html`
  <${Check} name="one_file" title=${fieldTitle("dataset")} hint="The source's rows without a label are the target."
    checked=${currentQuery().has("one_file")} onChange=${(isOn) => setQuery({ one_file: isOn || null })} />`;

/** @param {{labelled: ReturnType<typeof useChosen>, sources: string[] | null}} props */
function MoreRows({ labelled, sources }) {
  const datasets = useItems("datasets");
  const choices = (datasets ?? []).filter(hasLabels).map((dataset) => choiceOf(dataset));
  for (const id of sources ?? []) {
    if (datasets && !choices.some(([each]) => each === id)) choices.push([id, "(deleted)"]);
  }
  return html`
    <${Folded} title="More labelled rows" setCount=${(sources?.length ?? 0) + Number(Boolean(labelled.id))}>
      <div class="fields">
        ${
          sources &&
          html`
          <${Checks} title=${fieldTitle("sources")} name="sources" choices=${choices} value=${sources}
            hint="Earlier uploads from other sites or periods. With three in all, the job runs a backtest."
            onChange=${(ids) => setQuery({ sources: textOf(ids) || null })} />`
        }
        <${ObjectSelect} chosen=${labelled} none="none" only=${hasLabels} />
      </div>
    <//>`;
}
