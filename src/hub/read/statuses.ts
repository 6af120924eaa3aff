/** Shows the aggregator's conditions and incidents as the Hub's statuses. It decides nothing about health itself. */
import { withoutOutput } from '../../model/command-output.js';
import type { ResourceSettings } from '../../model/config/config.js';
import { deriveId } from '../../model/ids.js';
import { DASHBOARD_TYPE } from '../../model/resource.js';
import type { Condition, ConditionType } from '../../model/resource-status.js';
import { cutText } from '../../model/text.js';
import { STATUSES, type Status } from '../api/vocabulary.js';
import { latest, WHOLE } from '../store/latest-runs.js';
import { markOf } from '../store/profile.js';
import type { ResourceSummary } from '../store/resource-summary.js';
import { figuresOf, isFailed } from '../store/run-facts.js';

export interface ShownStatus {
  status: Status;
  reason: string;
  /** The run that it is about, if any. */
  run_id: string | null;
}

/** By precedence. */
export type ShownStatuses = [ShownStatus, ...ShownStatus[]];

export interface StatusSource {
  summary: ResourceSummary;
  settings: ResourceSettings;
  asOf: number;
}

const REASON_BYTES = 300;

/** Null has no status of its own. It shows as Failed while a critical incident is open for it. */
const STATUS_OF_CONDITION: Readonly<Record<ConditionType, Status | null>> = {
  paused: 'paused',
  auto_paused: 'paused',
  failed: 'failed',
  stalled: 'failed',
  tests_failed: 'failed',
  contract: 'failed',
  partial: 'partial_failure',
  destination_failed: 'partial_failure',
  stale: 'stale',
  late: 'schedule_delay',
  late_start: 'schedule_delay',
  slow: 'sla_breach',
  empty: 'zero_qualified',
  anomaly: 'volume_fluctuation',
  drift: null,
  schema_changed: null,
  out_of_sequence: null,
};

/** Triggers with thresholds of their own have no condition, so their incidents give the status. */
const STATUS_OF_TRIGGER: ReadonlyMap<string, Status> = new Map([
  ['rows', 'volume_fluctuation'],
  ['slow', 'sla_breach'],
  ['rejected_rows', 'partial_failure'],
]);

export function statusesOf(source: StatusSource, destination = WHOLE): ShownStatuses {
  const { summary } = source;
  const found = [
    ...(summary.status
      ? conditionsOf(source, destination).flatMap((it) => showCondition(summary, it))
      : lastFailure(summary, destination)),
    ...(destination === WHOLE ? showIncidents(summary) : []),
    ...inProgress(source, destination),
  ];
  const [first = noFault(summary, destination), ...rest] = byPrecedence(found);
  return [first, ...rest];
}

/**
 * The resource as someone sees it who asks about one destination: that destination's statuses, and the resource's
 * own where they hold for every destination. A partial failure is the destination's only if it failed there.
 */
export function statusesAt(
  source: StatusSource & { statuses: ShownStatuses },
  destination: string,
): ShownStatuses {
  const own = statusesOf(source, destination);
  const isShared = ({ status, run_id }: ShownStatus) => {
    if (status === 'partial_failure') return own.some((it) => it.status === 'failed');
    if (status !== 'failed' && status !== 'zero_qualified')
      return status === 'stale' || status === 'volume_fluctuation';
    // Such as a run that failed before it reached any destination.
    return ![...source.summary.runs.values()].some(
      (run) => run.run_id === run_id && run.destinations.length > 0,
    );
  };
  const shared = source.statuses.filter(isShared);
  const faults = own.filter(({ status }) => status !== 'live' && status !== 'no_runs');
  const [first = own[0], ...rest] = byPrecedence([...faults, ...shared]);
  return [first, ...rest];
}

function byPrecedence(found: readonly ShownStatus[]): ShownStatus[] {
  return STATUSES.flatMap((status) => found.find((it) => it.status === status) ?? []);
}

/**
 * A destination shares the resource's pause, and its delays unless it has a schedule of its own or the delay is
 * another destination's. A resource shares its destinations' late starts.
 */
