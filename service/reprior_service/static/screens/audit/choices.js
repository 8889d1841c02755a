// The answers to choose from for one row, by pointer or by key.

import { html } from "htm/preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Input } from "../../forms/controls.js";
import { own } from "../../ui/parts.js";
import { votesOf } from "./use-labelling.js";

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const TYPED_TITLES = { number: "Its value, then Enter", tags: "Another tag, then Enter" };

/** Classes such as digits are their own keys, since 1 for the class 0 would invite slips.
 * @param {string[]} classes */
function keysOf(classes) {
  const names = classes.map((name) => name.toLowerCase());
  const isOwnKey = (name) => KEYS.includes(name) && names.indexOf(name) === names.lastIndexOf(name);
  const free = KEYS.filter((key) => !names.includes(key));
  return names.map((name) => (isOwnKey(name) ? name : free.shift()));
}

/** Keys that are pressed outside any field or dialog, in lower case.
 * @param {(key: string, event: KeyboardEvent) => unknown} onKey */
export function useKeys(onKey) {
  useLayoutEffect(() => {
    function listener(event) {
      const isTyping = event.target.closest("input:not([type=checkbox]), select, dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      onKey(event.key.toLowerCase(), event);
    }
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}

/** Until `isReady`, the row is not on the screen, and a key would label what nobody has seen.
 * @param {import("./labelling.js").LabellingProps & {isReady: boolean}} props */
export function Choices({ audit, labelling, isReady }) {
  const { item, rater } = labelling;
  const kind = audit.label_kind;
  const vote = item && votesOf(item).get(rater);
  const [edit, setEdit] = useState({ row: -1, vote, tags: /** @type {string[]} */ ([]) });
  const givenTags = vote && vote !== "-" ? vote.split(";") : [];
  const tags = edit.row === item?.row && edit.vote === vote ? edit.tags : givenTags;
  const classes = kind === "number" ? [] : [...new Set([...audit.classes, ...(kind === "tags" ? tags : [])])];
  const keys = keysOf(classes);

  const answer = (reply) => isReady && labelling.answer(reply);
  function choose(label) {
    if (kind !== "tags") return answer({ label });
    const toggled = tags.includes(label) ? tags.filter((tag) => tag !== label) : [...tags, label];
    if (isReady && item) setEdit({ row: item.row, vote, tags: toggled });
  }
  /** On a tag's own button too, Enter means done. Space ticks it. */
  function finishTags(event) {
    if (event.target.closest("button:not([aria-pressed]), a, summary")) return;
    event.preventDefault();
    answer({ label: tags });
  }
  useKeys((key, event) => {
    if (key === "arrowright") answer({ skipped: true });
    else if (key === "enter" && kind === "tags") finishTags(event);
    else if (keys.includes(key)) choose(classes[keys.indexOf(key)]);
  });

  const choice = (name, place) => html`
    <button key=${name} aria-pressed=${kind === "tags" ? tags.includes(name) : vote === name}
      onClick=${() => choose(name)}>
      ${keys[place] && html`<kbd>${keys[place]}</kbd>`} ${own(name)}
    </button>`;
  return html`
    <div id="choices" class="actions choices">
      ${classes.map(choice)}
      ${
        kind === "tags" &&
        html`
        <button class="primary" onClick=${() => answer({ label: tags })}>
          <kbd>Enter</kbd> ${tags.length ? "Done" : "None of them"}
        </button>`
      }
      <button class="plain" onClick=${() => answer({ skipped: true })}><kbd>→</kbd> Skip</button>
    </div>
    <${Typed} title=${TYPED_TITLES[kind] ?? "Another class, then Enter"} isMain=${!classes.length}
      onEnter=${choose} />`;
}

/** @param {{title: string, isMain: boolean, onEnter: (label: string) => unknown}} props */
function Typed({ title, isMain, onEnter }) {
  const [text, setText] = useState("");
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  useLayoutEffect(() => {
    if (isMain) form.current?.querySelector("input")?.focus();
  }, []);
  function submit(event) {
    event.preventDefault();
    if (!text.trim()) return;
    setText("");
    onEnter(text.trim());
  }
  return html`
    <form class="fields" ref=${form} onSubmit=${submit}>
      <${Input} title=${title} name="typed" value=${text} onChange=${setText} />
    </form>`;
}
