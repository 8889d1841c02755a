// Drop a file or choose an earlier one, see how it was read, and correct that.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { useItems } from "../api/answers.js";
import { textOf, UPLOAD_FIELDS } from "../api/schema.js";
import { BareSelect, Drop, Folded, Input } from "../forms/controls.js";
import { choiceOf } from "../forms/object-select.js";
import { fieldTitle } from "../forms/titles.js";
import { ShortForm } from "../ui/action.js";
import { titleOf } from "../ui/format.js";
import { Failure, fieldsNamedIn } from "../ui/message.js";
import { Card, own } from "../ui/parts.js";
import { columnsOf, READINGS, readingIn, withReading } from "./columns.js";
import { UploadOptions } from "./options.js";
import { ColumnTable, DatasetSummary } from "./summary.js";

/** @typedef {import("./use-upload.js").Upload} Upload */

const HINTS = {
  judge_columns: "Models or rules that have answered for every row. They make your labels go further.",
  rater_columns: "Each holds one person's label, or none.",
  prediction_column: "Its precision and recall are measured.",
  weight_column: "What each row counts for, such as its views.",
};

/** `main` are the upload fields that stand in view. With `isBrief`, the columns are folded away.
 * @param {{upload: Upload, title: string, hint: string, main?: string[], isBrief?: boolean, children?: View}} props */
export function Picker({ upload, title, hint, main = [], isBrief, children }) {
  const { dataset, origin } = upload;
  const inView = main.filter((name) => name === "kind" || columnsOf(dataset).length);
  const messages = upload.isUnsettled ? [upload.error] : (dataset?.warnings ?? []);
  const named = [...new Set(messages.flatMap(({ message }) => fieldsNamedIn(message)))];
  // The table of columns is the control for their types.
  const isAboutColumns = Boolean(dataset?.columns) && named.includes("column_types");
  const shownElsewhere = [...inView, isAboutColumns && "column_types"];
  const offered = named.filter((name) => name in UPLOAD_FIELDS && !shownElsewhere.includes(name));
  const folded = Object.keys(UPLOAD_FIELDS).filter((name) => ![...inView, ...offered].includes(name));
  const fileName = dataset ? titleOf(dataset) : (origin?.file?.name ?? origin?.uri);
  return html`
    <${Card} title=${title} id=${upload.name}>
      <${Drop} name="file" title="Drop a file here, or click to choose" hint=${hint} fileName=${fileName}
        onFile=${(file) => upload.take({ file, metadata: origin?.metadata })} />
      <${Earlier} upload=${upload} />
      ${upload.isBusy && html`<progress aria-label="Reading the file" />`}
      <${Refusal} upload=${upload} offered=${upload.isUnsettled ? offered : []} />
      ${
        upload.lacking.length > 0 &&
        html`<p class="note warning">
        This file lacks ${own(upload.lacking.join(", "))}, so the earlier file's settings for that do not apply.
      </p>`
      }
      ${dataset && html`<${DatasetSummary} dataset=${dataset} />`}
      <div class="fields"><${UploadOptions} upload=${upload} names=${inView} hints=${HINTS} /></div>
      <div class="fields">${!upload.isUnsettled && html`<${UploadOptions} upload=${upload} names=${offered} />`}</div>
      ${children}
      ${
        dataset?.columns &&
        html`
          <${Folded} title="How each column is read" isOpen=${!isBrief || isAboutColumns}>
            <${Readings} upload=${upload} />
          <//>`
      }
      <${MoreAboutFile} upload=${upload} names=${folded} />
    <//>`;
}

/** @param {{upload: Upload}} props */
function Earlier({ upload }) {
  const datasets = useItems("datasets") ?? [];
  if (!datasets.length) return null;
  const choices = [["", "Or choose an earlier upload"], ...datasets.map((dataset) => choiceOf(dataset))];
  const value = datasets.some(({ id }) => id === upload.id) ? upload.id : "";
  return html`
    <${BareSelect} name="earlier" aria-label="An earlier upload" choices=${choices} value=${value}
      onChange=${upload.choose} />`;
}

/** @param {{upload: Upload, offered: string[]}} props */
function Refusal({ upload, offered }) {
  const { error, dataset, origin, isUnsettled } = upload;
  const hasOptions = Object.values(upload.options).some(textOf) || Boolean(origin?.metadata);
  return html`
    <${Failure} error=${error}>
      ${dataset && !isUnsettled && html`<p>That change was not made, and the file is read as before.</p>`}
      <div class="fields"><${UploadOptions} upload=${upload} names=${offered} /></div>
      ${dataset && isUnsettled && html`<button onClick=${upload.undo}>Keep it as it was</button>`}
      ${
        !dataset &&
        origin &&
        hasOptions &&
        html`
          <button onClick=${() => upload.take({ ...origin, metadata: undefined }, {})}>
            Read it with no settings
          </button>`
      }
    <//>`;
}

/** @param {{upload: Upload}} props */
function Readings({ upload }) {
  const reading = ({ name, type }) => html`
    <${BareSelect} aria-label="Read ${name} as" choices=${READINGS}
      value=${(upload.isBusy && readingIn(upload.options, name)) || type}
      onChange=${(chosen) => upload.change(withReading(upload.options, name, chosen))} />`;
  return html`<${ColumnTable} columns=${upload.dataset?.columns} reading=${reading} isShort />`;
}

/** @param {{upload: Upload, names: string[]}} props */
function MoreAboutFile({ upload, names }) {
  const [uri, setUri] = useState("");
  const { origin } = upload;
  const setCount = names.filter((name) => textOf(upload.options[name])).length;
  return html`
    <${Folded} title="Read it from storage">
      <${ShortForm} action="Read" onSubmit=${() => upload.take({ uri: uri.trim() })}>
        <${Input} title=${fieldTitle("uri")} name="uri" value=${uri} onChange=${setUri} required
          placeholder="s3://bucket/events/month=2026-03/" />
      <//>
    <//>
    <${Folded} title="More about the file" setCount=${setCount} isOpen=${false}>
      ${
        origin &&
        html`<${Drop} name="metadata" title=${fieldTitle("metadata")} hint="For a zip of pictures: a row about each."
        fileName=${origin.metadata?.name} onFile=${(metadata) => upload.take({ ...origin, metadata })} />`
      }
      <div class="fields"><${UploadOptions} upload=${upload} names=${names} /></div>
    <//>`;
}
