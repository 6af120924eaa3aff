/**
 * Runs that a scheduler makes as attempts at one piece of work. The status of such a run is not always how it
 * counts: a failure may be retried, and the parts that have completed so far may not be all of them.
 */
import { retryWithinMs } from '../../model/attributes.js';
import type { ReceivedEvent } from '../../model/event.js';
import { statusOf, timeOf } from '../../model/runs.js';
import { MINUTE } from '../../model/time.js';
import type { Resource } from '../resource.js';
import { Slice } from '../store.js';
import { amendRun } from './change.js';
import { failuresOf, hasFailed, hasOutcome, type RunChange, type TrackedRun } from './run.js';

/** What an enclosing run said of the resource's last attempt in it. */
export interface Settlement {
  parent_run_id: string;
  outcome: 'failed' | 'skipped' | 'completed';
  time: number;
  duration_ms: number | null;
}

/** Present, if empty, once the resource has had an attempt. */
export const settlements = new Slice<Settlement[]>('settlements');

/** A scheduler that runs parts one after another leaves less than this between them. */
const NEXT_PART_WAIT_MS = 10 * MINUTE;

export function isAttempt(resource: Resource, { attributes }: ReceivedEvent): boolean {
  return (attributes.attempt ?? attributes.retry_within ?? settlements.get(resource)) !== undefined;
}

/** For a status event that has just been added to its run, with its ids as they are stored. */
export function foldAttempt(
  resource: Resource,
  { run, gaveStatus, hadFailed }: RunChange,
  event: ReceivedEvent,
): void {
  const { now, runs } = resource;
  if (!settlements.get(resource)) settlements.set(resource, []);
  run.parent_run_id ??= event.parent_run_id;
  if (gaveStatus) {
    const within = retryWithinMs(event);
    const retries = within
      ? [...run.retries, { event_id: event.event_id, due_at: now + within }]
      : run.retries;
    run.retries = retries.filter((retry) =>
      failuresOf(run).some(({ event_id }) => event_id === retry.event_id),
    );
    // A part that is run again by hand has fixed nothing until it completes.
    if (hadFailed && run.parts.length > 0 && statusOf(run) === 'started') run.reported_streak ||= 1;
  }
  const siblings = runs.all.filter((other) => other !== run && other.parent_run_id === run.parent_run_id);
  if (siblings.some((other) => timeOf(other) > timeOf(run))) stopWaiting(run);
  for (const other of siblings) {
    if (timeOf(other) < timeOf(run) && awaitsRetry(other)) amendRun(resource, other, undefined, stopWaiting);
  }
}

export function awaitsRetry({ retries }: TrackedRun): boolean {
  return retries.some(({ due_at }) => due_at !== null);
}

/** The retry has begun, so these failures never count. */
function stopWaiting(run: TrackedRun): void {
  run.retries = run.retries.map(({ event_id }) => ({ event_id, due_at: null }));
}

/**
 * A run of parts that has no end of its own counts as completed between one part's end and the next one's start.
 * That must not end a failure, so it waits. Many producers never send the run's own end, so the wait has a limit.
 */
export function holdBetweenParts(resource: Resource, run: TrackedRun): void {
  run.held_until = lacksFailedPart(resource, run) ? resource.now + NEXT_PART_WAIT_MS : null;
}

/** Whether only its parts have completed it, and what failed in the run before has yet to report. */
function lacksFailedPart({ runs }: Resource, run: TrackedRun): boolean {
  if (run.status !== 'started' || statusOf(run) !== 'completed') return false;
  const previous = runs.findLast((other) => other !== run && hasOutcome(other));
  // Where each destination has runs of its own, no further part is to come.
  const leastParts = run.parent_run_id === null ? 2 : 1;
  if (!previous || !hasFailed(previous) || previous.parts.length < leastParts) return false;
  const done = new Set(run.parts.map((part) => part.destination_id));
  const failed = previous.parts.filter((part) => part.status === 'failed');
  if (failed.length === 0) return previous.status === 'failed';
  return failed.some((part) => !done.has(part.destination_id));
}
