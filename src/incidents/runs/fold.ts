/** Folds an event into the resource's runs, and returns what changed. */
import { isStreaming, isUpToDate } from '../../model/attributes.js';
import type { RunAction } from '../../model/catalogue.js';
import { orderTime, volumeOf, type ReceivedEvent } from '../../model/event.js';
import { addEvent, hasStatusEvent, isFailure, statusOf, timeOf, type Status } from '../../model/runs.js';
import { MINUTE } from '../../model/time.js';
import { LIMITS } from '../limits.js';
import { wasWritten } from '../lineage/dependants.js';
import { learnedInputs } from '../lineage/inputs.js';
import type { Resource } from '../resource.js';
import { reportOf } from '../signals.js';
import { Slice } from '../store.js';
import { foldAttempt, holdBetweenParts, isAttempt } from './attempts.js';
import { amendRun, findRun, newRunOf, runToAmend, storedId, storeRun, withStoredIds } from './change.js';
import {
  addDestination,
  addLineage,
  deleteDetail,
  detailOf,
  editDetail,
  newDetail,
  outsideInputs,
} from './detail.js';
import { passOn, publishPassedOn } from './pass-on.js';
import { isCompleted, isWrite, RunChange, type TrackedRun } from './run.js';
import { claimWrites } from './writes.js';

const TRAILING_HEARTBEAT_MS = MINUTE;

const backfills = new Slice<string[]>('backfills');

/** Undefined for a repeat, and for a run that is too old to say anything of the resource's health. */
export function foldStatus(
  resource: Resource,
  event: ReceivedEvent,
  action: Status,
  passedOn: boolean,
): RunChange | undefined {
  if (event.run_id === null && !event.historical) dropLoneHeartbeats(resource);
  const known = findRun(resource, event, action === 'started');
  const run = known ?? newRunOf(resource, event);
  if (event.historical && !run.historical) return undefined;
  const change = new RunChange(run);
  change.event = event;
  if (!known && action !== 'started') countUnwatchedEnd(resource, event);
  if (!known && isTooOld(resource, event, action)) return foldTooOld(resource, change, event, action);

  const stored = fitToRun(run, event, action);
  const added = addEvent(run, stored, action);
  if (stored.destination_id !== null && !event.historical) addDestination(resource, stored.destination_id);
  const status = statusOf(run);
  change.gaveStatus = added === 'status';
  if (change.gaveStatus) takeStatus(resource, change, event, action, passedOn);
  if (!passedOn && !event.historical && isAttempt(resource, event)) foldAttempt(resource, change, stored);
  if (change.gaveStatus && run.parts.length > 0 && !event.historical) holdBetweenParts(resource, run);
  const sized = change.before === action && status === action && keepOwnVolume(change, event, passedOn);
  run.passed_on ||= passedOn;
  if (change.gaveStatus && wasWritten(resource)) claimWrites(resource, change);
  const named = keepLineage(resource, change, stored);
  storeRun(resource, change, event);
  change.changed = added !== 'unchanged' || named || sized;
  if (!change.changed) return passedOn || hasStatusEvent(run, storedId(event.event_id)) ? undefined : change;

  if (passedOn && status !== change.before && (status === 'completed' || isFailure(status) || run.final))
    publishPassedOn(resource, event, status === 'completed');
  applyLineage(resource, change, stored);
  return change;
}

export function foldHeartbeat(resource: Resource, event: ReceivedEvent, passedOn: boolean): void {
  const run = runToAmend(resource, event);
  if (!run || trailsLatestEnd(resource, run, event)) return;
  const { progress, noted_at, streaming } = run;
  const isRunning = statusOf(run) === 'started';
  if (run.slot < 0) countUnwatchedEnd(resource, event);
  const named = keepLineage(resource, new RunChange(run), withStoredIds(event));
  const change = amendRun(resource, run, event, () => {
    run.streaming ||= isStreaming(event);
    run.passed_on ||= passedOn;
    // A repeat is no sign of life. The resource that passed a run on has its timers.
    if (isRunning && orderTime(event) > noted_at && !passedOn) {
      if (run.streaming) run.stalled = false;
      if (run.alive_at === null) run.received_at = resource.now;
      run.alive_at = resource.now;
    }
    if (progress === null || orderTime(event) >= noted_at) run.progress = volumeOf(event) ?? progress;
  });
  // A stream tells its outputs once that it is alive. A heartbeat after the end can add to what the end said.
  const isNews = isRunning ? run.streaming && (named || !streaming) : named || run.progress !== progress;
  if (isNews) applyLineage(resource, change, withStoredIds(event));
}

/** Without ids, a heartbeat that was under way when its run ended would begin a run that never ends. */
function trailsLatestEnd({ runs }: Resource, run: TrackedRun, event: ReceivedEvent): boolean {
  if (run.slot >= 0 || !run.anonymous || isStreaming(event)) return false;
  const ended = runs.findLast((it) => it.write === null && statusOf(it) !== 'started');
  return ended !== undefined && orderTime(event) <= timeOf(ended) + TRAILING_HEARTBEAT_MS;
}

/** A run that only heartbeats without ids have made stands in for the one that a start or an end now reports. */
function dropLoneHeartbeats(resource: Resource): void {
  for (const run of resource.runs.running) {
    if (!run.anonymous || run.event_id !== '' || run.parts.length > 0 || run.stalled || run.streaming)
      continue;
    resource.runs.remove(run);
    deleteDetail(resource, run);
  }
}

export function isStatus(event: ReceivedEvent, action: RunAction | undefined): action is Status {
  return action !== undefined && action !== 'heartbeat' && event.task === null;
}

