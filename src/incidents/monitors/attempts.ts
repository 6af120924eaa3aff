/** Ends what `runs/attempts.ts` left open: when a wait is over, or when the enclosing run says how it went. */
import { orderTime, type ReceivedEvent } from '../../model/event.js';
import { statusOf, timeOf } from '../../model/runs.js';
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

export const attempts = {
  applies: (resource) => settlements.mayExist(resource) || mayHaveDestinations(resource),
  events: { 'run.settled': onSettled },
  // The enclosing run's verdict can arrive before the attempt that it is about.
  onRun(resource, { run, event }) {
    const settlement =
      event && settlements.get(resource)?.find((it) => it.parent_run_id === run.parent_run_id);
    if (settlement) settle(resource, settlement);
  },
  onJoin(resource, alias) {
    const theirs = settlements.get(alias);
    if (theirs && !settlements.get(resource)) settlements.set(resource, theirs);
  },
  timer: {
    dueAt: ({ runs }) => runs.all.reduce((due, run) => Math.min(due, deadlineOf(run)), Infinity),
    onDue(resource) {
      const run = resource.runs.all.find((it) => deadlineOf(it) <= resource.now);
      if (run) endWaits(resource, run, resource.now);
    },
  },
} satisfies Monitor;

function deadlineOf({ retries, held_until }: TrackedRun): number {
  return retries.reduce((due, { due_at }) => Math.min(due, due_at ?? Infinity), held_until ?? Infinity);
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
  if (parent_run_id === null || (outcome !== 'failed' && outcome !== 'skipped')) return;
  const settlement = { parent_run_id, outcome, time: orderTime(event) } as const;
  const known = settlements.get(resource) ?? [];
  if (known.some((it) => it.parent_run_id === parent_run_id && it.time >= settlement.time)) return;
  const others = known.filter((it) => it.parent_run_id !== parent_run_id);
  settlements.set(resource, [...others, settlement].slice(-LIMITS.runs));
  settle(resource, settlement);
}

function settle(resource: Resource, { parent_run_id, outcome, time }: Settlement): void {
  const run = resource.runs.findLast((it) => it.parent_run_id === parent_run_id && beginOf(it) <= time);
  if (!run || run.historical) return;
  if (outcome === 'failed' && awaitsRetry(run) && timeOf(run) <= time) endWaits(resource, run, Infinity);
  // One verdict for a run of many parts does not say which part it is about.
  if (run.parts.length > 0) return;
  const status = statusOf(run);
  if (status !== 'started' && !(status === 'completed' && outcome === 'skipped')) return;
  const event = correctRun(resource, run, outcome, {
    event_time: status === 'started' ? time : timeOf(run),
    message: `Its enclosing run ended with it ${outcome}`,
  });
  if (outcome === 'failed') recordEvidence(resource, event, outcome);
}
