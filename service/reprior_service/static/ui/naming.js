// The heading of a dataset, a job, a model or a stream, where it can be renamed, tagged and deleted.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { patch, routeOf } from "../api/requests.js";
import { textOf } from "../api/schema.js";
import { useTitles } from "../api/titles.js";
import { linkTo } from "../app/address.js";
import { Input } from "../forms/controls.js";
import { ShortForm } from "./action.js";
import { DeleteButton } from "./deletion.js";
import { openDialog } from "./dialog.js";
import { Heading, own } from "./parts.js";

/** @param {string} kind @param {string[]} [tags] */
export const tagLinks = (kind, tags = []) =>
  tags.map((tag) => html`<a class="badge" href=${linkTo(kind, null, { tag })}>${own(tag)}</a>`);

/** @param {{kind: string, item: Api.Named, onRenamed: (item: any) => void, badge?: View, about?: View,
 *   children?: View}} props */
export function NamedHeading({ kind, item, onRenamed, badge, about, children }) {
  const title = useTitles(kind)(item);
  async function rename() {
    const form = (close) => html`<${NamingForm} route=${routeOf(kind, item.id)} item=${item} close=${close} />`;
    const renamed = await openDialog("Name and tags", form);
    if (renamed) onRenamed(renamed);
  }
  return html`
    <${Heading} title=${title} badges=${[badge, tagLinks(kind, item.tags)]} about=${about}>
      ${children}
      <button class="plain" onClick=${rename}>Rename</button>
      <${DeleteButton} kind=${kind} id=${item.id} title=${title} />
    <//>`;
}

/** @param {{route: string, item: Api.Named, close: (renamed?: Api.Named) => void}} props */
function NamingForm({ route, item, close }) {
  const [name, setName] = useState(item.name ?? "");
  const [tags, setTags] = useState(textOf(item.tags));
  const save = async () => close(await patch(route, { name: name || null, tags }));
  return html`
    <${ShortForm} action="Save" kind="primary" onSubmit=${save}>
      <${Input} title="Name" name="name" value=${name} onChange=${setName} />
      <${Input} title="Tags, with commas between them" name="tags" value=${tags} onChange=${setTags} />
      <button type="button" onClick=${() => close()}>Cancel</button>
    <//>`;
}
