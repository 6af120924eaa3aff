/** Tells each destination how deliveries to it go. `monitors/outages.ts` judges from that whether it is down. */
import { destinationPath } from '../../model/resource.js';
import { MINUTE } from '../../model/time.js';
import { alerts, mutes } from '../alerts/alert.js';
import { routesOf } from '../alerts/channels.js';
import { sameList } from '../limits.js';
import type { Resource } from '../resource.js';
import { storedId } from '../runs/change.js';
import { detailOf } from '../runs/detail.js';
import { hasOutcome, isCompleted, type RunChange, type TrackedRun } from '../runs/run.js';
import { Slice } from '../store.js';
import { quote } from './evidence.js';
import { pathsTo } from './paths.js';
import { breaksDependants } from './problem.js';
import { CAUSE_LIMITS, CAUSE_SKEW_MS } from './state.js';

/** `schemas/resource-entry.avsc` describes each field. */
interface FailedDelivery {
  destination_id: string;
  run_id: string;
  rules: string[];
}

/** While its deliveries to a destination complete, a resource reports one in each period of this length. */
const REPORT_PERIOD_MS = 5 * MINUTE;
/** How long after a failed delivery the news of a broken input may still be on its way. */
const INPUT_NEWS_MS = 15 * MINUTE;
/** Airflow's mapped tasks, and the parts that are pooled past the limit, are parts of a run and not places. */
const NOT_A_DESTINATION = /^(map_index=|others that )/;

const reported = new Slice<FailedDelivery[]>('failed_deliveries');

export function isDestination(id: string | null): id is string {
  return id !== null && !NOT_A_DESTINATION.test(id);
}

/** Whether both name destinations, and none in common. The one then says nothing of the other. */
export function wentElsewhere(run: TrackedRun, other: TrackedRun): boolean {
  if (run.parts.length === 0) return false;
  const idsOf = ({ parts }: TrackedRun) => parts.map((part) => part.destination_id).filter(isDestination);
  const [here, there] = [idsOf(run), idsOf(other)];
  return here.length > 0 && there.length > 0 && !here.some((id) => there.includes(id));
}

export function failedDestinations({ parts }: TrackedRun): string[] {
  return parts
    .map(({ status, destination_id }) => (status === 'failed' ? destination_id : null))
    .filter(isDestination)
    .slice(0, CAUSE_LIMITS.failedDestinations);
}

/** Where the runs failed that followed some short ones. Nowhere, while a destination's latest run is still a short one. */
export function failedRefills({ runs }: Resource, shortRuns: readonly string[]): string[] {
  const latest = shortRuns
    .flatMap((id) => runs.find(id) ?? [])
    .map((short) => runs.findLast((run) => hasOutcome(run) && !wentElsewhere(run, short)) ?? short);
  return latest.some(({ run_id }) => shortRuns.includes(run_id)) ? [] : latest.flatMap(failedDestinations);
}

export function hasFailedDeliveries(resource: Resource): boolean {
  return reported.mayExist(resource);
}

export function reportDelivery(resource: Resource, { run, event, gaveStatus }: RunChange): void {
  if (!gaveStatus || event?.event_type.endsWith('.completed') !== true) return;
  if (!isDestination(event.destination_id)) return;
  const id = storedId(event.destination_id);
  const periodStart = resource.now - (resource.now % REPORT_PERIOD_MS);
  const deliveredInPeriod = (other: TrackedRun) =>
    other !== run &&
    other.received_at >= periodStart &&
    other.parts.some(({ destination_id, status }) => destination_id === id && status === 'completed');
  if (!hasFailedDeliveries(resource) && resource.runs.findLast(deliveredInPeriod)) return;
  sendDelivered(resource, id);
}

function sendDelivered(resource: Resource, destinationId: string): void {
  resource.send(destinationPath(destinationId), { kind: 'delivered', body: { from: resource.path } });
}

export function reportFailedDeliveries(resource: Resource): void {
  const current = failedDeliveries(resource);
  // A completed run that names no destination counts for all of them.
  const latest = hasFailedDeliveries(resource) ? resource.runs.findLast(hasOutcome) : undefined;
  if (latest?.parts.length === 0 && isCompleted(latest))
    for (const { destination_id } of reported.get(resource) ?? []) sendDelivered(resource, destination_id);
  report(
    resource,
    current.filter((failure) => !followsBrokenInput(resource, failure)),
  );
}

/**
 * A broken input that has an incident explains a failure better than the destination does, if it broke first. Once
 * a report has stood for a while it stays: what arrives later, such as the failure of its own task, is an effect.
 */
function followsBrokenInput(resource: Resource, { destination_id, rules }: FailedDelivery): boolean {
  const open = rules.flatMap((id) => alerts.get(resource, id) ?? []);
  const hasStood = open.some(({ opened_at }) => resource.now - opened_at > INPUT_NEWS_MS);
  if (hasStood && reportedTo(resource, destination_id)) return false;
  const failingSince = Math.min(...open.map(({ first_at }) => first_at));
  return pathsTo(resource, null).some(
    ({ root }) =>
      root.incident_id !== null && breaksDependants(root) && root.since <= failingSince + CAUSE_SKEW_MS,
  );
}

/** For a resource that is being deleted. */
export function withdrawFailedDeliveries(resource: Resource): void {
  report(resource, []);
}

/** A failure counts once a rule announces it, and until that destination's own run completes. */
function failedDeliveries(resource: Resource): FailedDelivery[] {
  const found: FailedDelivery[] = [];
  for (const { type, destination_id, run_id } of resource.conditions) {
    if (type !== 'failed' || !isDestination(destination_id) || run_id === null) continue;
    const rules = announcingRules(resource, run_id);
    const known = reportedTo(resource, destination_id);
    if (rules.length > 0) found.push({ destination_id, run_id, rules });
    else if (known) found.push(known);
  }
  return found.slice(0, CAUSE_LIMITS.failedDestinations);
}

function reportedTo(resource: Resource, destinationId: string): FailedDelivery | undefined {
  return reported.get(resource)?.find((it) => it.destination_id === destinationId);
}

function announcingRules(resource: Resource, runId: string): string[] {
  return alerts.sorted(resource).flatMap(([id, { trigger, phase, evidence, held_until }]) => {
    const isOpen = trigger === 'failure' && phase === 'open' && evidence.includes(runId);
    return isOpen && held_until === null && !mutes.get(resource, id) ? id : [];
  });
}

function report(resource: Resource, after: FailedDelivery[]): void {
  const before = reported.get(resource) ?? [];
  if (before.length + after.length === 0) return;
  const left = before
    .filter(({ destination_id }) => !after.some((it) => it.destination_id === destination_id))
    .map((it) => ({ ...it, rules: [] }));
  const news = [...left, ...after.filter((it) => !before.some((known) => isSame(it, known)))];
  if (news.length === 0) return;
  for (const { destination_id, run_id, rules } of news) {
    const run = resource.runs.find(run_id);
    const failure = run && detailOf(resource, run)?.failure;
    const { error_type = null, error_message = null } = failure?.summary === destination_id ? failure : {};
    resource.send(destinationPath(destination_id), {
      kind: 'delivery_failed',
      body: {
        from: resource.path,
        rules,
        routes: routesOf(resource, rules),
        error_type,
        error_message: error_message && quote(error_message),
      },
    });
  }
  if (after.length > 0) reported.set(resource, after);
  else reported.delete(resource);
}

function isSame(a: FailedDelivery, b: FailedDelivery): boolean {
  return a.destination_id === b.destination_id && a.run_id === b.run_id && sameList(a.rules, b.rules);
}
