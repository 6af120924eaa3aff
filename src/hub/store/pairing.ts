/** Gives each event the id of its run, by the model's `runWithoutId`. */
import { compareText } from '../../model/config/stored.js';
import {
  addEvent,
  newRun,
  pairableRuns,
  runWithoutId,
  STATUS_RANK,
  type IdentifiedRun,
} from '../../model/runs.js';
import type { StoredEvent } from './events.js';
import { TESTS_FAILED } from './run-record.js';

type Position = [orderTime: number, receivedAt: number, rank: number, eventId: string, offset?: number];

/** What pairing must remember of a resource, so that events which come in order need no look-up. */
export interface Pairing {
  /** The position of its last status event. */
  last?: Position;
  runs: IdentifiedRun[];
}

/** Starts that never end would pile up. Past this many, the oldest can no longer be closed. */
const MAX_OPEN_RUNS = 1000;

export type Assigned = [runId: string, event: StoredEvent];

export function isStatus({ run_action }: StoredEvent): boolean {
  return run_action !== undefined && run_action !== 'heartbeat';
}

/** False if an event sorts before one that is already paired, which may change the earlier pairs. */
export function canContinue({ last }: Pairing, events: readonly StoredEvent[]): boolean {
  return !last || events.every((event) => !isStatus(event) || compare(positionOf(event), last) > 0);
}

/** Leaves out the events that have no id, but for failed tests, which are then a run of their own. */
export function assignById(events: readonly StoredEvent[]): Assigned[] {
  return events.flatMap((event): Assigned[] => {
    const id = event.run_id ?? (event.event_type === TESTS_FAILED ? event.event_id : null);
    return id === null ? [] : [[id, event]];
  });
}

/** Pairs the events in the order of the `runs` view, and changes `pairing` in place. */
export function assignInOrder(pairing: Pairing, events: readonly StoredEvent[]): Assigned[] {
  const assigned = assignById(events.filter((event) => !isStatus(event)));
  for (const event of events.filter(isStatus).sort((a, b) => compare(positionOf(a), positionOf(b)))) {
    const { runs } = pairing;
    const found =
      event.run_id === null ? runWithoutId(runs, event) : runs.find((it) => it.run_id === event.run_id);
    const run = found ?? { ...newRun(), run_id: event.run_id ?? event.event_id };
    assigned.push([run.run_id, event]);
    pairing.last = positionOf(event);
    // A task's event changes no later pair.
    if (event.task !== null) continue;
    addEvent(run, event, event.run_action);
    pairing.runs = pairableRuns(found ? runs : [...runs, run]).slice(-MAX_OPEN_RUNS);
  }
  return assigned;
}

function positionOf(event: StoredEvent): Position {
  const { order_time, received_at, run_action = 'heartbeat', event_id, topic_offset } = event;
  return [
    order_time,
    received_at,
    run_action === 'heartbeat' ? -1 : STATUS_RANK[run_action],
    event_id,
    topic_offset,
  ];
}

/** The events of one batch have one arrival time, and the aggregator pairs them in the order of the log. */
function compare(a: Position, b: Position): number {
  return a[0] - b[0] || a[1] - b[1] || (a[4] ?? 0) - (b[4] ?? 0) || a[2] - b[2] || compareText(a[3], b[3]);
}
