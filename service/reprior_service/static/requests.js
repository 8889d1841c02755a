// From a job back to the request that made it.

const ORDER = `source sources dataset classifier model target target_labeled audit
  name tags series period date_column every`.split(/\s+/);

export function requestOf(job) {
  const fields = [...ORDER.map((name) => [name, job[name]]), ...Object.entries(job.options)];
  return Object.fromEntries(fields.filter(([, value]) => value !== null));
}
