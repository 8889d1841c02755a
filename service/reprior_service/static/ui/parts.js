// The small pieces that every screen is laid out with.

import { html } from "htm/preact";
import { useLayoutEffect } from "preact/hooks";
import { currentQuery, linkWith } from "../app/address.js";

/** Users' text, whose direction must not turn the words around it.
 * @param {View} text */
export const own = (text) => html`<bdi>${text}</bdi>`;

/** @param {{title?: View, id?: string, aside?: View, children: View}} props */
export const Card = ({ title, id, aside, children }) => html`
  <section class="card" id=${id}>
    ${title && html`<div class="card-head"><h2>${title}</h2>${aside}</div>`}
    ${children}
  </section>`;

/** @param {{tone?: string, children: View}} props */
export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

/** A screen's heading, which also names the browser's tab.
 * @param {{title: string, badges?: View, about?: View, children?: View}} props */
export function Heading({ title, badges, about, children }) {
  useLayoutEffect(() => {
    document.title = `${title} · Reprior`;
  }, [title]);
  return html`
    <div class="heading">
      <div>
        <div class="title"><h1>${own(title)}</h1>${badges}</div>
        ${about && html`<p class="quiet">${about}</p>`}
      </div>
      ${children && html`<div class="actions">${children}</div>`}
    </div>`;
}

/** Facts on one line. Those that are missing are left out.
 * @param {View[]} facts */
export const dotted = (facts) => facts.filter(Boolean).map((fact, place) => [place > 0 && " · ", fact]);

/** The open tab is in the address. A tab with no `view` is left out.
 * @param {{tabs: {name: string, title: string, view: View}[]}} props */
export function Tabs({ tabs }) {
  const shown = tabs.filter(({ view }) => view);
  const open = shown.find(({ name }) => name === currentQuery().get("tab")) ?? shown[0];
  const link = (tab) =>
    html`<a href=${linkWith({ tab: tab.name })} aria-current=${tab === open ? "true" : null}>${tab.title}</a>`;
  return html`
    <nav class="tabs" aria-label="Parts of this screen">${shown.map(link)}</nav>
    <div key=${open.name} id=${open.name} class="stack">${open.view}</div>`;
}
