// Try a model on one typed row, or on a file. An answer is shown only beside the input that it is for.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../../api/answers.js";
import { formOf, given, post, routeOf, save, send } from "../../api/requests.js";
import { Bars } from "../../charts/bars.js";
import { Drop, Input } from "../../forms/controls.js";
import { Action } from "../../ui/action.js";
import { amount, count, percent } from "../../ui/format.js";
import { Loading } from "../../ui/loaded.js";
import { Failure, Warnings } from "../../ui/message.js";
import { Card, own } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";
import { rowFormOf } from "./typed-row.js";

const MOST_ROWS = 50;
let inputCount = 0;

/** @param {{model: Api.Model}} props */
export function Trial({ model }) {
  const { manifest } = model;
  const route = routeOf("models", model.id, "predict");
  const form = rowFormOf(manifest);
  const [typed, setTyped] = useState({});
  const [coverage, setCoverage] = useState(String(manifest.coverage ?? ""));
  const [input, setInput] = useState(/** @type {{number: number, file?: File, row?: unknown} | null} */ (null));
  const ask = (input) => setInput({ ...input, number: ++inputCount });

  const options = given({ coverage: coverage ? Number(coverage) : null });
  const body = () => (input?.file ? formOf({ file: input.file, ...options }) : { instances: [input?.row], ...options });
  /** @type {import("../../api/answers.js").Answer<Api.Predictions>} */
  const { data, error } = useAnswer(input && `${input.number} ${coverage}`, { load: () => post(route, body()) });
  const saveAll = async () => save(await send("POST", route, body(), { Accept: "text/csv" }), "predictions.csv");

  function type(name, text) {
    setTyped((now) => ({ ...now, [name]: text }));
    setInput(null);
  }
  function predictRow(event) {
    event.preventDefault();
    ask({ row: form?.instance(typed) });
  }
  return html`
    <${Card} title="Try a prediction">
      ${
        form &&
        html`
        <form class="fields inline" onSubmit=${predictRow}>
          ${form.controls(typed, type)}<button class="primary">Predict</button>
        </form>`
      }
      <${Drop} name="file" title=${form ? "Or drop a file of rows here" : "Drop a picture, or a file like the target"}
        fileName=${input?.file?.name} onFile=${(file) => ask({ file })} />
      ${
        manifest.has_reference &&
        manifest.label_scale?.kind !== "number" &&
        html`
        <${Input} title="Coverage" name="coverage" type="number" step="any" value=${coverage}
          onChange=${setCoverage} isLazy
          hint="Such as 0.9. Each row then gets a set of classes that holds its true one that often." />`
      }
      <div id="prediction" class="stack" role="status">
        <${Failure} error=${error} />
        ${input && !data && !error && html`<${Loading} />`}
        ${
          data &&
          input?.file &&
          html`<div class="actions"><${Action} onClick=${saveAll}>Download all its predictions<//></div>`
        }
        ${
          data &&
          html`
          <${Warnings} notices=${data.warnings} />
          <${data.labels.length === 1 ? OneRow : ManyRows} answer=${data} isOrdered=${Boolean(manifest.label_scale)} />`
        }
      </div>
    <//>`;
}

const setText = (names) => own(names.join(", ") || "(empty)");

/** @param {{answer: Api.Predictions, isOrdered: boolean}} props */
function OneRow({ answer: { classes, labels, probabilities, sets, values }, isOrdered }) {
  const shares = Object.fromEntries(classes.map((name, place) => [name, probabilities[0][place]]));
  return html`
    <h3>${values ? `Value: ${amount(values[0])}` : html`Label: ${own(labels[0])}`}</h3>
    ${sets && html`<p>Set: ${setText(sets[0])}</p>`}
    <${Bars} amounts=${shares} order=${isOrdered ? classes : null} />`;
}

/** @param {{answer: Api.Predictions}} props */
function ManyRows({ answer: { classes, labels, probabilities, ids, sets, values } }) {
  const columns = [
    { title: "Row", cell: (row) => own(ids[row]) },
    values && { title: "Value", kind: "number", cell: (row) => amount(values[row]) },
    { title: "Label", cell: (row) => own(labels[row]) },
    { title: "Probability", kind: "number", cell: (row) => percent(probabilities[row][classes.indexOf(labels[row])]) },
    sets && { title: "Set", cell: (row) => setText(sets[row]) },
  ];
  return html`
    ${labels.length > MOST_ROWS && html`<p class="quiet">The first ${MOST_ROWS} of ${count(labels.length)} rows.</p>`}
    <${Table} title="Predictions" items=${[...labels.slice(0, MOST_ROWS).keys()]} columns=${columns} isShort />`;
}
