/** Which of a run's requests, queries, stages and tasks failed first, and was not made good by a retry. */
import {
  isExpectedRefusal,
  isHarmless,
  KNOWN_STAGES,
  mayBeRetry,
  type FailedRequest,
} from '../../model/blame.js';
import type { RunAction } from '../../model/catalogue.js';
import { orderTime, type ReceivedEvent } from '../../model/event.js';
import type { LikelyCause } from '../../model/explanation.js';
import { cutText } from '../../model/text.js';
import type { Resource } from '../resource.js';
import { findRun } from '../runs/change.js';
import { detailOf } from '../runs/detail.js';
import { because } from '../signals.js';
import { editEvidence, evidenceOf, likelyCause, quote, type Step, type Try } from './evidence.js';
import { CAUSE_LIMITS } from './state.js';

const FIRST_TO_FAIL = 'The first to fail was the';

/** Harmless steps are left out on reading, since the run's error may arrive before them or after. */
export function firstFailedStep(resource: Resource, runId: string): LikelyCause | undefined {
  return evidenceOf(resource).steps.find((step) => {
    if (step.run_id !== runId) return false;
    const refusal = refusalOf(step);
    return !refusal || !isHarmless(refusal, reasonOf(resource, runId));
  })?.cause;
}

/** The request, if it got an expected refusal. Its evidence ends in a status only if it had no error of its own. */
function refusalOf({ name, cause }: Step): FailedRequest | undefined {
  const [label = ''] = name.split('\n');
  const opening = `${FIRST_TO_FAIL} ${label}: status `;
  if (!label.startsWith('request ') || !cause.evidence.startsWith(opening)) return undefined;
  const url = /^request \S+ (\S*\/\S+)$/.exec(label)?.[1] ?? null;
  const request = { status: Number(cause.evidence.slice(opening.length)), url, error: null };
  return isExpectedRefusal(request) ? request : undefined;
}

/** The run's own error, or else that of a stage or task that failed in it. */
function reasonOf(resource: Resource, runId: string): FailedRequest['error'] {
  const run = resource.runs.all.find(({ run_id }) => run_id === runId);
  const { error_type: type = null, error_message: message = null } =
    (run && detailOf(resource, run)?.failure) ?? {};
  if (type !== null || message !== null) return { type, message };
  const stage = evidenceOf(resource).steps.find(
    ({ run_id, name }) => run_id === runId && /^(stage|task)/.test(name),
  );
  return stage ? { type: null, message: stage.cause.evidence } : null;
}

export function recordStep(resource: Resource, event: ReceivedEvent, action: RunAction | undefined): void {
  const status = event.event_type === 'log.request' ? event.attributes.status : undefined;
  const failed = action
    ? action === 'failed'
    : event.error !== null || event.level === 'error' || Number(status) >= 400;
  // `stage.delivery_retrying` with no error is no success either.
  const succeeded = action ? action === 'completed' : !/^stage\..*(failed|retrying)$/.test(event.event_type);
  if (failed) recordFailedStep(resource, event, status);
  else if (succeeded) recordSuccess(resource, event);
}

/** A step that succeeds on a later attempt explains nothing. Remembering every success would cost a write each. */
function recordSuccess(resource: Resource, event: ReceivedEvent): void {
  const attempt = Number(event.attributes.attempt) || null;
  const { steps, made_good } = evidenceOf(resource);
  if (!mayBeRetry(attempt) || (attempt === null && steps.length === 0)) return;
  const run_id = runIdOfStep(resource, event);
  if (run_id === undefined || (attempt === null && !steps.some((step) => step.run_id === run_id))) return;
  const success = { run_id, name: retryKeyOf(event), time: orderTime(event) };
  const left = steps.filter((step) => !makesGood(success, { ...step, time: step.cause.time }));
  if (attempt === null && left.length === steps.length) return;
  Object.assign(editEvidence(resource), {
    steps: left,
    made_good: [...made_good.filter((it) => !makesGood(success, it)), success].slice(-CAUSE_LIMITS.steps),
  });
}

function makesGood(success: Try, earlier: Try): boolean {
  return success.run_id === earlier.run_id && success.name === earlier.name && success.time >= earlier.time;
}

function runIdOfStep(resource: Resource, event: ReceivedEvent): string | undefined {
  return event.run_id ?? (findRun(resource, event) ?? resource.runs.all.at(-1))?.run_id;
}

function recordFailedStep(resource: Resource, event: ReceivedEvent, status: string | undefined): void {
  const { steps: known, made_good } = evidenceOf(resource);
  const [run_id, name, time] = [runIdOfStep(resource, event), retryKeyOf(event), orderTime(event)];
  if (run_id === undefined || made_good.some((success) => makesGood(success, { run_id, name, time }))) return;
  const ofRun = known.filter((step) => step.run_id === run_id);
  const same = ofRun.find((step) => step.name === name);
  const why = event.error?.message ?? event.error?.type ?? (status && `status ${status}`);
  const evidence = because(`${FIRST_TO_FAIL} ${nameOfStep(event)}`, why);
  const added = { run_id, name, cause: likelyCause('first_failure', evidence, time) };
  if (same && byWeight(same, added) <= 0) return;
  const kept = [...ofRun.filter((step) => step !== same), added]
    .sort(byWeight)
    .slice(0, CAUSE_LIMITS.stepsPerRun);
  if (!kept.includes(added)) return;
  kept.sort((a, b) => a.cause.time - b.cause.time);
  const steps = [...known.filter((step) => step.run_id !== run_id), ...kept];
  editEvidence(resource).steps = steps.slice(-CAUSE_LIMITS.steps);
}

/** The earliest first, but expected refusals last, so that they cannot crowd out a real failure. */
function byWeight(a: Step, b: Step): number {
  return (
    Number(refusalOf(a) !== undefined) - Number(refusalOf(b) !== undefined) || a.cause.time - b.cause.time
  );
}

/** A known failure has a name of its own, such as `delivery_failed`, and is made good by `delivered`. */
function retryKeyOf(event: ReceivedEvent): string {
  const stage = /^stage\.(.*)/.exec(event.event_type)?.[1]?.replace(/[.-]/g, '_');
  const name = stage !== undefined && Object.hasOwn(KNOWN_STAGES, stage) ? 'stage' : nameOfStep(event);
  return event.destination_id === null ? name : `${name}\n${cutText(event.destination_id, 200)}`;
}

function nameOfStep({ event_type: type, attributes, message, task }: ReceivedEvent): string {
  const name = (kind: string, text: string | null) => cutText(quote(`${kind} ${text ?? ''}`), 200);
  if (type === 'log.query') return name('query', message);
  if (type.startsWith('stage.')) return name('stage', type.slice('stage.'.length));
  if (type !== 'log.request') return name('task', task);
  return name('request', attributes.url ? `${attributes.method ?? 'GET'} ${attributes.url}` : message);
}
