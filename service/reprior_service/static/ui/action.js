// Work that the user starts, and that may be refused.

import { html } from "htm/preact";
import { useRef, useState } from "preact/hooks";
import { download } from "../api/requests.js";
import { Failure } from "./message.js";

/** One piece of work at a time: a second click while the first is under way does nothing. */
export function useWork() {
  const [state, setState] = useState(/** @type {{isBusy: boolean, error?: any}} */ ({ isBusy: false }));
  const isRunning = useRef(false);
  /** @param {() => unknown} work */
  async function run(work) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error });
    } finally {
      isRunning.current = false;
    }
  }
  return { ...state, run };
}

/** A button with its failure beside it. It is never `disabled`, which would take the keyboard's focus away.
 * @param {{onClick: () => unknown, kind?: string, label?: string, children: View}} props */
export function Action({ onClick, kind, label, children }) {
  const { isBusy, error, run } = useWork();
  return html`
    <button type="button" class=${kind} aria-label=${label} aria-disabled=${isBusy} onClick=${() => run(onClick)}>
      ${children}
    </button>
    <${Failure} error=${error} />`;
}

/** @param {{route: string, fileName: string, children: View}} props */
export const Download = ({ route, fileName, children }) =>
  html`<${Action} onClick=${() => download(route, fileName)}>${children}<//>`;

/** A few controls and their button, which Enter presses too.
 * @param {{onSubmit: () => unknown, action: string, kind?: string, children: View}} props */
export function ShortForm({ onSubmit, action, kind, children }) {
  const { isBusy, error, run } = useWork();
  function submit(event) {
    event.preventDefault();
    run(onSubmit);
  }
  return html`
    <form class="fields inline" onSubmit=${submit}>
      ${children}
      <button class=${kind} aria-disabled=${isBusy}>${action}</button>
      <${Failure} error=${error} />
    </form>`;
}
