/** Triggers that are a function of the latest runs, and so of the events and not of their order. */
import type { Rule } from '../../model/config/config.js';
import { statusOf } from '../../model/runs.js';
import type { Alert } from '../alerts/alert.js';
import { wentElsewhere } from '../causes/deliveries.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { destinationsOf } from '../runs/detail.js';
import { parentOf } from '../runs/parents.js';
import {
  beginsStreak,
  hasDelivered,
  hasFailed,
  hasOutcome,
  isCompleted,
  publicId,
  type TrackedRun,
} from '../runs/run.js';
import { plainReport, type Report } from '../signals.js';
import type { Firing, Trigger, Verdict } from './monitor.js';

/** What one run says to a rule. A skipped run, or one that lacks the metric, says nothing. */
export type Grade = 'faulty' | 'clean' | undefined;

interface RunTest {
  grade: (run: TrackedRun, rule: Rule, resource: Resource) => Grade;
  report: (run: TrackedRun, rule: Rule, resource: Resource) => Report;
}

export function runTrigger(test: RunTest): Trigger {
  return { evaluate: (resource, rule, alert) => evaluate(test, resource, rule, alert) };
}

/** Where each destination has runs of its own, a clean run to one says nothing while another's last is faulty. */
export function destinationTrigger({ grade, report }: RunTest): Trigger {
  function avoidsFault(run: TrackedRun, rule: Rule, resource: Resource): boolean {
    const { runs } = resource;
    if (run.parts.length === 0) return false;
    const clean = [run];
    const isClean = (id: string) => clean.some(({ parts }) => parts.some((it) => it.destination_id === id));
    for (const earlier of runs.all.slice(0, runs.all.indexOf(run)).reverse()) {
      if (destinationsOf(resource).every(isClean)) break;
      const found =
        earlier.historical || !runs.isRecent(earlier) ? undefined : grade(earlier, rule, resource);
      if (found === 'clean') clean.push(earlier);
      else if (found && clean.every((later) => wentElsewhere(later, earlier))) return true;
    }
    return false;
  }
  return runTrigger({
    grade(run, rule, resource) {
      const found = grade(run, rule, resource);
      return found === 'clean' && avoidsFault(run, rule, resource) ? undefined : found;
    },
    report,
  });
}

/**
 * `measure` gives what is wrong with a run in words, null if it is within the limit, or undefined if that is
 * not known. Any run can break a limit, and only a completed one shows that all is well.
 */
export function limitTrigger(
  measure: (run: TrackedRun, rule: Rule, resource: Resource) => string | null | undefined,
  detailsOf?: (run: TrackedRun) => Partial<Report>,
): Trigger {
  return destinationTrigger({
    grade(run, rule, resource) {
      const fault = measure(run, rule, resource);
      return fault ? 'faulty' : fault === null && hasDelivered(run) ? 'clean' : undefined;
    },
    report: (run, rule, resource) => ({
      ...plainReport(`${resource.title} ${measure(run, rule, resource) ?? ''}`, publicId(run)),
      ...detailsOf?.(run),
    }),
  });
}

/** A summary of the run, with the error that it gave. */
export function reportOfRun(summary: string, run: TrackedRun, error: Report | null | undefined): Report {
  const plain = plainReport(summary, publicId(run));
  return error ? { ...error, summary: plain.summary, run_id: plain.run_id } : plain;
}

/** Reads back from the newest run until it meets enough faulty runs in a row, or enough clean ones. */
function evaluate(test: RunTest, resource: Resource, rule: Rule, alert: Alert | undefined): Verdict {
  const { runs } = resource;
  const faultyNeeded = rule.trigger.type === 'failure' ? rule.trigger.consecutive : 1;
  // One clean run ends the wait of `for`, so that a retry pages nobody.
  const isPending = (alert?.phase ?? 'pending') === 'pending';
  const cleanNeeded = rule.for > 0 && isPending ? 1 : rule.recover_after;
  let faulty = 0;
  let clean = 0;
  let lastClean: TrackedRun | undefined;
  let faultArrived = 0;
  for (let index = runs.length - 1; index >= 0 && clean < cleanNeeded; index--) {
    const run = runs.at(index);
    const grade = run.historical ? undefined : test.grade(run, rule, resource);
    if (grade === 'clean') {
      if (!isPending && mayCrashAgain(resource, rule, index)) continue;
      lastClean ??= run;
      // No more clean runs will follow one that does not end.
      clean = run.streaming && !isCompleted(run) ? cleanNeeded : clean + 1;
      faulty = 0;
    } else if (grade === 'faulty' && runs.isRecent(run)) {
      // The same goes for a failure that waited for its parent's retry.
      if (isPending && clean > 0 && parentOf(resource, run.run_id)) continue;
      clean = 0;
      faulty++;
      faultArrived = Math.max(faultArrived, run.received_at);
      if (faulty + Math.max(0, run.reported_streak - 1) < faultyNeeded) {
        if (beginsStreak(run)) break;
        continue;
      }
      // A new rule does not open on a fault that was already recovering when the rule was written.
      if (!alert && lastClean && faultArrived < rule.changedAt) return 'undecided';
      return firingOf(test, resource, rule);
    }
  }
  if (!alert || (clean < cleanNeeded && alert.first_at <= runs.dropped.dropped_to)) return 'undecided';
  return lastClean && lastClean.place >= alert.last_at ? 'recovered' : 'retracted';
}

/**
 * A stream has no further runs to prove itself with. After a second crash in a row, or where the rule asks for more
 * than one clean run, it must stay up for as long as ends a streak. Its outputs hear only once that it is alive.
 */
function mayCrashAgain({ runs }: Resource, rule: Rule, position: number): boolean {
  const run = runs.at(position);
  if (!run.streaming || run.passed_on || statusOf(run) !== 'started' || beginsStreak(run)) return false;
  if (rule.recover_after > 1) return true;
  const [first, second] = runs.all.slice(0, position).filter(hasOutcome).slice(-2);
  return (
    first !== undefined &&
    second !== undefined &&
    hasFailed(first) &&
    hasFailed(second) &&
    !beginsStreak(second)
  );
}

/** The faulty runs since the rule last had enough clean ones. */
function firingOf(test: RunTest, resource: Resource, rule: Rule): Firing | 'undecided' {
  const { runs } = resource;
  const found: TrackedRun[] = [];
  for (let index = runs.length - 1, clean = 0; index >= 0 && clean < rule.recover_after; index--) {
    if (found.length === LIMITS.evidence) break;
    const run = runs.at(index);
    const grade = run.historical ? undefined : test.grade(run, rule, resource);
    if (grade !== undefined) clean = grade === 'clean' ? clean + 1 : 0;
    if (grade === 'faulty') found.push(run);
    if (grade !== undefined && beginsStreak(run)) break;
  }
  const [last] = found;
  const first = found.at(-1);
  if (!first || !last) return 'undecided';
  return {
    evidence: found.map((run) => run.run_id).reverse(),
    since: first.received_at,
    firstAt: first.place,
    lastAt: last.place,
    report: () => test.report(last, rule, resource),
  };
}
