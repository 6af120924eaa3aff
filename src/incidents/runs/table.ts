/**
 * A resource's runs by slot. Runs are nearly all of the aggregator's memory, and as objects they made the
 * garbage collector its largest cost. So an ordinary run is a row of numbers, and an object only during a step.
 */
import { LIMITS } from '../limits.js';
import { indexOfStatus, isOrdinary, STATUSES } from './ordinary.js';
import { TrackedRun } from './run.js';
import { compact, Uuid, type Id } from './uuid.js';

/** Of a full window, between two trims. */
export const SLOTS = LIMITS.runs + LIMITS.runsPerTrim;

/** The columns of a row. NaN stands for null, and a UUID takes four. */
const [FLAGS, PLACE, LEAD, TIME, STARTED_AT, RECEIVED_AT, LABELLED_AT] = [0, 1, 2, 3, 4, 5, 6];
const [DURATION, VOLUME, REJECTED, GENERATION, RUN_ID, EVENT_ID, COLUMNS] = [7, 8, 9, 10, 11, 15, 19];
/** `FLAGS` holds the index of the status below these. */
const [ALIVE, IS_OBJECT] = [8, 16];

/** The runs of the table that is in use, by slot, so that within a step a run is one object. A new turn forgets them. */
const current = { table: {}, turn: 0, runs: [] as TrackedRun[], turns: [] as number[] };

export class RunTable {
  private rows: number[] = [];
  /** What a row cannot hold, two for each slot: a run that is not ordinary, or else its ids that are not UUIDs. */
  private rest: (string | TrackedRun)[] | undefined = undefined;

  /** A change to the run lasts only if it is written. */
  read(slot: number): TrackedRun {
    const known = current.table === this && current.turns[slot] === current.turn && current.runs[slot];
    if (known) return known;
    const flags = this.rows[slot * COLUMNS + FLAGS] ?? 0;
    return this.remember(flags & IS_OBJECT ? (this.rest?.[2 * slot] as TrackedRun) : this.fromRow(slot));
  }

  placeOf(slot: number): number {
    return this.rows[slot * COLUMNS + PLACE] ?? NaN;
  }

  lastHeardOf(slot: number): number {
    return this.placeOf(slot) + (this.rows[slot * COLUMNS + LEAD] ?? NaN);
  }

  prefetch(slot: number): number {
    const { rows } = this;
    const at = slot * COLUMNS;
    return at < rows.length
      ? (rows[at] ?? 0) + (rows[at + (COLUMNS >> 1)] ?? 0) + (rows[at + COLUMNS - 1] ?? 0)
      : 0;
  }

  /** Returns how it is kept. */
  write(run: TrackedRun): 'row' | 'object' {
    const at = run.slot * COLUMNS;
    if (at >= this.rows.length) this.grow(run.slot + 1);
    const { rows } = this;
    this.remember(run);
    rows[at + PLACE] = run.place;
    rows[at + LEAD] = run.lead_ms;
    if (!isOrdinary(run)) {
      rows[at + FLAGS] = IS_OBJECT;
      (this.rest ??= [])[2 * run.slot] = run;
      return 'object';
    }
    if (this.rest && rows[at + FLAGS] === IS_OBJECT) this.rest[2 * run.slot] = '';
    rows[at + FLAGS] = indexOfStatus(run.status) | (run.alive_at === null ? 0 : ALIVE);
    rows[at + TIME] = run.time;
    rows[at + STARTED_AT] = run.started_at ?? NaN;
    rows[at + RECEIVED_AT] = run.received_at;
    rows[at + LABELLED_AT] = run.labelled_at;
    rows[at + DURATION] = run.duration_ms ?? NaN;
    rows[at + VOLUME] = run.volume ?? NaN;
    rows[at + REJECTED] = run.rejected ?? NaN;
    rows[at + GENERATION] = run.generation;
    this.writeId(at + RUN_ID, 2 * run.slot, (run.runId = compact(run.runId)));
    this.writeId(at + EVENT_ID, 2 * run.slot + 1, (run.eventId = compact(run.eventId)));
    return 'row';
  }

  private fromRow(slot: number): TrackedRun {
    const { rows } = this;
    const at = slot * COLUMNS;
    const flags = (rows[at + FLAGS] ?? 0) | 0;
    const run = new TrackedRun(this.readId(at + RUN_ID, 2 * slot), rows[at + RECEIVED_AT] ?? 0);
    run.eventId = this.readId(at + EVENT_ID, 2 * slot + 1);
    run.status = STATUSES[flags & (ALIVE - 1)] ?? 'started';
    run.alive_at = flags & ALIVE ? run.received_at : null;
    run.time = rows[at + TIME] ?? 0;
    run.started_at = orNull(rows[at + STARTED_AT] ?? NaN);
    run.labelled_at = rows[at + LABELLED_AT] ?? 0;
    run.lead_ms = rows[at + LEAD] ?? 0;
    run.duration_ms = orNull(rows[at + DURATION] ?? NaN);
    run.volume = orNull(rows[at + VOLUME] ?? NaN);
    run.rejected = orNull(rows[at + REJECTED] ?? NaN);
    run.generation = (rows[at + GENERATION] ?? 0) | 0;
    run.place = rows[at + PLACE] ?? 0;
    run.slot = slot;
    return run;
  }

  private readId(at: number, restAt: number): Id {
    const { rows } = this;
    const first = rows[at] ?? NaN;
    if (Number.isNaN(first)) return this.rest?.[restAt] as string;
    return new Uuid(first | 0, (rows[at + 1] ?? 0) | 0, (rows[at + 2] ?? 0) | 0, (rows[at + 3] ?? 0) | 0);
  }

  private writeId(at: number, restAt: number, id: Id): void {
    const { rows } = this;
    if (typeof id === 'string') {
      rows[at] = NaN;
      (this.rest ??= [])[restAt] = id;
      return;
    }
    rows[at] = id.a;
    rows[at + 1] = id.b;
    rows[at + 2] = id.c;
    rows[at + 3] = id.d;
  }

  private remember(run: TrackedRun): TrackedRun {
    if (current.table !== this) {
      current.table = this;
      current.turn++;
    }
    current.turns[run.slot] = current.turn;
    return (current.runs[run.slot] = run);
  }

  /** To 1 row, to 5, to a full window, and then by half. `push` would leave a third unused. */
  private grow(slots: number): void {
    const size = [1, 5, SLOTS].find((step) => step >= slots) ?? Math.ceil(1.5 * slots);
    this.rows = this.rows.concat(new Array<number>(size * COLUMNS - this.rows.length).fill(NaN));
  }
}

function orNull(value: number): number | null {
  return Number.isNaN(value) ? null : value;
}
