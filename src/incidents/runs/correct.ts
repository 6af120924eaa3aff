/** Overrides the outcome that a producer reported for a run, when another run shows it to be wrong. */
import { runFamilyOf } from '../../model/catalogue.js';
import { draftEvent, type EventFields, type ReceivedEvent } from '../../model/event.js';
import { deriveId } from '../../model/ids.js';
import type { Resource } from '../resource.js';
import { publishSignal } from '../signals.js';
import { foldStatus } from './fold.js';
import type { TrackedRun } from './run.js';

/** Folds in a final end, and returns it. As a signal, it corrects the Hub, the warehouse and the traces too. */
export function correctRun(
  resource: Resource,
  run: TrackedRun,
  outcome: 'failed' | 'skipped' | 'completed',
  { event_time, message }: Pick<ReceivedEvent, 'event_time' | 'message'>,
): ReceivedEvent {
  const event_type = `${runFamilyOf(resource.ref.resource_type)}.${outcome}`;
  const event = eventAbout(resource, run, { event_type, event_time, message, attributes: { final: 'true' } });
  // The fold publishes what changes a run that was passed on.
  if (!run.passed_on) publishSignal(resource, { ...event });
  const change = foldStatus(resource, event, outcome, run.passed_on);
  if (change) resource.queue(change);
  return event;
}

export function eventAbout(
  { ref, step, now }: Resource,
  { run_id, parent_run_id }: TrackedRun,
  fields: Omit<EventFields, 'resource_id'>,
): ReceivedEvent {
  const event_id = deriveId(step.key, run_id, fields.event_type);
  const event = draftEvent({ ...ref, run_id, parent_run_id, ...fields });
  return { ...event, event_id, event_time: event.event_time ?? now, received_at: now };
}
