/** Why an incident or an anomaly may have come about. `schemas/incident.avsc` describes each field. */

/** The likeliest first: what came before a fault explains more than where the fault showed. */
export const CAUSE_KINDS = [
  'upstream',
  'schema_change',
  'config_change',
  'shared_destination',
  'first_failure',
  'shared_error',
  'former_upstream',
] as const;

export interface LikelyCause {
  kind: (typeof CAUSE_KINDS)[number];
  resource: string | null;
  incident_id: string | null;
  evidence: string;
  time: number;
}

export interface Dashboard {
  resource: string;
  name: string | null;
  owner: string | null;
  url: string | null;
}

/** What is downstream of a resource. */
export interface Impact {
  affected: string[];
  affected_count: number;
  dashboards: Dashboard[];
  dashboard_count: number;
}

export interface Explanation extends Impact {
  causes: LikelyCause[];
  upstream: string[];
  runs: string[];
  may_have_cause: boolean;
  stalled: boolean;
}

export const NO_EVIDENCE = 'No evidence of a cause so far';

export function unexplained(): Explanation {
  const impact = { affected: [], affected_count: 0, dashboards: [], dashboard_count: 0 };
  return { causes: [], upstream: [], runs: [], may_have_cause: false, stalled: false, ...impact };
}

/** `a, b and 38 more` */
export function listSome(shown: readonly string[], total: number): string {
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}
