// Elements are built from nodes and text, never from markup, so users' text stays text.

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export function h(tag, properties = {}, ...children) {
  // Children come first: a select takes a value only once it has the option.
  return Object.assign(fill(document.createElement(tag), children), properties);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

export const link = (route, ...children) => h("a", { href: `#/${route}` }, children);
export const go = (route) => (location.hash = `#/${route}`);
export const text = (value) => h("bdi", {}, value);
export const quiet = (...children) => h("p", { className: "quiet" }, children);
export const card = (...children) => h("section", { className: "card" }, children);
export const row = (...children) => h("div", { className: "row" }, children);
export const field = (title, control) => h("label", {}, h("span", {}, title), control);
export const tableRow = (cells) =>
  h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
export const failure = (error) => h("p", { className: "error", role: "alert" }, error.message);
export const warnings = (notices) => notices.map((notice) => h("p", { className: "warning" }, notice.message));

export function table(headers, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headers.map((header) => h("th", {}, header)),
    ),
  );
  return h("div", { className: "scrolling" }, h("table", {}, head, h("tbody", {}, rows.map(tableRow))));
}

/** `choices` are values, or [value, text] pairs. */
export function select(choices, properties = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h(
    "select",
    properties,
    pairs.map(([value, caption]) => h("option", { value }, caption)),
  );
}

/** It is disabled while it works. A failure shows beside it, until something on the page is changed. */
export function button(caption, work, className = "") {
  let shown;
  const element = h("button", { type: "button", className }, caption);
  element.onclick = async () => {
    shown?.remove();
    element.disabled = true;
    try {
      await work();
    } catch (error) {
      element.parentNode?.append((shown = failure(error)));
      for (const type of ["input", "change"]) addEventListener(type, () => shown.remove(), { once: true });
    } finally {
      element.disabled = false;
    }
  };
  return element;
}