/** Often only one event of a backfill says so, and not the first to arrive. */
export function isBackfill(resource: Resource, { trigger, run_id }: ReceivedEvent): boolean {
  return trigger === 'backfill' || (run_id !== null && backfills.get(resource)?.includes(run_id) === true);
}

/** Remembers a backfill, and takes back the run that its earlier events made, if they made one. */
export function foldBackfill(resource: Resource, { run_id }: ReceivedEvent): void {
  const known = backfills.get(resource) ?? [];
  if (run_id === null || known.includes(run_id)) return;
  backfills.set(resource, [...known, run_id].slice(-LIMITS.backfills));
  const run = resource.runs.find(run_id);
  if (!run) return;
  resource.queue(new RunChange(run));
  resource.runs.remove(run);
  deleteDetail(resource, run);
  // To the monitors it is a run that has stopped counting.
  Object.assign(run, {
    status: 'cancelled',
    parts: [],
    stalled: false,
    reported_streak: 0,
    streaming: false,
  });
}

/** A live start is kept while it may be of a run that hangs: that is, unless its end may have been dropped. */
function isTooOld({ runs }: Resource, event: ReceivedEvent, action: Status): boolean {
  const time = orderTime(event);
  return runs.isTooOld(time) && (action !== 'started' || event.historical || time <= runs.dropped.dropped_to);
}

/** It may still be news to the run's outputs, and a historical run still teaches baselines. */
function foldTooOld(resource: Resource, change: RunChange, event: ReceivedEvent, action: Status) {
  const detail = newDetail();
  addLineage(detail, event);
  addEvent(change.run, event, action);
  detail.failure = reportOf('', event);
  passOn(resource, change.run, detail, event);
  if (event.historical) return change;
  resource.runs.noteDropped(orderTime(event));
  return undefined;
}

/** A run that was never seen to start is taken for one of those that are only counted. */
function countUnwatchedEnd({ runs }: Resource, event: ReceivedEvent): void {
  if (runs.dropped.unwatched > 0 && !event.historical) runs.setUnwatched(runs.dropped.unwatched - 1);
}

/** Destinations past the limit are pooled by how they ended, so that a failure still counts. */
function fitToRun({ parts }: TrackedRun, event: ReceivedEvent, action: Status): ReceivedEvent {
  const stored = withStoredIds(event);
  const { destination_id } = stored;
  if (destination_id === null || parts.length < LIMITS.destinations) return stored;
  if (parts.some((part) => part.destination_id === destination_id)) return stored;
  // In a pool, its retry could not take the failure back.
  const mayBeRetried = action === 'failed' && event.attributes.attempt !== undefined;
  if (mayBeRetried && parts.length < 2 * LIMITS.destinations) return stored;
  return { ...stored, destination_id: action === 'started' ? null : `others that ${action}` };
}

function takeStatus(
  resource: Resource,
  { run, before, wasWrite }: RunChange,
  event: ReceivedEvent,
  action: Status,
  passedOn: boolean,
): void {
  const { now } = resource;
  const status = statusOf(run);
  run.historical = event.historical;
  run.up_to_date = status === 'skipped' && !event.historical && isUpToDate(event);
  if (action === 'failed' && (event.error ?? event.message ?? event.url ?? event.destination_id) !== null) {
    editDetail(resource, run).failure = reportOf(event.destination_id ?? '', event);
  }
  if (status !== 'started') {
    if (status !== before || (!wasWrite && isWrite(run))) run.received_at = now;
    run.alive_at = null;
    return;
  }
  const restarts =
    before !== 'started' || (run.stalled && action === 'started' && timeOf(run) > run.noted_at);
  if (restarts) {
    run.stalled = false;
    run.overran_ms = run.overran_sla_ms = 0;
  }
  if (restarts || run.alive_at === null) run.received_at = now;
  // The resource that passed a run on has its timers.
  if (!run.historical && !passedOn) run.alive_at = now;
}

/** A rebuild that covers an audience does not know its size. The audience's own event does, whichever is later. */
function keepOwnVolume({ run, volumeBefore }: RunChange, event: ReceivedEvent, passedOn: boolean): boolean {
  if (run.volume !== null || !(passedOn || run.passed_on)) return false;
  run.volume = volumeBefore ?? volumeOf(event) ?? null;
  return run.volume !== null;
}

/**
 * Stores the lineage that an event names, and returns whether any was new. In the usual case it is only the
 * inputs of a run that the event completes: those are learned at once, and need not be stored.
 */
function keepLineage(
  resource: Resource,
  { run, before, completes }: RunChange,
  event: ReceivedEvent,
): boolean {
  if (!event.inputs && !event.outputs && !event.covers) return false;
  const hasTargets = Boolean(event.outputs?.length) || Boolean(event.covers?.length);
  if (!run.detailed && !hasTargets && (completes || !event.inputs)) return false;
  const detail = editDetail(resource, run);
  if (before === 'completed' && resource.runs.findLast(isCompleted) === run)
    detail.inputs ??= learnedInputs(resource);
  return addLineage(detail, event);
}

/** Gives the change the lineage to learn, and passes the run on. */
export function applyLineage(resource: Resource, change: RunChange, event: ReceivedEvent): void {
  const { run } = change;
  const detail = detailOf(resource, run);
  const inputs = detail ? outsideInputs(detail) : event.inputs;
  const outputs = detail?.outputs;
  if ((inputs ?? outputs?.length) && resource.runs.findLast(isCompleted) === run)
    change.lineage = { inputs, outputs: outputs ?? [] };
  if (detail && detail.outputs.length + detail.covers.length > 0)
    passOn(resource, run, editDetail(resource, run), event);
}
