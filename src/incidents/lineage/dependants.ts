/** A resource as an input: who reads it, and which of them wait for its next write. */
import { orderTime, type ReceivedEvent } from '../../model/event.js';
import { deriveId } from '../../model/ids.js';
import { timeOf } from '../../model/runs.js';
import { LIMITS } from '../limits.js';
import type { Bodies, Message } from '../messages.js';
import type { Resource } from '../resource.js';
import { isWrite, type TrackedRun } from '../runs/run.js';
import { addWrite, firstArrivalAfter, type WriteSpan } from '../runs/write-log.js';
import { Slice, SliceMap } from '../store.js';

/** `schemas/resource-entry.avsc` describes each field, here and below. */
export interface Lineage {
  inputs: string[];
  outputs: string[];
  view: boolean;
  shown: string[] | null;
  sources: string[];
}

interface Subscriber {
  since: number | null;
  period: number;
  unanswered: number | null;
}

export const lineages = new Slice<Lineage>('lineage', { invalidates: 'status' });
const subscribers = new SliceMap<Subscriber>('subscriber', { outlivesDeletion: true });
/** Its `dataset.written` events. */
const writes = new Slice<WriteSpan[]>('writes', { invalidates: 'conditions' });
const loads = new Slice<string[]>('loads');

/** The subscribers that may be waiting, so that an input written every second does not walk 5,000 that are not. */
const waitingFor = new WeakMap<Resource, Set<string>>();

export function hasDependants(resource: Resource): boolean {
  return subscribers.all(resource).size > 0;
}

export function subscribersOf(resource: Resource): string[] {
  return subscribers.ids(resource);
}

export function sendToDependants(resource: Resource, message: Message): void {
  for (const path of subscribersOf(resource)) resource.send(path, message);
}

export function wasWritten(resource: Resource): boolean {
  return writes.get(resource) !== undefined;
}

/** Subscribes the sender, and answers its question if it has one. Returns whether it is a new dependant. */
export function addDependant(resource: Resource, { from, since, period, at_once }: Bodies['watch']): boolean {
  const { path } = resource;
  const shown = lineages.get(resource)?.shown;
  const known = subscribers.get(resource, from);
  if (shown && !known) resource.send(from, { kind: 'view', body: { from: path, inputs: shown } });
  const arrival = since === null || shown ? Infinity : firstWriteAfter(resource, since);
  const waits = since !== null && arrival === Infinity;
  // Messages are delivered by time, and one sent on a change of configuration can be ahead of a backlog.
  if (period >= (known?.period ?? 0)) {
    const unanswered = waits && known && known.since !== null ? (known.unanswered ?? known.period) : null;
    subscribers.set(resource, from, { since: waits ? since : null, period, unanswered });
    if (waits) waitingFor.get(resource)?.add(from);
  }
  if (arrival !== Infinity || at_once) {
    const written_at = arrival === Infinity ? null : arrival;
    resource.send(from, {
      kind: 'written',
      body: { from: path, period, written_at, at_once, overtaken: null },
    });
  }
  return !known;
}

export function removeDependant(resource: Resource, { from }: Bodies['unwatch']): void {
  subscribers.delete(resource, from);
}

/** Whether the event reports a load that an earlier one did, whatever time each gave it. */
function isKnownLoad(resource: Resource, { attributes }: ReceivedEvent): boolean {
  if (attributes.loaded_at === undefined) return false;
  const [known = [], load] = [loads.get(resource), deriveId(attributes.loaded_at)];
  if (known.includes(load)) return true;
  loads.set(resource, [...known, load].slice(-LIMITS.loads));
  return false;
}

export function recordWrite(resource: Resource, event: ReceivedEvent): 'recorded' | 'repeated' {
  if (isKnownLoad(resource, event)) return 'repeated';
  const time = orderTime(event);
  const spans = writes.get(resource) ?? [];
  addWrite(spans, time, resource.now, LIMITS.writeSpans);
  writes.set(resource, spans);
  announceWrite(resource, time);
  return 'recorded';
}

/** Takes in the writes of an alias, and its inputs if the resource knows of none. */
export function joinLineage(resource: Resource, alias: Resource): void {
  const [own, theirs] = [lineages.get(resource), lineages.get(alias)];
  if (theirs && !own?.inputs.length)
    lineages.set(resource, { ...theirs, shown: own?.shown ?? null, sources: own?.sources ?? [] });
  if (!wasWritten(alias)) return;
  const spans = writes.get(resource) ?? [];
  for (const { last, lag_ms } of writes.get(alias) ?? [])
    addWrite(spans, last, last + lag_ms, LIMITS.writeSpans);
  writes.set(resource, spans);
  loads.set(resource, [...(loads.get(resource) ?? []), ...(loads.get(alias) ?? [])].slice(-LIMITS.loads));
}

/** A changed run may have become a write, or have stopped being one. */
export function announceRun(resource: Resource, run: TrackedRun, wasWrite: boolean): void {
  if (!subscribers.mayExist(resource)) return;
  if (isWrite(run)) announceWrite(resource, timeOf(run));
  else if (wasWrite) sendToDependants(resource, { kind: 'unwritten', body: { from: resource.path } });
}

/** Each subscriber is sent one write per question, however often the input is written. */
function announceWrite(resource: Resource, time: number): void {
  // Making a view again moves no data.
  if (!hasDependants(resource) || lineages.get(resource)?.shown) return;
  let waiting = waitingFor.get(resource);
  if (!waiting) waitingFor.set(resource, (waiting = new Set(subscribersOf(resource))));
  for (const path of [...waiting].sort()) {
    const { since = null, period = 0, unanswered = null } = subscribers.get(resource, path) ?? {};
    if (since === null || time > since) waiting.delete(path);
    if (since === null) continue;
    // A period's id is its time. A write that was passed on from a slower partition can be older than that.
    const overtaken =
      unanswered !== null && resource.now < period ? { first_period: unanswered, time } : null;
    if (time > since) subscribers.set(resource, path, { since: null, period, unanswered: null });
    else if (!overtaken) continue;
    const body = { from: resource.path, period, written_at: resource.now, at_once: false, overtaken };
    resource.send(path, { kind: 'written', body });
  }
}

/** In a backlog the question can come long after the write, so this looks back. */
function firstWriteAfter(resource: Resource, since: number): number {
  const { runs } = resource;
  let arrival = Math.min(
    firstArrivalAfter(runs.dropped.writes, since),
    firstArrivalAfter(writes.get(resource) ?? [], since),
  );
  for (const run of runs.heardOfAfter(since)) {
    if (timeOf(run) > since && isWrite(run)) arrival = Math.min(arrival, run.received_at);
  }
  return arrival;
}
