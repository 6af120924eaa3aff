import { COUNT_LIMITS, countProblem } from '../model/counts.js';
import { BadInput, describeProblem } from '../model/errors.js';
import { stamp, type DraftEvent, type ReceivedEvent, type WireEvent } from '../model/event.js';
import { checkEventSize, eventCodec } from '../avro/codecs.js';
import { EVENT_LIMITS, normaliseEvent } from '../model/event-rules.js';
import { resourceKey } from '../model/resource.js';
import { valueBytesOf, type LogRecord, type Outgoing } from './log.js';

/** The record that carries an event. Throws `BadInput` if the event is too large. */
export function eventRecord(event: DraftEvent, topic: 'events' | 'signals' = 'events'): Outgoing {
  const value = eventCodec.encode(event);
  checkEventSize(value);
  return { topic, key: resourceKey(event), value };
}

/** Reads values in Confluent's framing. Throws `BadInput` or `NotYet`. */
export interface RegistryFraming {
  decode(bytes: Buffer): WireEvent;
}

export type EventDecoder = (record: LogRecord) => { key: string; input: ReceivedEvent };

/** The `decode` of every topology that reads `events` or `signals`. The record's own key is not trusted. */
export function eventDecoder(registry?: RegistryFraming): EventDecoder {
  return (record) => {
    const wire = record.readValue?.(readOrdinary) ?? readValue(record.value, registry);
    // An item takes at least a byte, so only a large record can hold too many.
    const tooMany = valueBytesOf(record) > COUNT_LIMITS.items && countProblem(wire);
    const author = record.topic === 'signals' ? 'pipewatch' : 'producer';
    const problems = tooMany ? [tooMany] : normaliseEvent(wire, author);
    if (problems.length > 0)
      throw new BadInput('invalid_event', problems.slice(0, 10).map(describeProblem).join('; '));
    const event = stamp(wire as DraftEvent, () => positionId(record), record.time) as ReceivedEvent;
    event.received_at = record.time;
    return { key: resourceKey(event), input: event };
  };
}

function readOrdinary(bytes: Buffer, start: number, end: number): WireEvent | undefined {
  return end - start <= EVENT_LIMITS.bytes ? eventCodec.decodeInPlace(bytes, start, end) : undefined;
}

function readValue(bytes: Buffer | null, registry: RegistryFraming | undefined): WireEvent {
  if (bytes === null) throw new BadInput('not_avro', 'The record has no value. Send an Avro event.');
  checkEventSize(bytes);
  if (bytes[0] !== 0) return eventCodec.decode(bytes);
  if (registry) return registry.decode(bytes);
  const message = "The value has Confluent's framing, and no registry is set. Set SCHEMA_REGISTRY_URL.";
  throw new BadInput('unknown_schema', message);
}

/** The append time keeps ids apart when a topic is made anew and its offsets start again. */
function positionId({ topic, partition, offset, time }: LogRecord): string {
  return `${topic}-${partition}-${offset}-${time}`;
}
