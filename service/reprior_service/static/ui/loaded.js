// What a screen shows until its data has come, and if it never does.

import { html } from "htm/preact";
import { currentAddress, linkTo } from "../app/address.js";
import { Failure } from "./message.js";
import { Heading } from "./parts.js";

export const Loading = () => html`<p class="quiet loading" role="status">Loading…</p>`;

/** @param {{message: string, list?: string}} props */
export const Missing = ({ message, list = "" }) => html`
  <${Heading} title="It is not here" />
  <${Failure} error=${{ message }} />
  <p><a href=${linkTo(list)}>Back to the ${list || "start"}</a></p>`;

/**
 * The screen of one object. A passing fault shows above what was loaded before it.
 * @template Data
 * @param {import("../api/answers.js").Answer<Data>} answer @param {(data: Data) => View} view
 */
export function screenOf({ data, error }, view) {
  if (error?.status === 404) {
    return html`<${Missing} message=${error.message} list=${currentAddress().path.split("/")[0]} />`;
  }
  return html`<${Failure} error=${error} />${data ? view(data) : !error && html`<${Loading} />`}`;
}
