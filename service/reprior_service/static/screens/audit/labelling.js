// One row to label. No model's guess is shown, since it would sway the label.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { post, routeOf } from "../../api/requests.js";
import { linkWith, setQuery } from "../../app/address.js";
import { Check, Folded, Input } from "../../forms/controls.js";
import { fieldTitle } from "../../forms/titles.js";
import { Action } from "../../ui/action.js";
import { count } from "../../ui/format.js";
import { Loading } from "../../ui/loaded.js";
import { Failure } from "../../ui/message.js";
import { Card, own } from "../../ui/parts.js";
import { Choices, useKeys } from "./choices.js";
import { labelText } from "./given-labels.js";
import { votesOf } from "./use-labelling.js";

const MORE_ROWS = 50;

/** @typedef {{audit: Api.Audit, labelling: import("./use-labelling.js").Labelling}} LabellingProps */

/** @param {LabellingProps} props */
export function Labelling({ audit, labelling }) {
  const { item, lastItem } = labelling;
  const contents = useAnswer(item && routeOf("audits", audit.id, "items", item.row));
  useKeys((key) => key === "arrowleft" && labelling.undo());
  // While the next row loads, the one before stays, so that the buttons do not jump.
  const shown = item && contents.latest;
  const title = shown
    ? html`Row ${shown.row}${shown.id !== String(shown.row) && html`: ${own(shown.id)}`}`
    : "Labelling";
  const lastLink = lastItem && html`<a href=${linkWith({ row: lastItem.row })}>row ${lastItem.row}</a>`;
  return html`
    <${Card} id="item" title=${title}
      aside=${html`<span class="quiet">${count(audit.labeled)} of ${count(audit.items.length)} labelled</span>`}>
      <progress aria-label="Rows that are labelled" value=${audit.labeled} max=${audit.items.length} />
      ${
        shown &&
        html`
        <div aria-busy=${!contents.data}>
          <${Contents} contents=${shown} />
          <${Votes} audit=${audit} labelling=${labelling} />
          <${Choices} audit=${audit} labelling=${labelling} isReady=${Boolean(contents.data)} />
        </div>`
      }
      ${
        !shown &&
        (item || labelling.isAsking ? html`<${Loading} />` : html`<${NoRow} audit=${audit} labelling=${labelling} />`)
      }
      <${Failure} error=${labelling.error ?? contents.error} />
      <div id="last" class="last" role="status">
        ${
          lastItem &&
          html`
          <span>Last: ${lastLink}, ${labelText(audit, lastItem, labelling.rater)}</span>
          <button class="small" onClick=${labelling.undo}><kbd>←</kbd> Undo</button>`
        }
      </div>
      <${Rater} labelling=${labelling} />
    <//>`;
}

/** @param {{contents: Values}} props */
function Contents({ contents }) {
  const isPicture = String(contents.image).startsWith("data:image/jpeg;");
  /** @param {[string, unknown]} column */
  const isShown = ([name]) => name !== "row" && name !== "id" && !(isPicture && name === "image");
  const cell = ([name, value]) => html`<dt>${own(name)}</dt><dd>${own(String(value ?? ""))}</dd>`;
  return html`
    <div class="contents" role="group" aria-label="The row" tabindex="0">
      ${isPicture && html`<img src=${contents.image} alt="The picture to label" />`}
      <dl>${Object.entries(contents).filter(isShown).map(cell)}</dl>
    </div>`;
}

/** A second opinion is given without seeing the first.
 * @param {LabellingProps} props */
function Votes({ labelling }) {
  const { item, rater, isSecondOpinion } = labelling;
  const votes = item ? votesOf(item) : new Map();
  if (!votes.size || (isSecondOpinion && !votes.has(rater))) return null;
  const vote = ([whose, label]) => html`
    <li key=${whose}>
      <span>Labelled <b>${own(label)}</b>${whose && html` by ${own(whose)}`}</span>
      <button class="small plain" onClick=${() => labelling.takeBack(whose)}>Take it back</button>
    </li>`;
  return html`<ul class="rows">${[...votes].map(vote)}</ul>`;
}

/** @param {LabellingProps} props */
function NoRow({ audit, labelling }) {
  const route = routeOf("audits", audit.id);
  const skipped = audit.items.filter((item) => item.skipped).map(({ row }) => ({ row }));
  const isHeld = audit.waiting > 0 && !labelling.isSecondOpinion;
  return html`
    <p>
      ${isHeld ? "Other raters hold the rows that are left, for up to ten minutes." : "No row is waiting for a label."}
    </p>
    <div class="actions">
      <${Action} onClick=${() => labelling.change(post(`${route}/extend`, { rows: MORE_ROWS }))}>
        Draw ${MORE_ROWS} more
      <//>
      ${
        skipped.length > 0 &&
        html`
        <${Action} onClick=${() => labelling.change(post(`${route}/labels`, { labels: skipped }))}>
          Show the skipped rows again
        <//>`
      }
    </div>`;
}

/** @param {{labelling: import("./use-labelling.js").Labelling}} props */
const Rater = ({ labelling }) => html`
  <${Folded} title=${labelling.rater ? html`You label as ${own(labelling.rater)}` : "If several people label"}
    isOpen=${labelling.isSecondOpinion}>
    <div class="fields">
      <${Input} title=${fieldTitle("rater")} name="rater" value=${labelling.name} onChange=${labelling.setName}
        hint="Others can label at the same time, and get other rows." />
      ${
        labelling.rater &&
        html`
        <${Check} name="second_opinion" title="Give me rows that others have labelled"
          checked=${labelling.isSecondOpinion}
          onChange=${(isOn) => setQuery({ second_opinion: isOn || null, row: null })} />`
      }
    </div>
  <//>`;
