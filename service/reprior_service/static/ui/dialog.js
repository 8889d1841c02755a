// Questions that must be answered before the work goes on.

import { html } from "htm/preact";
import { render } from "preact";

/** Resolves to what `close` is given, or to undefined if the user presses Escape or leaves the screen.
 * @param {string} title @param {(close: (answer?: any) => void) => View} content @returns {Promise<any>} */
export function openDialog(title, content) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = title;
  return new Promise((resolve) => {
    const listening = new AbortController();
    function close(answer) {
      listening.abort();
      dialog.close();
      render(null, dialog);
      dialog.remove();
      resolve(answer);
    }
    dialog.addEventListener("close", () => close(), listening);
    addEventListener("hashchange", () => close(), listening);
    render(html`<h2>${title}</h2>${content(close)}`, dialog);
    dialog.showModal();
  });
}

/** The safe answer comes first, and so has the focus.
 * @param {string} title @param {View} details @param {string} action @returns {Promise<boolean>} */
export async function confirmed(title, details, action) {
  const content = (close) => html`
    <div>${details}</div>
    <div class="actions">
      <button autofocus onClick=${() => close(false)}>Cancel</button>
      <button class="danger" onClick=${() => close(true)}>${action}</button>
    </div>`;
  return Boolean(await openDialog(title, content));
}

/** @param {string} title @param {View} details */
export const tell = (title, details) =>
  openDialog(
    title,
    (close) => html`<div>${details}</div><div class="actions"><button onClick=${() => close()}>Close</button></div>`,
  );
