// The heading of a dataset, a job, a model or a stream, where its name and its tags can be changed.

import { patch } from "./api.js";
import { button, field, fill, h, link, row, text } from "./dom.js";
import { titleOf } from "./figures.js";

export const tagLinks = (kind, tags = []) =>
  tags.map((tag) => [
    " ",
    Object.assign(link(`${kind}?${new URLSearchParams({ tag })}`, text(tag)), { className: "state" }),
  ]);

export function heading(kind, item, beside) {
  const title = h("h1");
  const draw = (named) => fill(title, text(titleOf(named)), " ", beside, tagLinks(kind, named.tags));
  const written = item.tags.some((tag) => tag.includes(",")) ? JSON.stringify(item.tags) : item.tags.join(", ");
  const [name, tags] = [
    h("input", { name: "name", value: item.name ?? "" }),
    h("input", { name: "tags", value: written }),
  ];
  const change = async () => draw(await patch(`${kind}/${item.id}`, { name: name.value || null, tags: tags.value }));
  const form = row(field("Name", name), field("Tags", tags), button("Save", change));
  return [draw(item), h("details", {}, h("summary", {}, "Rename"), form)];
}
