// Labelled controls. Each gives its `onChange` the new value, and not an event.

import { html } from "htm/preact";
import { useId, useRef, useState } from "preact/hooks";
import { own } from "../ui/parts.js";

/** @typedef {{title: View, hint?: View, name?: string}} Labelled */
/** A value, or a value and its caption.
 * @typedef {string | [string, string]} Choice */

/** @param {Labelled & {control: (ties: Values) => View}} props */
function Field({ title, hint, control }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${title}</label>
      ${control({ id, "aria-describedby": hint ? `${id}-hint` : null })}
      ${hint && html`<small id="${id}-hint">${hint}</small>`}
    </div>`;
}

/** With `isLazy`, a change counts only once the user presses Enter or leaves the control.
 * @param {Labelled & {value: string, onChange: (value: string) => void, isLazy?: boolean} & Values} props */
export function Input({ title, hint, value, onChange, isLazy, ...attributes }) {
  const [draft, setDraft] = useState(/** @type {string | null} */ (null));
  function commit({ target }) {
    setDraft(null);
    onChange(target.value);
  }
  const events = isLazy ? { onInput: ({ target }) => setDraft(target.value), onChange: commit } : { onInput: commit };
  const control = (ties) =>
    html`<input autocomplete="off" value=${draft ?? value} ...${{ ...ties, ...events, ...attributes }} />`;
  return html`<${Field} title=${title} hint=${hint} control=${control} />`;
}

/** A value that is none of the choices is shown all the same, since it is what will be sent.
 * @param {{choices: Choice[], value: string, onChange: (value: string) => void} & Values} props */
export function BareSelect({ choices, value, onChange, ...attributes }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  return html`
    <select value=${value} onChange=${({ target }) => onChange(target.value)} ...${attributes}>
      ${pairs.map(([each, caption]) => html`<option key=${each} value=${each}>${caption}</option>`)}
    </select>`;
}

/** @param {Labelled & Parameters<typeof BareSelect>[0]} props */
export const Select = ({ title, hint, ...rest }) =>
  html`<${Field} title=${title} hint=${hint} control=${(ties) => html`<${BareSelect} ...${ties} ...${rest} />`} />`;

/** @param {Labelled & {checked: boolean, onChange: (checked: boolean) => void}} props */
export const Check = ({ title, hint, onChange, ...attributes }) => html`
  <label class="check">
    <input type="checkbox" onChange=${({ target }) => onChange(target.checked)} ...${attributes} />
    <span>${title}${hint && html`<small>${hint}</small>`}</span>
  </label>`;

/** Any number of the choices.
 * @param {Labelled & {choices: [string, string][], value: string[], onChange: (value: string[]) => void}} props */
export function Checks({ title, hint, name, choices, value, onChange }) {
  const toggle = (each) => (isOn) => onChange(isOn ? [...value, each] : value.filter((other) => other !== each));
  const box = ([each, caption]) => html`
    <${Check} key=${each} title=${own(caption)} name=${name} value=${each} checked=${value.includes(each)}
      onChange=${toggle(each)} />`;
  return html`
    <fieldset class="field checks">
      <legend>${title}</legend>
      <div>${choices.map(box)}</div>
      ${hint && html`<small>${hint}</small>`}
    </fieldset>`;
}

/** The input covers the zone, unseen, so that the browser itself takes a drop.
 * @param {{title: string, hint?: View, name: string, fileName?: string, onFile: (file: File) => void}} props */
export function Drop({ title, hint, name, fileName, onFile }) {
  function take({ target }) {
    const [file] = target.files;
    // Otherwise a corrected copy with the same name would be no change.
    target.value = "";
    if (file) onFile(file);
  }
  return html`
    <label class="drop ${fileName ? "filled" : ""}">
      <input type="file" name=${name} onChange=${take} />
      <b>${fileName ? own(fileName) : title}</b>
      <small>${fileName ? "Drop another file here, or click to choose one" : hint}</small>
    </label>`;
}

/** It opens if something in it is set, so that nothing is sent unseen.
 * @param {{title: string, setCount?: number, isOpen?: boolean, children: View}} props */
export const Folded = ({ title, setCount = 0, isOpen = setCount > 0, children }) => {
  // Only the user closes it again.
  const wasOpened = useRef(false);
  wasOpened.current ||= isOpen;
  return html`
    <details open=${wasOpened.current}>
      <summary>${title}${setCount > 0 && html` <span class="badge">${setCount} set</span>`}</summary>
      ${children}
    </details>`;
};
