// The service's messages name the API's fields. Here they name the page's controls.

import { html } from "htm/preact";
import { choiceTitle, fieldTitle, isField } from "../forms/titles.js";

// The first alternative passes over users' values, which the service quotes.
const QUOTED = /(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)/;
const ASSIGNED = /`?\b(?<assigned>[a-z_]+)=(?<value>\w+)`?/;
const IN_BACKTICKS = /`(?<code>[^`]+)`/;
// A word is taken for a field if it has an underscore, or heads a finding such as "effort: Input should be…".
const BARE = /\b(?<bare>[a-z]+(?:_[a-z]+)+)\b|(?<=^|; )(?<heading>[a-z]+)(?=:)/;
const TERMS = new RegExp([QUOTED, ASSIGNED, IN_BACKTICKS, BARE].map(({ source }) => source).join("|"), "g");

/** @param {string} message @returns {{text: string, field?: string, value?: string, code?: string}[]} */
function partsOf(message) {
  const parts = [];
  let end = 0;
  for (const match of message.matchAll(TERMS)) {
    const { assigned, value, code, bare, heading } = match.groups ?? {};
    const name = assigned ?? code ?? bare ?? heading;
    parts.push({ text: message.slice(end, match.index) });
    parts.push(isField(name) ? { text: match[0], field: name, value } : { text: match[0], code });
    end = match.index + match[0].length;
  }
  return [...parts, { text: message.slice(end) }];
}

/** @param {string} [message] */
export const fieldsNamedIn = (message = "") => [...new Set(partsOf(message).flatMap(({ field }) => field ?? []))];

/** `values` are words that stand for themselves here, though fields have the same names.
 * @param {{text: string, values?: string[]}} props */
export const Message = ({ text, values = [] }) =>
  partsOf(text).map(({ text, field, value, code }) => {
    if (field && values.includes(field)) return html`<code>${field}</code>`;
    if (!field) return code ? html`<code>${code}</code>` : text;
    return html`<b>“${fieldTitle(field)}${value && `: ${choiceTitle(field, value)}`}”</b>`;
  });

/** @param {{error?: {message: string} | null, children?: View}} props */
export const Failure = ({ error, children }) =>
  error && html`<div class="note error" role="alert"><p><${Message} text=${error.message} /></p>${children}</div>`;

/** Where the controls that a message names are on another screen, `linkFor` leads to them.
 * @param {{notices?: {message: string}[], linkFor?: (message: string) => string}} props */
export const Warnings = ({ notices = [], linkFor }) =>
  notices.map(({ message }) => {
    const link = linkFor && fieldsNamedIn(message).length > 0 && html` <a href=${linkFor(message)}>Change that</a>`;
    return html`<p class="note warning"><${Message} text=${message} />${link}</p>`;
  });
