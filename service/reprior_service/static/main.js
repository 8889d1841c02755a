// A screen is a function of the address and of the service's data. `app/routes.js` says which screen an address gives.

import { html } from "htm/preact";
import { render } from "preact";
import { Shell } from "./app/shell.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
render(html`<${Shell} />`, root);

// Back may bring this page out of the browser's memory as it was under another key.
addEventListener("pagehide", () => render(null, root));
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A file that is dropped beside its place would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    const isFileInput = event.target instanceof HTMLInputElement && event.target.type === "file";
    if (!isFileInput) event.preventDefault();
  });
}
