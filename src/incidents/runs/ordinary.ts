/** Nearly every run has only a status, times and counts. Such a run is logged in a short form. */
import type { Target } from '../../avro/target.js';
import type { Status } from '../../model/runs.js';
import { TrackedRun } from './run.js';
import { compact, Uuid, type Id } from './uuid.js';

/** In the order of the schema's symbols. */
export const STATUSES: readonly Status[] = ['started', 'skipped', 'completed', 'cancelled', 'failed'];

export function indexOfStatus(status: Status): number {
  let index = 0;
  while (index < STATUSES.length && STATUSES[index] !== status) index++;
  return index;
}

/** `schemas/ordinary-run.avsc` describes each field. */
export interface OrdinaryRun {
  run_id: string | null;
  run_uuid: Buffer | null;
  event_id: string | null;
  event_uuid: Buffer | null;
  status: Status;
  time: number;
  started_ms_before: number | null;
  received_ms_after: number;
  labelled_ms_after: number | null;
  lead_ms: number;
  alive: boolean;
  duration_ms: number | null;
  volume: number | null;
  rejected: number | null;
  generation: number;
}

/** Whether every field that the short schema lacks has its first value. A test holds this to the full schema. */
export function isOrdinary(run: TrackedRun): boolean {
  return (
    run.parts.length + run.capped.length + run.noted_at + run.reported_streak === 0 &&
    run.overran_ms + run.overran_sla_ms === 0 &&
    !(run.anonymous || run.historical || run.passed_on || run.stalled || run.detailed) &&
    !(run.final || run.streaming || run.up_to_date) &&
    run.parent_run_id === null &&
    run.held_until === null &&
    run.write === null &&
    run.counts.length === 0 &&
    run.retries.length === 0 &&
    run.tests === 'implied' &&
    run.progress === null &&
    (run.alive_at === null || run.alive_at === run.received_at) &&
    isWhole(run.duration_ms) &&
    isWhole(run.volume) &&
    isWhole(run.rejected)
  );
}

function isWhole(value: number | null): boolean {
  return value === null || (Number.isSafeInteger(value) && value < 2 ** 50);
}

/** Field by field, since this is done for nearly every event. A test holds it to the schema. */
export function writeOrdinary(target: Target, run: TrackedRun): Target {
  const { time, started_at, labelled_at } = run;
  writeId(target, compact(run.runId));
  writeId(target, compact(run.eventId));
  target.count(indexOfStatus(run.status));
  target.long(time, 'time');
  writeOptional(target, started_at === null ? null : time - started_at);
  target.long(run.received_at - time, 'received_at');
  writeOptional(target, labelled_at === 0 ? null : labelled_at - time);
  target.long(run.lead_ms, 'lead_ms');
  target.byte(run.alive_at === null ? 0 : 1);
  writeOptional(target, run.duration_ms);
  writeOptional(target, run.volume);
  writeOptional(target, run.rejected);
  target.long(run.generation, 'generation');
  return target;
}

function writeId(target: Target, id: Id): void {
  const isText = typeof id === 'string';
  if (target.present(isText)) target.string(id, 'id');
  target.present(!isText);
  if (!isText) id.writeTo(target);
}

function writeOptional(target: Target, value: number | null): void {
  if (target.present(value !== null)) target.long(value, 'run');
}

export function lengthen(short: OrdinaryRun): TrackedRun {
  const { time, started_ms_before, labelled_ms_after } = short;
  const run = new TrackedRun(idOf(short.run_id, short.run_uuid), time + short.received_ms_after);
  run.eventId = idOf(short.event_id, short.event_uuid);
  run.status = short.status;
  run.time = time;
  run.started_at = started_ms_before === null ? null : time - started_ms_before;
  run.labelled_at = labelled_ms_after === null ? 0 : time + labelled_ms_after;
  run.lead_ms = short.lead_ms;
  run.alive_at = short.alive ? run.received_at : null;
  run.duration_ms = short.duration_ms;
  run.volume = short.volume;
  run.rejected = short.rejected;
  run.generation = short.generation;
  return run;
}

function idOf(text: string | null, bytes: Buffer | null): Id {
  return bytes ? Uuid.fromBytes(bytes) : (text ?? '');
}
