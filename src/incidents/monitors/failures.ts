/** Runs that fail, and failures in a row. */
import { CHILDREN_FAILED } from '../../model/catalogue.js';
import type { ReceivedEvent } from '../../model/event.js';
import { timeOf } from '../../model/runs.js';
import { SECOND } from '../../model/time.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { amendRun, runToAmend } from '../runs/change.js';
import { correctRun } from '../runs/correct.js';
import { describeStall, detailOf, editDetail, errorOf } from '../runs/detail.js';
import {
  beginOf,
  hasFailed,
  hasSucceeded,
  isCompleted,
  outcomeOf,
  publicId,
  type RunChange,
  type TrackedRun,
} from '../runs/run.js';
import { emitSignal, plainReport, reportOf, type Report } from '../signals.js';
import { Slice } from '../store.js';
import { condition, type Monitor } from './monitor.js';
import { reportOfRun, runTrigger } from './run-trigger.js';

const STREAK_TO_REPORT = 3;
/** A run that only wraps another ends this soon after it. */
const WRAPPER_END_MS = 5 * SECOND;

/** Present once the current streak has had its signal. */
const streakReported = new Slice<true>('streak_reported');

export const failures = {
  onRun,
  events: { 'run.consecutive_failures': onReportedStreak },
  conditions(resource, found) {
    const run = resource.runs.lastFailure;
    if (!run) return;
    const outcome = outcomeOf(run);
    const about = { run_id: run.run_id, detail: errorOf(resource, run) };
    if (outcome === 'stalled')
      found.push(
        condition(outcome, 'The last run went silent and never ended', run.place, { run_id: run.run_id }),
      );
    else if (outcome === 'partial')
      found.push(condition(outcome, 'The last run was delivered only in part', run.place, about));
    else found.push(condition('failed', 'The last run failed', run.place, about));
  },
  triggers: {
    failure: runTrigger({
      grade(run, _rule, resource) {
        if (hasSucceeded(run)) return avoidsFailure(resource, run) ? undefined : 'clean';
        // A stall is not over because the run has now failed with a retry left.
        if (run.stalled && outcomeOf(run) === 'retrying') return 'faulty';
        const isOwnFailure =
          hasFailed(run) && detailOf(resource, run)?.failure?.error_type !== CHILDREN_FAILED;
        return isOwnFailure ? 'faulty' : undefined;
      },
      report: (run, _rule, resource) => reportFailure(resource, run),
    }),
  },
} satisfies Monitor;

/** Where each destination has runs of its own, a success at one says nothing while another is failing. */
function avoidsFailure({ conditions, runs }: Resource, { parts }: TrackedRun): boolean {
  if (parts.length === 0) return false;
  return conditions.some(
    ({ type, destination_id, run_id }) =>
      (type === 'failed' || type === 'stalled') &&
      destination_id !== null &&
      !parts.some((part) => part.destination_id === destination_id) &&
      runs.find(run_id ?? '')?.parts.length === 1,
  );
}

function onRun(resource: Resource, { run, event, hadFailed, wasHeld }: RunChange): void {
  if (event && run.passed_on) skipWrappers(resource, run);
  const failed = hasFailed(run);
  if (!event && failed === hadFailed && !run.streaming && !wasHeld) return;
  if (failed === (streakReported.get(resource) ?? false)) return;
  const { streak } = resource.runs;
  if (!failed) {
    // A retry that starts does not end the streak, or its failure would report it a second time.
    if (streak < STREAK_TO_REPORT && hasSucceeded(run)) streakReported.delete(resource);
  } else if (streak >= STREAK_TO_REPORT) {
    streakReported.set(resource, true);
    // One run can end a streak and begin the next within a millisecond.
    emitSignal(resource, 'run.consecutive_failures', resource.now, `${run.run_id} ${run.event_id}`, {
      run_id: publicId(run),
      message: `${resource.title} has failed ${streak} times in a row`,
      metrics: { consecutive_failures: streak },
    });
  }
}

/**
 * An engine may report one statement as a run within a run, both writing the table, and complete the outer one
 * though the inner has failed. That built nothing. Either may arrive first.
 */
function skipWrappers(resource: Resource, changed: TrackedRun): void {
  const wraps = (outer: TrackedRun, inner: TrackedRun) =>
    inner.final &&
    hasFailed(inner) &&
    outer.passed_on &&
    isCompleted(outer) &&
    beginOf(outer) <= beginOf(inner) &&
    Math.abs(timeOf(outer) - timeOf(inner)) <= WRAPPER_END_MS;
  const { all } = resource.runs;
  for (const outer of all.filter(
    (it) => wraps(it, changed) || (it === changed && all.some((inner) => wraps(it, inner))),
  )) {
    correctRun(resource, outer, 'skipped', {
      event_time: timeOf(outer),
      message: 'A write within it failed',
    });
  }
}

/** For a producer that counts its own failures, and may not have reported each. */
function onReportedStreak(resource: Resource, event: ReceivedEvent): void {
  const latest = resource.runs.all.at(-1);
  const run = event.run_id === null && latest && hasFailed(latest) ? latest : runToAmend(resource, event);
  if (!run) return;
  const count = Math.round(event.metrics.consecutive_failures ?? STREAK_TO_REPORT);
  streakReported.set(resource, true);
  amendRun(resource, run, event, () => {
    run.reported_streak = Math.max(run.reported_streak, Math.min(count, LIMITS.runs), 1);
    if (event.error ?? event.message) editDetail(resource, run).failure ??= reportOf('', event);
  });
}

function reportFailure(resource: Resource, run: TrackedRun): Report {
  const outcome = outcomeOf(run);
  if (outcome === 'stalled') return plainReport(describeStall(resource), publicId(run));
  const error = detailOf(resource, run)?.failure;
  const { streak } = resource.runs;
  const verb = outcome === 'partial' ? 'partly failed' : 'failed';
  const where = error?.summary ? ` at ${error.summary}` : '';
  const count = streak >= LIMITS.runs ? `${LIMITS.runs} or more` : streak;
  return reportOfRun(
    `${resource.title} ${verb}${where}${streak > 1 ? ` (${count} runs in a row)` : ''}`,
    run,
    error,
  );
}
