// A stream's snapshots. The list does not follow the stream, since a new row would move the buttons under the pointer.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { post } from "../../api/requests.js";
import { Action } from "../../ui/action.js";
import { confirmed } from "../../ui/dialog.js";
import { count, when } from "../../ui/format.js";
import { Failure } from "../../ui/message.js";
import { Card } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";

/** @param {{route: string, onRolledBack: () => void}} props */
export function Snapshots({ route, onRolledBack }) {
  /** @type {import("../../api/answers.js").Answer<Api.Page<Api.Snapshot>>} */
  const { data, error, reload } = useAnswer(`${route}/snapshots`);

  /** @param {Api.Snapshot} snapshot */
  async function rollBack({ id, step }) {
    const details = html`<p>The stream forgets all that came after that step.</p>`;
    if (!(await confirmed(`Roll back to step ${count(step)}?`, details, "Roll back"))) return;
    await post(`${route}/rollback`, { snapshot: id });
    onRolledBack();
    reload();
  }
  const columns = [
    { title: "Step", cell: ({ step }) => count(step) },
    { title: "Taken", cell: ({ created_at }) => when(created_at) },
    { title: "Kind", cell: ({ automatic }) => (automatic ? "automatic" : "yours") },
    {
      title: "Roll back",
      kind: "action",
      cell: (each) => html`<${Action} kind="small" onClick=${() => rollBack(each)}>Roll back<//>`,
    },
  ];
  return html`
    <${Card} title="Snapshots"
      aside=${html`<${Action} onClick=${() => post(`${route}/snapshots`).then(reload)}>Take a snapshot<//>`}>
      <${Failure} error=${error} />
      ${data && html`<${Table} title="Snapshots" items=${data.items} columns=${columns} keyOf=${({ id }) => id} />`}
    <//>`;
}
