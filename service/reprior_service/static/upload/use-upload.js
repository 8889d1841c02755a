// A file in a form. Once it has been read it is a dataset, whose id is in the address and which holds its own options.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "../api/answers.js";
import { formOf, post, remove, routeOf } from "../api/requests.js";
import { textOf, UPLOAD_FIELDS, unusual } from "../api/schema.js";
import { currentQuery, setQuery } from "../app/address.js";
import { fieldsNamedIn } from "../ui/message.js";
import { fittedTo } from "./columns.js";

/** @typedef {{file?: File, uri?: string, metadata?: File}} Origin */
/**
 * @typedef {object} State
 * @property {Origin} [origin]
 * @property {Api.Dataset} [made] The latest reading that the service took.
 * @property {Values} [accepted] The options of that reading.
 * @property {Values} [wanted] Options that are being tried, or that were refused and wait for another field.
 * @property {string[]} [lacking] Columns that the earlier file's options named, and this one does not have.
 * @property {boolean} [isBusy]
 * @property {any} [error]
 */
/** @typedef {ReturnType<typeof useUpload>} Upload */

/** @param {string} name Its part of the query. @param {Values} [firstOptions] How to read the first file. */
export function useUpload(name, firstOptions = {}) {
  const id = currentQuery().get(name);
  const [state, setState] = useState(/** @type {State} */ ({}));
  const isMadeHere = Boolean(id) && state.made?.id === id;
  /** @type {import("../api/answers.js").Answer<Api.Dataset>} */
  const stored = useAnswer(id && !isMadeHere && routeOf("datasets", id));
  const dataset = isMadeHere ? state.made : stored.data;
  const accepted = state.accepted ?? unusual(UPLOAD_FIELDS, dataset?.options ?? firstOptions);
  const options = state.wanted ?? accepted;

  // Only the answer to the latest request counts, and none once the form has been left.
  const latestRequest = useRef(/** @type {unknown} */ (null));
  useLayoutEffect(() => () => (latestRequest.current = null), []);

  /** Resolves to the dataset, or to null if a later request has overtaken this one.
   * @param {Promise<Api.Dataset>} request @param {State} during */
  async function read(request, during) {
    latestRequest.current = request;
    setState((now) => ({ ...now, ...during, isBusy: true, error: null }));
    const made = await request.catch((error) => (latestRequest.current === request ? Promise.reject(error) : null));
    if (made && latestRequest.current && latestRequest.current !== request) discard(made);
    if (!made || latestRequest.current !== request) return null;
    setState((now) => {
      // The reading that this form made before is now of no use.
      if (now.made) discard(now.made);
      return { origin: now.origin, lacking: now.lacking, made, accepted: during.wanted };
    });
    setQuery({ [name]: made.id });
    return made;
  }

  const fail = (error, more = {}) => setState((now) => ({ ...now, ...more, isBusy: false, error }));

  /** Another file is read as the one before it was, as far as it has the same columns.
   * @param {Origin} origin @param {Values} [wanted] */
  async function take(origin, wanted = options) {
    setQuery({ [name]: null });
    const refusal = await read(upload(origin, wanted), { origin, wanted, lacking: [] }).then(
      () => null,
      (error) => error,
    );
    if (!refusal) return;
    const plain = { kind: wanted.kind };
    const hasMore = Object.keys(filled(wanted)).some((field) => field !== "kind");
    if (refusal.status !== 422 || !hasMore) return fail(refusal);
    const made = await read(upload(origin, plain), { wanted: plain }).catch(() => fail(refusal, { wanted }));
    if (!made) return;
    const { fitting, lacking } = fittedTo(wanted, made);
    await read(reread(made, fitting), { wanted: fitting, lacking }).catch(fail);
  }

  /** @param {Values} wanted */
  async function change(wanted) {
    if (dataset) return read(reread(dataset, wanted), { wanted }).catch((error) => refuse(error, wanted));
    if (state.origin) return read(upload(state.origin, wanted), { wanted }).catch(fail);
    setState({ wanted });
  }

  /** A change that no other field can settle is undone at once, so that the form goes on working. */
  function refuse(error, wanted) {
    const isUnchanged = (field) => field in UPLOAD_FIELDS && textOf(wanted[field]) === textOf(accepted[field]);
    fail(error, fieldsNamedIn(error.message).some(isUnchanged) ? {} : { wanted: undefined });
  }

  return {
    name,
    id,
    dataset,
    options,
    origin: state.origin,
    lacking: state.lacking ?? [],
    error: state.error ?? stored.error,
    isBusy: Boolean(state.isBusy || (id && !dataset && !stored.error)),
    /** The controls show options that the dataset was not read with. */
    isUnsettled: Boolean(state.error && state.wanted),
    take,
    change,
    undo: () => setState((now) => ({ ...now, wanted: undefined, error: null })),
    /** @param {string} earlier A dataset's id. */
    choose(earlier) {
      latestRequest.current = null;
      setState({});
      setQuery({ [name]: earlier || null });
    },
  };
}

/** @param {Values} options */
const filled = (options) => Object.fromEntries(Object.entries(options).filter(([, value]) => textOf(value)));

/** @param {Origin} origin @param {Values} options */
const upload = (origin, options) => post("datasets", formOf({ ...filled(options), ...origin }));

/** A field that is left out would keep its stored value, so one that was emptied is sent as its default.
 * @param {Api.Dataset} dataset @param {Values} options */
function reread(dataset, options) {
  const stored = Object.keys(unusual(UPLOAD_FIELDS, dataset.options));
  const emptied = Object.fromEntries(stored.map((field) => [field, UPLOAD_FIELDS[field].default ?? null]));
  return post(routeOf("datasets", dataset.id, "reread"), { ...emptied, ...filled(options) });
}

/** If that fails, the dataset only stays in the list.
 * @param {Api.Dataset} dataset */
const discard = (dataset) => remove(routeOf("datasets", dataset.id)).catch(() => {});
