// Calls to the API. When it wants a key, the user is asked and the call is sent again.

import { askForKey, storedKey } from "./key.js";

const DOWNLOAD_MILLISECONDS = 60_000;
const LONGEST_PAGE = 1000;
let hasAnswers = false;

/** A request that the service refused, or did not answer. */
export class Refusal extends Error {
  /** @param {string} message @param {number} [status] @param {string} [code] */
  constructor(message, status, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** A route from its parts, such as an id or a series' name. None of them can make it another route.
 * @param {...(string | number)} parts */
export const routeOf = (...parts) => parts.map(encodeURIComponent).join("/");

/** @param {Values} values */
export const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));

/** @param {string} route @param {Values} values */
export function withQuery(route, values) {
  const query = String(new URLSearchParams(given(values)));
  return query ? `${route}?${query}` : route;
}

/** The route of a list, without its items' large fields. Series and classifiers have none.
 * @param {string} kind @param {Values} [filters] */
export function listRoute(kind, filters = {}) {
  const view = kind === "series" || kind === "classifiers" ? null : "brief";
  return withQuery(kind, { view, limit: LONGEST_PAGE, ...filters });
}

/** A list or an object goes as JSON, so a name in it may hold a comma.
 * @param {Values} fields */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(given(fields))) {
    form.append(name, typeof value === "string" || value instanceof Blob ? value : JSON.stringify(value));
  }
  return form;
}

/** @param {string} method @param {string} route @param {FormData | Values} [body] @param {Values} [moreHeaders]
 * @returns {Promise<Response>} */
export async function send(method, route, body, moreHeaders = {}) {
  const key = storedKey();
  const isForm = body instanceof FormData;
  const headers = given({
    Authorization: key && `Bearer ${key}`,
    "Content-Type": body && !isForm ? "application/json" : null,
    ...moreHeaders,
  });
  const request = { method, headers, body: isForm ? body : JSON.stringify(body) };
  const response = await fetch(`v1/${route}`, { ...request, cache: "no-store" }).catch(() => {
    throw new Refusal("The service does not answer. Check that it is running.");
  });
  hasAnswers ||= response.ok;
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === storedKey()) await askForKey();
    // All that the page holds was the earlier key's, so it starts afresh and this call never ends.
    if (hasAnswers) return new Promise(() => location.reload());
    return send(method, route, body, moreHeaders);
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw new Refusal(problem.detail, response.status, problem.code);
}

/** @param {string} method @returns {(route: string, body?: FormData | Values) => Promise<any>} */
const askingBy = (method) => async (route, body) => {
  const response = await send(method, route, body);
  return response.status === 204 ? null : response.json();
};
export const get = askingBy("GET");
export const post = askingBy("POST");
export const put = askingBy("PUT");
export const patch = askingBy("PATCH");
export const remove = askingBy("DELETE");

/** Null where the object does not exist.
 * @param {string} route */
export const getIfThere = (route) =>
  get(route).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

/** @param {Response} response @param {string} fileName */
export async function save(response, fileName) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

/** A plain link could not carry the key.
 * @param {string} route @param {string} fileName */
export const download = async (route, fileName) => save(await send("GET", route), fileName);
