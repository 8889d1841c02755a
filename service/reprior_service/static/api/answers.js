// The service's data as a screen holds it: loaded, kept up to date, and never that of an earlier address.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, listRoute } from "./requests.js";

/**
 * @template Data
 * @typedef {object} Answer
 * @property {Data} [data] It stays through a passing fault, and goes when the object is gone.
 * @property {import("./requests.js").Refusal} [error]
 * @property {Data} [latest] The data, or while that loads, the data of the route before.
 * @property {() => void} reload
 * @property {(data: Data) => void} put Takes the answer to a change, which is newer than any that is on its way.
 */

/**
 * @template Data
 * @param {string | null | undefined | false} route Without one, nothing is loaded.
 * @param {{seconds?: number | ((data: Data) => number), load?: (route: string) => Promise<Data>,
 *   version?: unknown}} [how]
 *   It is loaded again after `seconds` unless that is 0, and whenever `version` changes.
 * @returns {Answer<Data>}
 */
export function useAnswer(route, { seconds = 0, load = get, version } = {}) {
  const [state, setState] = useState(/** @type {{route?: unknown, data?: Data, error?: any}} */ ({}));
  const [reloads, setReloads] = useState(0);
  const changes = useRef(0);

  useLayoutEffect(() => {
    if (!route) return;
    let isWanted = true;
    let timer;
    /** @param {string} route */
    async function refresh(route) {
      const changesBefore = changes.current;
      const outcome = await load(route).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ data: undefined, error }),
      );
      if (!isWanted) return;
      if (changesBefore === changes.current) setState((earlier) => merged(earlier, { route, ...outcome }));
      const pause = pauseAfter(outcome, seconds);
      if (pause) timer = setTimeout(() => refresh(route), 1000 * pause);
    }
    refresh(route);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [route, reloads, version]);

  const isCurrent = state.route === route;
  return {
    data: isCurrent ? state.data : undefined,
    error: isCurrent ? state.error : undefined,
    latest: state.data,
    reload: () => setReloads((count) => count + 1),
    put(data) {
      changes.current += 1;
      setState({ route, data });
    },
  };
}

/** The same data gives the same state, so that nothing is drawn again. */
function merged(earlier, next) {
  if (earlier.route !== next.route || next.error?.status === 404) return next;
  if (next.error) return { ...earlier, error: next.error };
  return !earlier.error && JSON.stringify(earlier.data) === JSON.stringify(next.data) ? earlier : next;
}

function pauseAfter({ data, error }, seconds) {
  if (typeof seconds === "number") return seconds;
  return error ? 2 : seconds(data);
}

/** The newest objects of a kind, without their large fields. Undefined until they are loaded.
 * @param {string | null | false} kind @param {Values} [filters]
 * @param {Parameters<typeof useAnswer<Api.Page<any>>>[1]} [how]
 * @returns {any[] | undefined} */
export function useItems(kind, filters = {}, how = {}) {
  /** @type {Answer<Api.Page<any>>} */
  const answer = useAnswer(kind && listRoute(kind, filters), how);
  return answer.data?.items;
}
