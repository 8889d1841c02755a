// The steps of labelling. The current row is in the address, and the tab remembers what can be undone.

import { html } from "htm/preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { post, routeOf } from "../../api/requests.js";
import { currentAddress, currentQuery, setQuery } from "../../app/address.js";
import { useWork } from "../../ui/action.js";
import { confirmed } from "../../ui/dialog.js";
import { own } from "../../ui/parts.js";

const MOST_UNDOS = 200;

/** @typedef {ReturnType<typeof useLabelling>} Labelling */
/** What was done to a row, and the labels that take it back.
 * @typedef {{row: number, before: Api.RowLabel[]}} Step */

/** Each rater's label. The empty name stands for all who gave none.
 * @param {Api.AuditItem} item @returns {Map<string, string>} */
export function votesOf({ label, raters }) {
  const votes = new Map(Object.entries(raters));
  return votes.size || label === null ? votes : new Map([["", label]]);
}

/** State that outlasts a reload of this tab.
 * @template Value @param {string} key @param {Value} first @returns {[Value, (value: Value) => void]} */
function useRemembered(key, first) {
  const [value, setValue] = useState(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? first);
  useLayoutEffect(() => sessionStorage.setItem(key, JSON.stringify(value)), [value]);
  return [value, setValue];
}

/** @param {Api.Audit} audit @param {(audit: Api.Audit) => void} onChanged */
export function useLabelling(audit, onChanged) {
  const route = routeOf("audits", audit.id);
  const [name, setName] = useRemembered("reprior-rater-name", "");
  // Rows are handed out by name, so a tab whose user gives none makes one up.
  const [visitor] = useRemembered("reprior-visitor-name", `visitor ${Math.random().toString(36).slice(2)}`);
  const [steps, setSteps] = useRemembered(`reprior-undo-${audit.id}`, /** @type {Step[]} */ ([]));
  const [isAsking, setIsAsking] = useState(true);
  const work = useWork();

  const rater = name.trim();
  const isSecondOpinion = Boolean(rater) && currentQuery().has("second_opinion");
  const item = audit.items.find(({ row }) => String(row) === currentQuery().get("row"));
  const itemOf = (row) => audit.items.find((each) => each.row === row);
  const showRow = (row) => currentAddress().path === route && setQuery({ row });

  async function showNext() {
    const next = await post(`${route}/next`, { rater: rater || visitor, second_opinion: isSecondOpinion });
    showRow(next?.row ?? null);
  }

  useLayoutEffect(() => {
    setIsAsking(!item);
    if (!item) work.run(showNext).then(() => setIsAsking(false));
  }, [!item, isSecondOpinion, audit.waiting]);

  /** @param {Api.RowLabel[]} labels */
  async function send(labels) {
    const changed = await post(`${route}/labels`, { labels }).catch(async (error) => {
      const newClasses = labels.flatMap(({ label }) => label ?? []);
      const details = html`<p>${own(newClasses.join(", "))} looks like a slip, or like a word for skipping.</p>`;
      const isMeant = error.code === "unclear_label" && (await confirmed("Is it a new class?", details, "Yes, add it"));
      if (!isMeant) throw error;
      return post(`${route}/labels`, { labels, new_classes: newClasses });
    });
    onChanged(changed);
  }

  /** @param {Api.AuditItem} item @param {Api.RowLabel[]} labels */
  async function sendUndoably(item, labels) {
    const votes = votesOf(item);
    const before = labels.map(({ row, rater }) => ({
      row,
      rater,
      label: votes.get(rater ?? ""),
      skipped: item.skipped,
    }));
    await send(labels);
    setSteps([...steps, { row: item.row, before }].slice(-MOST_UNDOS));
  }

  return {
    name,
    setName,
    rater,
    isSecondOpinion,
    item,
    isAsking,
    error: work.error,
    lastItem: itemOf(steps.at(-1)?.row),

    /** @param {{label?: string | string[], skipped?: boolean}} reply */
    answer: (reply) =>
      work.run(async () => {
        if (!item) return;
        const { row } = item;
        // A rater who changes a label without a name corrects it, and does not vote against it.
        const corrects = rater && !isSecondOpinion && !reply.skipped && votesOf(item).has("");
        // Moving on from a row that has a label must not take that label away.
        const isPassing = reply.skipped && votesOf(item).size > 0 && !isSecondOpinion;
        const label = { row, rater: rater || null, ...reply };
        if (!isPassing) await sendUndoably(item, corrects ? [label, { row }] : [label]);
        await showNext();
      }),

    /** @param {string} whose */
    takeBack: (whose) => work.run(() => item && sendUndoably(item, [{ row: item.row, rater: whose || null }])),

    undo: () =>
      work.run(async () => {
        const last = steps.at(-1);
        if (!last) return;
        await send(last.before);
        setSteps(steps.slice(0, -1));
        showRow(last.row);
      }),

    /** Take the answer to a request that has changed many rows.
     * @param {Promise<Api.Audit>} request */
    async change(request) {
      onChanged(await request);
      await showNext();
    },
  };
}
