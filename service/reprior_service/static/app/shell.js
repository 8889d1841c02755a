// What surrounds every screen.

import { html } from "htm/preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { forgetKey, KEY_GIVEN, storedKey } from "../api/key.js";
import { LISTS } from "../screens/lists/kinds.js";
import { currentAddress, linkTo, useVisits } from "./address.js";
import { screenAt } from "./routes.js";

const ICON = import.meta.resolve("../icon.svg");

export function Shell() {
  const visit = useVisits();
  const { path } = currentAddress();
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const focusMain = () => main.current?.focus({ preventScroll: true });

  // As when a page is loaded, the keyboard and a screen reader start again at the top.
  useLayoutEffect(() => {
    if (!visit) return;
    scrollTo(0, 0);
    focusMain();
  }, [path]);

  const section = path.split("/")[0];
  const tab = (kind, title) =>
    html`<a href=${linkTo(kind)} aria-current=${kind === section ? "page" : null}>${title}</a>`;
  return html`
    <header class="top">
      <button class="skip" onClick=${focusMain}>Skip to the content</button>
      <a class="brand" href="#/"><img src=${ICON} alt="" width="26" height="26" />Reprior</a>
      <nav aria-label="Main">
        ${tab("", "Start")}
        ${Object.entries(LISTS).map(([kind, { title }]) => tab(kind, title))}
        <a href="docs">API</a>
      </nav>
      <${ForgetKey} />
    </header>
    <main ref=${main} tabindex="-1">${screenAt(path, visit)}</main>`;
}

function ForgetKey() {
  const [hasKey, setHasKey] = useState(Boolean(storedKey()));
  useLayoutEffect(() => addEventListener(KEY_GIVEN, () => setHasKey(true)), []);
  return hasKey && html`<button class="small" onClick=${forgetKey}>Forget the key</button>`;
}
