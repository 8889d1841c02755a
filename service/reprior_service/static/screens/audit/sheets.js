// Labelling in a spreadsheet or in Label Studio.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { formOf, post, routeOf, withQuery } from "../../api/requests.js";
import { Drop, Select } from "../../forms/controls.js";
import { fieldTitle } from "../../forms/titles.js";
import { Action, Download, useWork } from "../../ui/action.js";
import { count, counted } from "../../ui/format.js";
import { Failure } from "../../ui/message.js";
import { Card } from "../../ui/parts.js";

const MORE_ROWS = 50;
const SHEETS = [
  { format: "csv", fileName: "items.csv", title: "As CSV" },
  { format: "label-studio", fileName: "items.json", title: "For Label Studio" },
  { format: "zip", fileName: "items.zip", title: "With the pictures" },
];
const ON_CONFLICT = [
  ["refuse", "stop and show me"],
  ["keep", "keep the newer labels"],
  ["replace", "replace them with the file's"],
];

/** @param {import("./labelling.js").LabellingProps} props */
export function Sheets({ audit, labelling }) {
  const route = routeOf("audits", audit.id);
  const rater = labelling.rater || null;
  const [onConflict, setOnConflict] = useState("refuse");
  const [sent, setSent] = useState(/** @type {File | null} */ (null));
  const { error, isBusy, run } = useWork();

  function send(file, choice) {
    setSent(file);
    run(() => labelling.change(post(`${route}/labels`, formOf({ file, rater, on_conflict: choice }))));
  }
  function settleConflict(choice) {
    setOnConflict(choice);
    if (error) send(sent, choice);
  }
  const sheet = ({ format, fileName, title }) =>
    html`<${Download} route=${withQuery(`${route}/items`, { format, rater })} fileName=${fileName}>${title}<//>`;
  return html`
    <div class="pair">
      <${Card} title="1. Download the rows">
        <div class="actions">${SHEETS.map(sheet)}</div>
        <div class="actions">
          <span class="quiet">${counted(audit.items.length, "row")} are drawn.</span>
          <${Action} kind="small" onClick=${() => labelling.change(post(`${route}/extend`, { rows: MORE_ROWS }))}>
            Draw ${MORE_ROWS} more
          <//>
        </div>
      <//>
      <${Card} title="2. Send them back, filled in">
        <${Drop} name="labels" title="Drop the file here, or click to choose"
          hint="It may be partly filled, and in any order."
          fileName=${sent?.name} onFile=${(file) => send(file, onConflict)} />
        <${Failure} error=${error} />
        <p role="status">
          ${sent && !isBusy && !error && `It was taken. ${count(audit.labeled)} rows are labelled now.`}
        </p>
        <${Select} title=${fieldTitle("on_conflict")} name="on_conflict" choices=${ON_CONFLICT} value=${onConflict}
          onChange=${settleConflict} />
      <//>
    </div>`;
}
