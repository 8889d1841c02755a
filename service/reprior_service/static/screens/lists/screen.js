// Every job, dataset or the like. A list keeps itself up to date, and its search is in the address.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { get, listRoute } from "../../api/requests.js";
import { useTitles } from "../../api/titles.js";
import { currentQuery, inQuery, linkTo, setQuery } from "../../app/address.js";
import { Input, Select } from "../../forms/controls.js";
import { DeleteButton } from "../../ui/deletion.js";
import { when } from "../../ui/format.js";
import { Loading } from "../../ui/loaded.js";
import { Failure } from "../../ui/message.js";
import { tagLinks } from "../../ui/naming.js";
import { Card, Heading, own } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";
import { LISTS } from "./kinds.js";

const PAGE = 25;
const SECONDS = 2;

/** @param {string} route @param {number} pages @returns {Promise<Api.Page<any>>} */
async function firstPages(route, pages) {
  const all = await get(route);
  while (all.next_cursor && all.items.length < pages * PAGE) {
    const page = await get(`${route}&cursor=${encodeURIComponent(all.next_cursor)}`);
    all.items.push(...page.items);
    all.next_cursor = page.next_cursor;
  }
  return all;
}

/** @param {{kind: string}} props */
export function ListScreen({ kind }) {
  const { title, about, start, search, states, Form, columns, hasNoScreen, isWhole } = LISTS[kind];
  const query = currentQuery();
  const filters = { q: query.get("q"), tag: query.get("tag"), state: query.get("state") };
  const pages = Number(query.get("pages")) || 1;
  const route = listRoute(kind, { limit: PAGE, ...(isWhole && { view: "full" }), ...filters });
  const answer = useAnswer(route, { seconds: SECONDS, version: pages, load: (route) => firstPages(route, pages) });
  const nameOf = useTitles(kind);

  const keyOf = (item) => item.id ?? item.name;
  function name(item) {
    const text = own(nameOf(item));
    const files = item.name && Object.values(item.files ?? {}).join(" → ");
    const linked = hasNoScreen ? text : html`<a href=${linkTo(kind, keyOf(item))}>${text}</a>`;
    return html`${linked} ${tagLinks(kind, item.tags)}${files && html`<small>${own(files)}</small>`}`;
  }
  const deletion = (item) =>
    html`<${DeleteButton} kind=${kind} id=${keyOf(item)} title=${nameOf(item)} onDeleted=${answer.reload} />`;
  const allColumns = [
    { title: "Name", cell: name },
    ...columns,
    { title: "Created", kind: "time", cell: (item) => when(item.created_at) },
    { title: "Delete", kind: "action", cell: deletion },
  ];

  // While the next letter's matches load, the last ones stay.
  const page = answer.latest;
  const isFiltered = Object.values(filters).some(Boolean);
  return html`
    <${Heading} title=${title} about=${about}>
      ${start && html`<a class="button primary" href=${linkTo(start[0])}>${start[1]}</a>`}
    <//>
    ${Form && html`<${Form} onAdded=${answer.reload} />`}
    <${Card}>
      ${
        search &&
        html`
        <div class="fields" role="search">
          <${Input} type="search" title="Search" placeholder="By ${search}" ...${inQuery("q")} />
          <${Input} type="search" title="Tag" ...${inQuery("tag")} />
          ${states && html`<${Select} title="State" choices=${[["", "any"], ...states]} ...${inQuery("state")} />`}
        </div>`
      }
      <${Failure} error=${answer.error} />
      ${!page && !answer.error && html`<${Loading} />`}
      ${
        page?.items.length === 0 &&
        html`<p class="empty">${isFiltered ? "Nothing matches." : "There are none yet."}</p>`
      }
      ${
        Boolean(page?.items.length) &&
        html`<${Table} title=${title} items=${page?.items} columns=${allColumns} keyOf=${keyOf} />`
      }
      ${
        page?.next_cursor &&
        html`<div class="actions"><button onClick=${() => setQuery({ pages: pages + 1 })}>Show more</button></div>`
      }
    <//>`;
}
