// The API key, which is kept until the tab is closed.

import { html } from "htm/preact";
import { openDialog } from "../ui/dialog.js";

const STORED_AS = "reprior-key";
export const KEY_GIVEN = "reprior-key-given";
/** @type {Promise<void> | null} */
let asking = null;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

export function forgetKey() {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
}

/** Calls that are refused together share one question. */
export function askForKey() {
  asking ??= askUntilAnswered();
  return asking;
}

async function askUntilAnswered() {
  let key;
  // Nothing works without the key, so Escape does not dismiss the question.
  while (!key) key = await openDialog("This service needs a key", (close) => html`<${KeyForm} onKey=${close} />`);
  sessionStorage.setItem(STORED_AS, key);
  asking = null;
  dispatchEvent(new Event(KEY_GIVEN));
}

/** @param {{onKey: (key: string) => void}} props */
function KeyForm({ onKey }) {
  function submit(event) {
    event.preventDefault();
    onKey(event.target.elements.key.value.trim());
  }
  return html`
    <form onSubmit=${submit}>
      <p class="quiet">Its operator has one for you. It is kept until you close this tab.</p>
      ${storedKey() && html`<p class="note error" role="alert">The service refused that key.</p>`}
      <label class="field">
        <span>API key</span>
        <input name="key" type="password" required pattern="\\s*[!-~]+\\s*" autocomplete="off" />
      </label>
      <div class="actions"><button class="primary">Continue</button></div>
    </form>`;
}
