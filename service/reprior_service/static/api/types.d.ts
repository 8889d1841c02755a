// The parts of the service's answers that the page reads. /docs describes them in full.

type View = import("preact").ComponentChildren;
/** The fields of a request, or of an address. */
// biome-ignore lint/suspicious/noExplicitAny: the schema gives their types only at run time.
type Values = Record<string, any>;

declare namespace Api {
  type Interval = [number, number];
  type LabelKind = "class" | "ordinal" | "number" | "tags";
  type Notice = { code: string; message: string };
  type Page<Item> = { items: Item[]; next_cursor: string | null };
  type Named = { id: string; created_at: string; name: string | null; title?: string | null; tags: string[] };
  type Advice = { labels: number; width: number };

  /** A field of a request, as the OpenAPI schema has it. */
  interface Property {
    type?: string;
    enum?: string[];
    default?: unknown;
    description?: string;
    anyOf?: Property[];
    properties?: Record<string, Property>;
    additionalProperties?: Property;
  }

  /** What a job, an audit, a period and a segment all have. */
  interface Reading {
    target_prior: Record<string, number>;
    target_prior_interval: Record<string, Interval> | null;
    target_distribution?: { mean: number; mean_interval: Interval | null } | null;
    source_prior?: Record<string, number>;
    rows?: number;
    labeled?: number;
    labels?: number | null;
  }

  type Change = { difference: number; interval: Interval; direction: "up" | "down" | "unclear" };
  interface Comparison {
    change: Record<string, Change> | null;
    population_change?: Record<string, Change>;
    mean_change?: Change | null;
    warnings?: Notice[];
  }

  type Column = { name: string; type: string; missing: number; reason: string | null };
  interface Dataset extends Named {
    kind: string;
    rows: number;
    groups: number | null;
    shape: number[] | null;
    columns: Column[] | null;
    metadata_columns: string[] | null;
    class_counts: Record<string, number> | null;
    class_order: string[] | null;
    label_kind: LabelKind;
    options: Values;
    warnings: Notice[];
  }

  interface Result extends Reading {
    model_id: string;
    classes: string[];
    advice: Advice | null;
    by: string | null;
    segments: Record<string, Reading> | null;
    label_scale: { kind: LabelKind } | null;
    target_weighting: { column: string } | null;
    correction: { basis: string } | null;
    diagnosis: { verdict: string; moved_columns: { name: string }[] } | null;
    warnings: Notice[];
  }

  interface Job extends Named {
    state: "queued" | "running" | "succeeded" | "failed" | "cancelled";
    progress: { stage: string; fraction: number };
    files: Record<string, string> | null;
    source: string | null;
    sources: string[] | null;
    dataset: string | null;
    model: string | null;
    classifier: string | null;
    target: string | null;
    audit: string | null;
    series: string | null;
    period: string | null;
    date_column: string | null;
    every: string | null;
    verdict: string | null;
    options: Values;
    result: Result | null;
    error: Notice | null;
    warnings: Notice[];
  }

  type RowLabel = { row: number; label?: string | string[] | null; rater?: string | null; skipped?: boolean };
  type AuditItem = { row: number; id: string; label: string | null; raters: Record<string, string>; skipped: boolean };
  interface Performance {
    precision: number | null;
    precision_interval: Interval | null;
    recall: number | null;
    recall_interval: Interval | null;
  }
  interface AuditEstimate extends Reading {
    accuracy: number | null;
    accuracy_interval: Interval | null;
    agrees_with_job: boolean | null;
    performance: Record<string, Performance> | null;
    agreement: { alpha: number | null; disputed_rows: number[] } | null;
    segments: Record<string, Reading> | null;
    warnings: Notice[];
  }
  interface Audit {
    id: string;
    created_at: string;
    job: string | null;
    dataset: string | null;
    series: string | null;
    period: string | null;
    classes: string[];
    label_kind: LabelKind;
    by: string | null;
    segments: string[];
    target_rows: number;
    labeled: number;
    waiting: number;
    items: AuditItem[];
    estimate: AuditEstimate | null;
    warnings: Notice[];
  }

  type Feature = { name: string; type?: string; categories?: (string | null)[]; center?: number };
  interface Model extends Named {
    job_id: string | null;
    classes: string[];
    prior: Record<string, number>;
    manifest: {
      input: { kind: string; features?: Feature[]; texts?: string[]; passed?: string[]; columns?: string[] };
      learners: string[];
      classifier: string | null;
      by: string | null;
      coverage: number | null;
      has_reference: boolean;
      label_scale: { kind: LabelKind } | null;
    };
  }
  interface Predictions {
    classes: string[];
    labels: string[];
    probabilities: number[][];
    ids: (string | null)[];
    sets: string[][] | null;
    values: number[] | null;
    warnings: Notice[];
  }

  interface Rule {
    class?: string;
    above?: number;
    below?: number;
    mean_above?: number;
    mean_below?: number;
    verdict?: string;
    segment?: string;
  }
  type Alert = { id: string; state: string; message: string; fired_at: string; webhook_state: string | null };
  /** A series or a stream. */
  interface Watched {
    classes: string[];
    label_kind?: LabelKind;
    rules: Rule[];
    rules_revision: string;
    webhook: string | null;
    alerts: Alert[];
  }

  interface Period extends Reading, Comparison {
    period: string;
    job: string | null;
    audit: string | null;
    rows: number;
    labels: number | null;
    earlier_labels: number;
    audited: boolean;
    rests_on_job: boolean;
    by: string | null;
    verdict: string | null;
    segments: Record<string, Reading & Comparison> | null;
  }
  type Trend = Change & { since: string };
  interface Series extends Watched {
    name: string;
    label_kind: LabelKind;
    periods: Period[];
    trend: Record<string, Trend> | null;
    mean_trend?: Trend | null;
    advice: Advice | null;
  }
  type SeriesSummary = { name: string; period_count: number; firing_alerts: number };

  interface Stream extends Named, Watched {
    model_id: string;
    method: string;
    paused: boolean;
    step: number;
    rows: number;
    warnings: Notice[];
  }
  type Snapshot = { id: string; created_at: string; step: number; automatic: boolean };
  interface History {
    classes: string[];
    points: { step: number; target_prior: Record<string, number> }[];
    times: (string | null)[] | null;
    change_points: { step: number }[];
  }

  type Dependent = { kind: string; id: string; name: string | null };
  type Dependents = { needed_by: Dependent[]; deleted_with: Record<string, number> };
}
