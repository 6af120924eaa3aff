/** Ends what `runs/attempts.ts` left open: when a wait is over, or when the enclosing run says how it went. */
import { orderTime, type ReceivedEvent } from '../../model/event.js';
import { statusOf, timeOf } from '../../model/runs.js';
import { MINUTE } from '../../model/time.js';
import { recordEvidence } from '../causes/record.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { awaitsRetry, settlements, type Settlement } from '../runs/attempts.js';
import { amendRun } from '../runs/change.js';
import { correctRun, eventAbout } from '../runs/correct.js';
import { mayHaveDestinations } from '../runs/detail.js';
import { applyLineage } from '../runs/fold.js';
import { beginOf, type TrackedRun } from '../runs/run.js';
import type { Monitor } from './monitor.js';

/** An attempt's own end has its rows and outputs, and may come just after that of the run around it. */
const OWN_END_WAIT_MS = 5 * MINUTE;

export const attempts = {
  applies: (resource) => settlements.mayExist(resource) || mayHaveDestinations(resource),
  events: { 'run.settled': onSettled },
  // The enclosing run's verdict can arrive before the attempt that it is about.
  onRun(resource, { run, event }) {
    const settlement = event && settlementOf(resource, run);
    if (settlement) settle(resource, settlement);
  },
  onJoin(resource, alias) {
    const theirs = settlements.get(alias);
    if (theirs && !settlements.get(resource)) settlements.set(resource, theirs);
  },
  timer: {
    dueAt: (resource) =>
      resource.runs.all.reduce(
        (due, run) => Math.min(due, deadlineOf(run), endIsLostAt(resource, run)),
        Infinity,
      ),
    onDue(resource) {
      const { runs, now } = resource;
      const waiting = runs.all.find((it) => deadlineOf(it) <= now);
      const unended = runs.all.find((it) => endIsLostAt(resource, it) <= now);
      const settlement = unended && settlementOf(resource, unended);
      if (waiting) endWaits(resource, waiting, now);
      else if (settlement) correct(resource, unended, settlement);
    },
  },
} satisfies Monitor;

function deadlineOf({ retries, held_until }: TrackedRun): number {
  return retries.reduce((due, { due_at }) => Math.min(due, due_at ?? Infinity), held_until ?? Infinity);
}

function settlementOf(resource: Resource, run: TrackedRun): Settlement | undefined {
  return settlements.get(resource)?.find((it) => it.parent_run_id === run.parent_run_id);
}

/** For an attempt that is still open, though the run around it has said that it completed. */
function endIsLostAt(resource: Resource, run: TrackedRun): number {
  const settlement =
    run.alive_at !== null && run.parts.length === 0 ? settlementOf(resource, run) : undefined;
  if (settlement?.outcome !== 'completed' || lastAttemptIn(resource, settlement) !== run) return Infinity;
  return timeOf(run) <= settlement.time
    ? Math.max(settlement.time, run.received_at) + OWN_END_WAIT_MS
    : Infinity;
}

function lastAttemptIn({ runs }: Resource, { parent_run_id, time }: Settlement): TrackedRun | undefined {
  return runs.findLast((it) => it.parent_run_id === parent_run_id && beginOf(it) <= time);
}

/** From now on the run counts as it stands, here and on its outputs. */
function endWaits(resource: Resource, run: TrackedRun, dueBy: number): void {
  const change = amendRun(resource, run, undefined, () => {
    if (run.retries.length > 0) run.received_at = resource.now;
    run.retries = run.retries.filter(({ due_at }) => due_at === null || due_at > dueBy);
    run.held_until = null;
  });
  applyLineage(resource, change, eventAbout(resource, run, { event_type: 'run.settled' }));
}

function onSettled(resource: Resource, event: ReceivedEvent): void {
  const { parent_run_id } = event;
  const { outcome } = event.attributes;
  if (parent_run_id === null || (outcome !== 'failed' && outcome !== 'skipped' && outcome !== 'completed'))
    return;
  const settlement = {
    parent_run_id,
    outcome,
    time: orderTime(event),
    duration_ms: event.metrics.duration_ms ?? null,
  } as const;
  const known = settlements.get(resource) ?? [];
  if (known.some((it) => it.parent_run_id === parent_run_id && it.time >= settlement.time)) return;
  const others = known.filter((it) => it.parent_run_id !== parent_run_id);
  settlements.set(resource, [...others, settlement].slice(-LIMITS.runs));
  settle(resource, settlement);
}

function settle(resource: Resource, settlement: Settlement): void {
  const { outcome, time } = settlement;
  const run = lastAttemptIn(resource, settlement);
  if (!run || run.historical || outcome === 'completed') return;
  if (outcome === 'failed' && awaitsRetry(run) && timeOf(run) <= time) endWaits(resource, run, Infinity);
  // One verdict for a run of many parts does not say which part it is about.
  if (run.parts.length > 0) return;
  const status = statusOf(run);
  if (status === 'started' || (status === 'completed' && outcome === 'skipped'))
    correct(resource, run, settlement);
}

function correct(resource: Resource, run: TrackedRun, { outcome, time, duration_ms }: Settlement): void {
  // Dated at the end of the run around it, an attempt would seem slow, and its outputs newer than their readers.
  const end = Math.min(time, beginOf(run) + Math.max(0, Math.round(duration_ms ?? Infinity)));
  const event = correctRun(resource, run, outcome, {
    event_time: statusOf(run) === 'started' ? end : timeOf(run),
    message: `Its enclosing run ended with it ${outcome}`,
  });
  if (outcome === 'failed') recordEvidence(resource, event, outcome);
}
