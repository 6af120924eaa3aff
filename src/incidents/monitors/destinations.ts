/** How each destination's own latest run went. A run that names no destination counts for all of them. */
import type { Condition } from '../../model/resource-status.js';
import type { Part } from '../../model/runs.js';
import { DAY, formatDuration } from '../../model/time.js';
import { reportDelivery } from '../causes/deliveries.js';
import type { Resource } from '../resource.js';
import { destinationsOf, errorOf, mayHaveDestinations, removeDestination } from '../runs/detail.js';
import { hasOutcome, hasSucceeded, isCompleted, isRetried, type TrackedRun } from '../runs/run.js';
import { SliceMap } from '../store.js';
import { condition, type Monitor } from './monitor.js';

const FAILURES: readonly string[] = ['failed', 'stalled'];
const TYPES: readonly string[] = [...FAILURES, 'empty', 'slow'];

/** A destination is out of use after a month, or after a week once its last run has left the window. */
const UNUSED_MS = 35 * DAY;
const UNUSED_OUT_OF_WINDOW_MS = 8 * DAY;

/** For each destination that no run in the window names, a time by which its last run had arrived. */
const unusedSince = new SliceMap<number>('unused_destination');

export const destinations = {
  applies: mayHaveDestinations,
  onRun(resource, change) {
    reportDelivery(resource, change);
    if (change.completes) forgetUnused(resource);
  },
  conditions(resource, found) {
    const own = conditionsOfEach(resource);
    found.push(...own);
    // Where each destination has runs of its own, one's success must not hide another's failure.
    const failure = own.find(({ type }) => FAILURES.includes(type));
    const last = resource.runs.findLast(hasOutcome);
    if (!failure || !last || !isCompleted(last)) return;
    const { destination_id, since, run_id, detail } = failure;
    found.push(
      condition('destination_failed', `The last run to ${destination_id} failed`, since, { run_id, detail }),
    );
  },
} satisfies Monitor;

/** Only a later run shows that a destination is no longer used. One with a schedule is still expected. */
function forgetUnused(resource: Resource): void {
  const { now, settings } = resource;
  const runs = resource.runs.all;
  const usedAt = new Map<string | null, number>();
  for (const { parts, received_at } of runs)
    for (const part of parts) usedAt.set(part.destination_id, received_at);
  for (const id of destinationsOf(resource)) {
    const used = usedAt.get(id);
    const since = used ?? unusedSince.get(resource, id) ?? runs[0]?.received_at ?? now;
    const limit = Math.min(settings.forgetAfterMs, used === undefined ? UNUSED_OUT_OF_WINDOW_MS : UNUSED_MS);
    const forgets = now - since > limit && !settings.destinations.has(id);
    if (forgets) removeDestination(resource, id);
    if (used !== undefined) unusedSince.delete(resource, id);
    else if (unusedSince.get(resource, id) === undefined) unusedSince.set(resource, id, since);
  }
  for (const id of unusedSince.ids(resource))
    if (!destinationsOf(resource).includes(id)) unusedSince.delete(resource, id);
}

function conditionsOfEach(resource: Resource): Condition[] {
  const undecided = new Set(destinationsOf(resource));
  const found: Condition[] = [];
  for (const run of resource.runs.all.toReversed()) {
    if (undecided.size === 0 || (run.parts.length === 0 && hasOutcome(run))) return found;
    for (const part of run.historical ? [] : run.parts) {
      const hasEnded =
        part.status === 'started' ? run.stalled : ['completed', 'failed'].includes(part.status);
      if (hasEnded && !isRetried(run, part) && undecided.delete(part.destination_id ?? ''))
        found.push(...conditionsOf(resource, run, part));
    }
    // The parts of an attempt are all that its work has now. There may be fewer than before.
    if (run.parent_run_id !== null && hasSucceeded(run)) return found;
  }
  // The last runs of the rest have left the window, and what they showed still holds.
  const earlier = resource.conditions.filter(
    ({ type, destination_id }) => TYPES.includes(type) && undecided.has(destination_id ?? ''),
  );
  return [...found, ...earlier];
}

function conditionsOf(resource: Resource, run: TrackedRun, part: Part): Condition[] {
  const { status, destination_id, volume, duration_ms, started_at, time } = part;
  const about = { destination_id, run_id: run.run_id };
  if (status === 'started')
    return [condition('stalled', 'The last run went silent and never ended', time, about)];
  const sla = resource.profile.sla.ms ?? Infinity;
  const took = duration_ms ?? time - (started_at ?? time);
  const found: Condition[] = [];
  if (status === 'failed') {
    // A run keeps one error. Another destination keeps the one that it was first reported with.
    const known = resource.conditions.find(
      (it) => it.type === 'failed' && it.destination_id === destination_id && it.run_id === run.run_id,
    );
    const detail = errorOf(resource, run, destination_id) ?? known?.detail ?? null;
    found.push(condition('failed', 'The last run failed', time, { ...about, detail }));
  } else if (volume === 0) found.push(condition('empty', 'The last run completed with no rows', time, about));
  if (took > sla) {
    const what = `The last run took ${formatDuration(took)}, over its SLA of ${formatDuration(sla)}`;
    found.push(condition('slow', what, time, about));
  }
  return found;
}
