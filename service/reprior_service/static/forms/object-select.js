// A choice among stored objects, which is kept in the address.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../api/answers.js";
import { routeOf } from "../api/requests.js";
import { useTitles } from "../api/titles.js";
import { currentQuery, setQuery } from "../app/address.js";
import { titleOf, when } from "../ui/format.js";
import { Select } from "./controls.js";
import { fieldTitle } from "./titles.js";

/** @param {Api.Named} item @returns {[string, string]} */
export const choiceOf = (item, title = titleOf(item)) => [item.id, `${title}, ${when(item.created_at)}`];

/** The object that a part of the query names. One that has been deleted stays chosen, so that it is not dropped unseen.
 * @param {string} kind @param {string} name @param {string | null} [fallback] */
export function useChosen(kind, name, fallback = null) {
  const id = currentQuery().get(name) ?? fallback;
  /** @type {import("../api/answers.js").Answer<any>} */
  const { data, error } = useAnswer(id && routeOf(kind, id));
  const isDeleted = error?.status === 404;
  const problem = isDeleted && `What was chosen for “${fieldTitle(name)}” has been deleted. Change that choice.`;
  return { kind, name, id, item: data, problem };
}

/** @param {{chosen: ReturnType<typeof useChosen>, none: string, only?: (item: any) => unknown}} props */
export function ObjectSelect({ chosen, none, only = () => true }) {
  const { kind, name, id, item, problem } = chosen;
  const titleFor = useTitles(kind);
  const choices = (useItems(kind) ?? []).filter(only).map((each) => choiceOf(each, titleFor(each)));
  if (id && !choices.some(([each]) => each === id)) {
    choices.push([id, problem ? "(deleted)" : titleFor(item ?? { id })]);
  }
  return html`
    <${Select} title=${fieldTitle(name)} name=${name} choices=${[["", none], ...choices]} value=${id ?? ""}
      aria-invalid=${Boolean(problem)} onChange=${(value) => setQuery({ [name]: value || null })} />`;
}