export function conditionsOf({ summary, settings }: StatusSource, destination: string): Condition[] {
  const all = summary.status?.conditions ?? [];
  const isShared = ({ type, destination_id }: Condition) => {
    if (destination === WHOLE) return type === 'late_start';
    if (destination_id !== null) return false;
    if (STATUS_OF_CONDITION[type] !== 'schedule_delay') return STATUS_OF_CONDITION[type] === 'paused';
    if (settings.destinations.has(destination)) return false;
    return type !== 'late' || !all.some((it) => it.type === type && it.destination_id !== null);
  };
  return all.filter((it) => isSameId(it.destination_id ?? WHOLE, destination) || isShared(it));
}

/** The aggregator keeps a long id of a destination or an event as its hash, and publishes that. */
export function isSameId(published: string, id: string): boolean {
  return published === id || (published.length === 32 && published === deriveId(id));
}

function show(status: Status, reason: string, run_id: string | null = null): ShownStatus {
  return { status, reason: cutText(reason, REASON_BYTES).replace(/\s+/g, ' '), run_id };
}

function showCondition(
  { runs }: ResourceSummary,
  { type, metric, reason, run_id }: Condition,
): ShownStatus[] {
  const status = (metric ?? 'volume') === 'volume' && STATUS_OF_CONDITION[type];
  const run = run_id === null ? undefined : [...runs.values()].find((it) => isSameId(run_id, it.run_id));
  return status ? [show(status, reason, run?.run_id ?? run_id)] : [];
}

function showIncidents({ incidents }: ResourceSummary): ShownStatus[] {
  return [...incidents.values()].flatMap(({ latest: last, report }) => {
    const { trigger = '', severity } = last?.attributes ?? {};
    const isShownAlready = trigger === 'failure' || STATUS_OF_CONDITION[trigger as ConditionType];
    const status = STATUS_OF_TRIGGER.get(trigger) ?? (severity === 'critical' && !isShownAlready && 'failed');
    return status ? show(status, report?.message ?? 'An incident is open', report?.run_id) : [];
  });
}

/** Until the aggregator has published a resource, as just after an upgrade, a failed run must not show as Live. */
function lastFailure({ runs }: ResourceSummary, destination: string): ShownStatus[] {
  const run = latest(runs, 'outcome', destination);
  const { status, error } = run ? figuresOf(run, destination) : {};
  if (!run || !status || !isFailed(status)) return [];
  const reason = `The last run ${status === 'partial' ? 'was delivered only in part' : status}`;
  const why = error?.message ? `: ${withoutOutput(error.message)}` : '';
  return [show(status === 'partial' ? 'partial_failure' : 'failed', reason + why, run.run_id)];
}

/** The last run to start, unless it has ended or gone silent. */
function inProgress({ summary, settings, asOf }: StatusSource, destination: string): ShownStatus[] {
  const run = latest(summary.runs, 'begun', destination);
  const isOpen = run && figuresOf(run, destination).status === 'started';
  return isOpen && asOf - run.heard_at <= settings.maxRuntimeMs
    ? [show('in_progress', 'A run is under way', run.run_id)]
    : [];
}

function noFault({ runs, status, profile }: ResourceSummary, destination: string): ShownStatus {
  const last = latest(runs, 'any', destination);
  if (!last && profile.resource_type === DASHBOARD_TYPE)
    return show('no_runs', 'A dashboard has no runs of its own');
  // The aggregator does not count historical writes.
  const isWritten = status?.has_completed === true || markOf(profile, 'written');
  if (!latest(runs, 'success', destination) && !(isWritten && (destination === WHOLE || !last)))
    return show('no_runs', last ? 'No run has completed yet' : 'No run has been reported yet');
  if (!status) return show('live', 'It has completed, but alerting has not reported on it yet');
  const mild = status.conditions?.find((it) => isSameId(it.destination_id ?? WHOLE, destination));
  if (mild) return show('live', mild.reason);
  const outcome = last && figuresOf(last, destination).status;
  if (outcome === 'completed') return show('live', 'The last run completed');
  return show(
    'live',
    outcome === 'skipped' || outcome === 'cancelled'
      ? `The last run was ${outcome}`
      : 'Nothing is wrong with it',
  );
}
