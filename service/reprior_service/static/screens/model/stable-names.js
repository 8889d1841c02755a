// The names that clients call a model by.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../../api/answers.js";
import { getIfThere, put, remove, routeOf } from "../../api/requests.js";
import { Input } from "../../forms/controls.js";
import { Action, ShortForm } from "../../ui/action.js";
import { confirmed } from "../../ui/dialog.js";
import { Card } from "../../ui/parts.js";

/** @param {{model: Api.Model}} props */
export function StableNames({ model }) {
  /** @type {import("../../api/answers.js").Answer<Api.Page<{name: string, model_id: string}>>} */
  const { data, reload } = useAnswer("names?limit=1000");
  const [name, setName] = useState("");

  async function point() {
    const route = routeOf("names", name);
    const isMove = await getIfThere(route);
    const details = html`<p>Clients that call ${name} will get this model's answers at once.</p>`;
    if (isMove && !(await confirmed(`Move ${name} to this model?`, details, "Move it"))) return;
    await put(route, { model: model.id }).catch(async (error) => {
      if (error.code !== "incompatible_model") throw error;
      const risk = html`<p>This model has other classes, or needs other input, which may break those clients.</p>`;
      if (await confirmed("Move it all the same?", risk, "Move it")) await put(route, { model: model.id, force: true });
    });
    setName("");
    reload();
  }
  async function askAndRemove(name) {
    const details = html`<p>Clients that call it will be refused. The model stays.</p>`;
    if (await confirmed(`Remove the name ${name}?`, details, "Remove it")) await remove(routeOf("names", name));
    reload();
  }
  const row = ({ name }) => html`
    <li key=${name}>
      <code>${name}</code>
      <${Action} kind="small plain" label="Remove ${name}" onClick=${() => askAndRemove(name)}>Remove<//>
    </li>`;
  return html`
    <${Card} id="names" title="Stable names">
      <p class="quiet">Clients can call a name, which you move from model to model.</p>
      <ul class="rows">${data?.items.filter((each) => each.model_id === model.id).map(row)}</ul>
      <${ShortForm} action="Serve it under this name" onSubmit=${point}>
        <${Input} title="Name" name="stable_name" value=${name} onChange=${setName} required pattern="\\w[\\w.\\-]*" />
      <//>
    <//>`;
}
