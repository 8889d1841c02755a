// Controls for a request's fields, made from the API's own schema, so that the page lacks none that an error can ask for.

import { field, h, row, select } from "./dom.js";

let schema;

export async function propertiesOf(route) {
  schema ??= await (await fetch("openapi.json")).json();
  return schema.paths[`/v1/${route}`].post.requestBody.content["application/json"].schema.properties;
}

export class Fields {
  #kinds = new Map();
  controls = new Map();

  /** `titles` names the fields that stand out. The others, but for those `without`, fold away under `summary`. */
  constructor(properties, { titles = {}, without = [], summary, onchange }) {
    for (const [name, property] of Object.entries(properties)) {
      if (without.includes(name)) continue;
      const kind = property.anyOf?.[0] ?? property;
      this.#kinds.set(name, kind);
      this.controls.set(
        name,
        controlFor(kind, { name, onchange, title: property.description ?? "" }, property.default),
      );
    }
    const folded = [...this.controls].filter(([name]) => !(name in titles));
    this.main = row(Object.entries(titles).map(([name, title]) => field(title, this.controls.get(name))));
    this.more = h("details", {}, h("summary", {}, summary), row(folded.map(([name, control]) => field(name, control))));
  }

  /** A field that was left empty is null. */
  get values() {
    return Object.fromEntries([...this.controls].map(([name, { value }]) => [name, this.#parsed(name, value)]));
  }

  set(values) {
    for (const [name, value] of Object.entries(values)) {
      const isEmpty = value === null || (typeof value === "object" && !Object.keys(value).length);
      const written = isEmpty ? "" : typeof value === "string" ? value : JSON.stringify(value);
      if (this.controls.has(name)) this.controls.get(name).value = written;
    }
  }

  clear() {
    for (const control of this.controls.values()) control.value = "";
  }

  /** Mark and unfold the fields that a message names. */
  point(message = "") {
    for (const [name, control] of this.controls) {
      const isNamed = new RegExp(name.includes("_") ? name : `\`${name}\`|\\b${name}[=:]`).test(message);
      control.ariaInvalid = isNamed ? "true" : null;
      if (isNamed && this.more.contains(control)) this.more.open = true;
    }
  }

  #parsed(name, written) {
    const { type } = this.#kinds.get(name);
    if (written === "" || type === "string") return written || null;
    try {
      return type === "array" && !written.startsWith("[")
        ? written.split(",").map((part) => part.trim())
        : JSON.parse(written);
    } catch {
      return written; // The service says what is wrong with it.
    }
  }
}

export const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));

function controlFor(kind, properties, usual) {
  const choices = kind.enum ?? (kind.type === "boolean" ? ["true", "false"] : null);
  const placeholder = usual === undefined || typeof usual === "object" ? "" : String(usual);
  if (choices) return select([["", placeholder ? `default: ${placeholder}` : "default"], ...choices], properties);
  return h("input", { ...properties, placeholder: kind.type === "object" ? "JSON" : placeholder });
}
