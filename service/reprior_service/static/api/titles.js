// What an object is called. An audit or a model with no name goes by that of the job or the dataset that it came from.

import { capitalized, titleOf } from "../ui/format.js";
import { useItems } from "./answers.js";

const ID_DIGITS = 6;

/** @param {string | false} kind @returns {(item: any) => string} */
export function useTitles(kind) {
  const jobs = useItems((kind === "audits" || kind === "models") && "jobs") ?? [];
  const datasets = useItems(kind === "audits" && "datasets") ?? [];
  const origins = new Map([...jobs, ...datasets].map((origin) => [origin.id, origin]));
  const noun = capitalized(String(kind).slice(0, -1));
  return (item) => {
    const origin = origins.get(item.job_id ?? item.job ?? item.dataset);
    return (
      item.name ?? item.title ?? (origin ? `${noun} of ${titleOf(origin)}` : `${noun} ${item.id.slice(-ID_DIGITS)}`)
    );
  };
}
