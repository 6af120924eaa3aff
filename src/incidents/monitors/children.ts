/**
 * Answers the work that failed inside a run: whether to wait for a retry, and where the log is. A run that is
 * no attempt passes the question on to its own parent. `runs/parents.ts` is the side that asks.
 */
import { runFamilyOf } from '../../model/catalogue.js';
import { retryWithinMs } from '../../model/attributes.js';
import type { PipelineEvent } from '../../model/event.js';
import { deriveId } from '../../model/ids.js';
import { statusOf } from '../../model/runs.js';
import { DAY, MINUTE } from '../../model/time.js';
import { recordEvidence } from '../causes/record.js';
import type { Bodies } from '../messages.js';
import type { Resource } from '../resource.js';
import { settlements } from '../runs/attempts.js';
import { findRun, storedId } from '../runs/change.js';
import { eventAbout } from '../runs/correct.js';
import { ANSWER_WAIT_MS, noteParent, parentOf } from '../runs/parents.js';
import { isRetried, type RunChange, type TrackedRun } from '../runs/run.js';
import { linkOf } from '../signals.js';
import { SliceMap } from '../store.js';
import type { Monitor } from './monitor.js';

type Question = Bodies['child_failed'];

interface Attempt {
  run_id: string;
  destination_id: string | null;
  has_retries: boolean;
  url: string | null;
}

/** By the id that their children know them by, which for a part of a run is not the run's. */
const attempts = new SliceMap<Attempt>('attempt');
/** Questions about a run that is not known yet, and those whose answer was to wait. */
const waiting = new SliceMap<{ question: Question; until: number; answered: boolean }>('waiting_child');

/** A hold ends by itself, in case the parent is deleted or never ends. */
const LONGEST_HOLD_MS = DAY;
/** The success of a retry may arrive before that of the work inside it. */
const AFTER_SUCCESS_MS = MINUTE;
const MOST = { attempts: 1000, waiting: 5000, depth: 8 };

export const children = {
  applies: (resource) => settlements.mayExist(resource) || waiting.mayExist(resource),
  events: {
    'prepared_table.tests_failed'(resource, event) {
      const run = findRun(resource, event);
      if (run) noteParent(resource, run, event, 'failed');
    },
  },
  messages: { child_failed: onQuestion },
  onRun(resource, change) {
    if (change.event?.attributes.attempt !== undefined) noteAttempt(resource, change, change.event);
    for (const [key, { question, until, answered }] of waiting.sorted(resource)) {
      if (until <= resource.now || answer(resource, question, answered) === 'released')
        waiting.delete(resource, key);
      else if (!answered && attempts.get(resource, question.run_id)) keep(resource, question, true);
    }
  },
} satisfies Monitor;

function noteAttempt(resource: Resource, { run, isNew }: RunChange, event: PipelineEvent): void {
  if (isNew) {
    for (const [id, { run_id }] of attempts.sorted(resource))
      if (!resource.runs.find(run_id)) attempts.delete(resource, id);
  }
  const id = event.attributes.part_run_id ?? run.run_id;
  const known = attempts.get(resource, id);
  if (!known && attempts.all(resource).size >= MOST.attempts) {
    // The instances of a mapped task are many, and only those of its latest run are likely to be asked about.
    for (const [other, { run_id }] of attempts.sorted(resource))
      if (run_id !== run.run_id) attempts.delete(resource, other);
    if (attempts.all(resource).size >= MOST.attempts) return;
  }
  const has_retries = known?.has_retries === true || retryWithinMs(event) !== undefined;
  const url = known?.url ?? linkOf(event);
  if (known?.has_retries === has_retries && known.url === url) return;
  const destination_id = event.destination_id && storedId(event.destination_id);
  attempts.set(resource, id, { run_id: run.run_id, destination_id, has_retries, url });
}

function onQuestion(resource: Resource, question: Question): void {
  const result = answer(resource, question, false);
  if (result === 'released') return;
  const expired = [...waiting.all(resource)].flatMap(([key, { until }]) =>
    until <= resource.now ? key : [],
  );
  for (const key of expired.sort()) waiting.delete(resource, key);
  if (waiting.all(resource).size < MOST.waiting) keep(resource, question, result === 'held');
  else reply(resource, question, { hold_ms: 0, url: null, runs: question.runs });
}

function keep(resource: Resource, question: Question, answered: boolean): void {
  const until = resource.now + (answered ? LONGEST_HOLD_MS : ANSWER_WAIT_MS);
  waiting.set(resource, deriveId(question.from, question.child_run_id), { question, until, answered });
}

/** `answered` says that the child has been told to wait already. */
function answer(resource: Resource, question: Question, answered: boolean): 'unknown' | 'held' | 'released' {
  const attempt = attempts.get(resource, question.run_id);
  const run = resource.runs.find(attempt?.run_id ?? question.run_id);
  if (!run && !answered) return 'unknown';
  const runs = [...question.runs, ...(run ? [run.run_id, run.parent_run_id ?? []].flat() : [])];
  const parent = attempt ? undefined : parentOf(resource, run?.run_id);
  if (parent && runs.length < MOST.depth) {
    resource.send(parent.resource, {
      kind: 'child_failed',
      body: { ...question, run_id: parent.run_id, runs },
    });
    return 'released';
  }
  if (run && attempt && !answered) noteFailure(resource, run, question);
  const hold_ms = run && attempt?.has_retries ? holdOf(resource, run, attempt) : 0;
  const isHeld = hold_ms === LONGEST_HOLD_MS;
  if (!isHeld || !answered) reply(resource, question, { hold_ms, url: attempt?.url ?? null, runs });
  return isHeld ? 'held' : 'released';
}

/** The hold lasts until the attempts are over: the latest has ended, and no other is to come. */
function holdOf({ runs }: Resource, run: TrackedRun, { destination_id }: Attempt): number {
  const isRetry = (other: TrackedRun) =>
    run.parent_run_id !== null && other.parent_run_id === run.parent_run_id;
  const latest = runs.findLast(isRetry) ?? run;
  const own =
    destination_id === null ? latest : latest.parts.find((it) => it.destination_id === destination_id);
  if (!own || (latest.stalled && statusOf(latest) === 'started')) return 0;
  if (own.status === 'completed') return AFTER_SUCCESS_MS;
  return own.status === 'started' || (own.status === 'failed' && isRetried(latest, own))
    ? LONGEST_HOLD_MS
    : 0;
}

/** So that the attempt's own incident has the error, on a channel that does not get the child's. */
function noteFailure(resource: Resource, run: TrackedRun, { from, time, error }: Question): void {
  if (error === null) return;
  const event = eventAbout(resource, run, {
    event_type: `${runFamilyOf(resource.ref.resource_type)}.failed`,
    event_time: time,
    task: from,
    error: { type: null, message: error, stack: null },
  });
  recordEvidence(resource, event, 'failed');
}

function reply(
  resource: Resource,
  { from, child_run_id }: Question,
  body: Omit<Bodies['parent_answer'], 'child_run_id'>,
): void {
  resource.send(from, { kind: 'parent_answer', body: { child_run_id, ...body } });
}
