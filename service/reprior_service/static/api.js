// Calls to the API. When it wants a key, the user is asked and the call is sent again.

const KEY = "reprior-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking;
let hasAnswers = false;

forget.hidden = !sessionStorage.getItem(KEY);
forget.onclick = () => {
  sessionStorage.removeItem(KEY);
  location.reload();
};
// Back may bring this page out of the browser's memory as it was under another key.
addEventListener("pagehide", () => document.querySelector("main").replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Nothing works without the key, so Escape does not dismiss the question.
dialog.onclose = () => asking && dialog.showModal();

function askForKey(wasRefused) {
  asking ??= new Promise((resolve) => {
    const form = dialog.querySelector("form");
    document.getElementById("key-refused").hidden = !wasRefused;
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, form.elements.key.value.trim());
      // All that the page holds was the earlier key's.
      if (hasAnswers) return location.reload();
      form.reset();
      forget.hidden = false;
      asking = undefined;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** `body` is a FormData, or an object to send as JSON. A refusal is thrown with its status. */
export async function send(method, route, body, moreHeaders = {}) {
  const key = sessionStorage.getItem(KEY);
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
    ...moreHeaders,
  };
  const request = { method, headers, cache: "no-store", body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(`v1/${route}`, request).catch(() => {
    throw new Error("The service does not answer. Check that it is running.");
  });
  hasAnswers ||= response.ok;
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await askForKey(Boolean(key));
    return send(method, route, body, moreHeaders);
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: response.status, code: problem.code });
}

const asJson = (method) => async (route, body) => (await send(method, route, body)).json();
export const [get, post, put, patch] = ["GET", "POST", "PUT", "PATCH"].map(asJson);

/** A list or an object goes as JSON, so a name may hold a comma. */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value) form.append(name, typeof value === "string" || value instanceof Blob ? value : JSON.stringify(value));
  }
  return form;
}

export async function save(response, name) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A plain link could not carry the key. */
export const download = async (route, name) => save(await send("GET", route), name);

/** Gives what `load` does, now and after each change, until `signal` aborts. A fault gives an Error, and passes. */
export async function* watch(load, seconds, signal) {
  let last;
  while (!signal.aborted) {
    const answer = await load().catch((error) => error);
    if (answer.status === 404) throw answer;
    const text = answer instanceof Error ? answer.message : JSON.stringify(answer);
    if (text !== last && !signal.aborted) yield answer;
    last = text;
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}
