// A control for any field of a request, made from its schema.

import { html } from "htm/preact";
import { parsed, textOf, typeOf } from "../api/schema.js";
import { currentQuery, setQuery } from "../app/address.js";
import { Message } from "../ui/message.js";
import { Check, Checks, Folded, Input, Select } from "./controls.js";
import { choiceTitle, fieldTitle } from "./titles.js";

// More columns than this are typed, and not ticked.
const MOST_TICKED_COLUMNS = 40;

/** @param {string} name */
export const namesOneColumn = (name) => name === "by" || name.endsWith("_column");
/** @param {string} name */
export const namesColumns = (name) => name.endsWith("_columns");

/**
 * @typedef {object} OptionProps
 * @property {string} name
 * @property {Api.Property} field
 * @property {string} text Its value, as `textOf` writes it.
 * @property {(text: string) => void} onChange
 * @property {string[]} [columns] Those of the file, which some fields choose among.
 * @property {string} [title]
 * @property {string} [hint] The default is the field's description.
 * @property {boolean} [isLazy]
 */

/** @param {OptionProps} props */
export function Option({ name, field, text, onChange, columns = [], title, hint = field.description, isLazy }) {
  const { type, enum: choices } = typeOf(field);
  const usual = textOf(field.default);
  const labelled = {
    name,
    title: title ?? fieldTitle(name),
    hint: hint && html`<${Message} text=${hint} values=${choices} />`,
  };
  const select = (choices) => html`<${Select} ...${labelled} choices=${choices} value=${text} onChange=${onChange} />`;

  if (type === "boolean") {
    const set = (isOn) => onChange(String(isOn) === usual ? "" : String(isOn));
    return html`<${Check} ...${labelled} checked=${(text || usual) === "true"} onChange=${set} />`;
  }
  if (choices) {
    const unset = usual && usual !== "auto" ? `default: ${choiceTitle(name, usual)}` : "automatic";
    return select([["", unset], ...choices.map((choice) => [choice, choiceTitle(name, choice)])]);
  }
  if (namesOneColumn(name) && columns.length) return select([["", "none"], ...columns]);
  if (namesColumns(name) && columns.length && columns.length <= MOST_TICKED_COLUMNS) {
    const ticked = parsed(field, text) ?? [];
    const pairs = [...new Set([...columns, ...ticked])].map((column) => [column, column]);
    return html`<${Checks} ...${labelled} choices=${pairs} value=${ticked}
      onChange=${(now) => onChange(textOf(now))} />`;
  }
  const placeholder = type === "object" ? "JSON" : usual;
  return html`<${Input} ...${labelled} value=${text} onChange=${onChange} placeholder=${placeholder}
    isLazy=${isLazy} />`;
}

/** Controls whose values are in the address. With `hints`, a field that has none there gets none.
 * @param {{fields: Record<string, Api.Property>, names: string[], columns?: string[], hints?: Values}} props */
export const QueryOptions = ({ fields, names, columns, hints }) =>
  names.map(
    (name) => html`
      <${Option} key=${name} name=${name} field=${fields[name]} columns=${columns} hint=${hints && (hints[name] ?? "")}
        text=${currentQuery().get(name) ?? ""} onChange=${(text) => setQuery({ [name]: text || null })} />`,
  );

/** The fields that a refusal named. They are in the address, so that a job that failed can lead to them. */
export const offeredFields = () => currentQuery().get("offer")?.split(",") ?? [];

/** Those that a refusal named stand beside it instead.
 * @param {{fields: Record<string, Api.Property>, names: string[], columns?: string[]}} props */
export function MoreOptions({ fields, names, columns }) {
  const folded = names.filter((name) => !offeredFields().includes(name));
  const setCount = folded.filter((name) => currentQuery().get(name)).length;
  return html`
    <${Folded} title="More options" setCount=${setCount}>
      <div class="fields"><${QueryOptions} fields=${fields} names=${folded} columns=${columns} /></div>
    <//>`;
}
