/** The warehouse's table of events, as the Hub reads it. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RunAction } from '../../model/catalogue.js';
import { draftEvent, type EventFields, type ReceivedEvent } from '../../model/event.js';
import { MINUTE } from '../../model/time.js';
import { selectRows, type Parameters, type RunSql } from './sql.js';

export const EVENTS = 'observability_events';
export const STATUSES = 'resource_statuses';

export interface StoredEvent extends ReceivedEvent {
  order_time: number;
  run_action: RunAction | undefined;
  is_signal: boolean;
  /** 0 in a row that an earlier version stored. */
  topic_offset: number;
  /**
   * Its row id, once it has been read back. Rows are added in the order of the log, so among one resource's events
   * this is the order of sending, which settles a tie in time. Row ids keep their order but not their values.
   */
  place: number;
}

interface EventRow extends EventFields {
  received_at: number;
  order_time: number;
  run_action?: RunAction | null;
  is_signal: boolean;
  topic_offset?: number | null;
  place?: number;
  error_type?: string | null;
  error_message?: string | null;
  error_stack?: string | null;
}

/** Reads a row's JSON, whether on its way to the table or back from it. */
export function eventOfRow(json: string): StoredEvent {
  const row = JSON.parse(json) as EventRow;
  const { error_type: type = null, error_message: message = null, error_stack: stack = null } = row;
  const event = draftEvent(row) as StoredEvent;
  if ((type ?? message ?? stack) !== null) event.error = { type, message, stack };
  event.received_at = row.received_at;
  event.order_time = row.order_time;
  event.run_action = row.run_action ?? undefined;
  event.is_signal = row.is_signal;
  event.topic_offset = row.topic_offset ?? 0;
  event.place = row.place ?? 0;
  return event;
}

export function oldestFirst(a: StoredEvent, b: StoredEvent): number {
  return a.order_time - b.order_time || a.place - b.place;
}

const TIMES = ['event_time', 'received_at', 'order_time', 'started_at'];

/**
 * The events whose row ids `which` selects, in no order. Finding rows first, by their narrow columns, spares
 * DuckDB from expanding the wide ones of every row that it passes over.
 */
export async function readEvents(
  runSql: RunSql,
  which: string,
  parameters: Parameters,
): Promise<StoredEvent[]> {
  const times = TIMES.map((name) => `epoch_ms(${name}) AS ${name}`).join(', ');
  const columns = `rowid AS place, * EXCLUDE (hub_flush, hub_words) REPLACE (${times})`;
  const [rows] = await runSql<[string[]]>(
    `SELECT to_json(found)::VARCHAR FROM (${selectRows(columns, EVENTS, which)}) AS found`,
    parameters,
  );
  const events: StoredEvent[] = [];
  for (const row of rows) {
    // A preview reads tens of thousands, and other requests must get in between.
    if (events.push(eventOfRow(row)) % 1000 === 0) await nextTurn();
  }
  return events;
}

/** The text that a search matches. It is a stored column, because building it costs more than searching it. */
export const WORDS = `lower(concat_ws(' ', event_type, resource_type || '/' || resource_id, resource_name, run_id,
  parent_run_id, task, destination_id, message, error_type, error_message, actor, component, source, trigger,
  attributes, labels, event_id, error_stack))`;

const STEP_MS = MINUTE;

/** How many events the table has in each minute, so that a search can go back by slices of a known size. */
export class EventHistogram {
  private readonly counts = new Map<number, number>();
  private newestFirst: number[] | undefined;

  static async of(runSql: RunSql): Promise<EventHistogram> {
    const [steps, counts] = await runSql<[number[], number[]]>(
      `SELECT (epoch_ms(order_time) // ${STEP_MS})::DOUBLE, count(*)::DOUBLE FROM ${EVENTS} GROUP BY ALL`,
    );
    const histogram = new EventHistogram();
    steps.forEach((step, index) => histogram.add(step * STEP_MS, counts[index]));
    return histogram;
  }

  add(time: number, count = 1): void {
    const step = Math.floor(time / STEP_MS);
    const before = this.counts.get(step);
    if (before === undefined) this.newestFirst = undefined;
    this.counts.set(step, (before ?? 0) + count);
  }

  /** The start of a slice that ends at `end` and has about so many events. 0 if none is earlier. */
  sliceStart(end: number, events: number): number {
    this.newestFirst ??= [...this.counts.keys()].sort((a, b) => b - a);
    let count = 0;
    for (const step of this.newestFirst) {
      if (step * STEP_MS > end) continue;
      if (count >= events) return (step + 1) * STEP_MS;
      count += this.counts.get(step) ?? 0;
    }
    return 0;
  }
}
