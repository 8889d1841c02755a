// Forms above a list, for what is uploaded and not made by a job.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { formOf, post } from "../../api/requests.js";
import { CLASSIFIER_FIELDS, parsed } from "../../api/schema.js";
import { go, linkTo } from "../../app/address.js";
import { Drop, Folded } from "../../forms/controls.js";
import { Option } from "../../forms/options.js";
import { Action, useWork } from "../../ui/action.js";
import { Failure } from "../../ui/message.js";
import { Card } from "../../ui/parts.js";

export function ImportModel() {
  const { error, isBusy, run } = useWork();
  const send = (file) => run(async () => go(linkTo("models", (await post("models", formOf({ file }))).id)));
  return html`
    <${Card}>
      <${Folded} title="Import a model">
        <${Drop} name="file" title="Drop a model.zip here, or click to choose" hint="One that Reprior made elsewhere."
          onFile=${send} />
        ${isBusy && html`<progress aria-label="Importing" />`}
        <${Failure} error=${error} />
      <//>
    <//>`;
}

/** @param {{onAdded: () => void}} props */
export function AddClassifier({ onAdded }) {
  const [file, setFile] = useState(/** @type {File | null} */ (null));
  const [texts, setTexts] = useState({});
  async function add() {
    const fields = Object.entries(texts).map(([name, text]) => [name, parsed(CLASSIFIER_FIELDS[name], text)]);
    await post("classifiers", formOf({ ...Object.fromEntries(fields), file }));
    setFile(null);
    setTexts({});
    onAdded();
  }
  function type(name, text) {
    setTexts((now) => ({ ...now, [name]: text }));
    // A hub's model takes the place of a file.
    if (name === "hub") setFile(null);
  }
  const option = ([name, field]) =>
    html`<${Option} name=${name} field=${field} text=${texts[name] ?? ""} onChange=${(text) => type(name, text)} />`;
  return html`
    <${Card}>
      <${Folded} title="Add a classifier">
        <${Drop} name="file" title="Drop an ONNX graph here, or click to choose" hint="Or name a hub's model below."
          fileName=${file?.name} onFile=${setFile} />
        <div class="fields">${Object.entries(CLASSIFIER_FIELDS).map(option)}</div>
        <div class="actions"><${Action} kind="primary" onClick=${add}>Add<//></div>
      <//>
    <//>`;
}
