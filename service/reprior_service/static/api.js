// Calls to the API. When it wants a key, the user is asked and the call is sent again.

const KEY = "reprior-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking;

forget.hidden = !sessionStorage.getItem(KEY);
forget.onclick = () => {
  sessionStorage.removeItem(KEY);
  location.reload();
};
// Nothing works without the key, so Escape does not dismiss the question.
dialog.onclose = () => asking && dialog.showModal();

function askForKey(wasRefused) {
  asking ??= new Promise((resolve) => {
    const form = dialog.querySelector("form");
    document.getElementById("key-refused").hidden = !wasRefused;
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, form.elements.key.value.trim());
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
export async function send(method, route, body) {
  const key = sessionStorage.getItem(KEY);
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  const response = await fetch(`v1/${route}`, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(
    () => {
      throw new Error("The service does not answer. Check that it is running.");
    },
  );
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await askForKey(Boolean(key));
    return send(method, route, body);
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: response.status, code: problem.code });
}

export const get = async (route) => (await send("GET", route)).json();
export const post = async (route, body) => (await send("POST", route, body)).json();

export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

/** A plain link could not carry the key. */
export async function download(route, name) {
  const href = URL.createObjectURL(await (await send("GET", route)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Gives the object now and after each change, until `signal` aborts. An outage gives an Error, and passes. */
export async function* watch(route, seconds, signal) {
  let last;
  while (!signal.aborted) {
    const answer = await get(route).catch((error) => error);
    if (answer instanceof Error && answer.status < 500) throw answer;
    const text = answer instanceof Error ? answer.message : JSON.stringify(answer);
    if (text !== last) yield answer;
    last = text;
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}
