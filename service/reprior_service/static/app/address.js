// The part of the address after # holds all that Back, a reload or a shared link must restore: #/jobs?q=march.

import { useLayoutEffect, useState } from "preact/hooks";
import { routeOf, withQuery } from "../api/requests.js";

const QUERY_SET = "reprior-query-set";

export function currentAddress() {
  const [, path = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { path, query: new URLSearchParams(query) };
}

/** The shell draws every screen again when the address changes, so a screen just reads this. */
export const currentQuery = () => currentAddress().query;

/** Counts the times that a link, Back or Forward was followed. Setting the query is no new visit. */
export function useVisits() {
  const [state, setState] = useState({ visits: 0 });
  useLayoutEffect(() => {
    const listening = new AbortController();
    addEventListener("hashchange", () => setState(({ visits }) => ({ visits: visits + 1 })), listening);
    addEventListener(QUERY_SET, () => setState(({ visits }) => ({ visits })), listening);
    return () => listening.abort();
  }, []);
  return state.visits;
}

/** @param {string} screen @param {string | null} [id] @param {Values} [query] */
export const linkTo = (screen, id, query = {}) => `#/${withQuery(id ? routeOf(screen, id) : screen, query)}`;

/** This screen, with these parts of its query changed. Null removes one.
 * @param {Values} changes */
export function linkWith(changes) {
  const { path, query } = currentAddress();
  return `#/${withQuery(path, { ...Object.fromEntries(query), ...changes })}`;
}

/** As `linkWith`, in place: Back does not step through each typed letter.
 * @param {Values} changes */
export function setQuery(changes) {
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new Event(QUERY_SET));
}

/** The props that tie a control to a part of the query.
 * @param {string} name @param {string} [fallback] What it shows until the user sets it. */
export const inQuery = (name, fallback = "") => ({
  name,
  value: currentQuery().get(name) ?? fallback,
  /** @param {string} value */
  onChange: (value) => setQuery({ [name]: value || fallback ? value : null }),
});

/** @param {string} link */
export const go = (link) => location.assign(link);
