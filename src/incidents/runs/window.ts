/**
 * A resource's latest runs, oldest first. Each run has a numbered entry, its slot, so that an event logs
 * only its own run. A dropped run is not deleted: its slot is listed as free, and a later run overwrites it.
 */
import { observedTime, type ReceivedEvent } from '../../model/event.js';
import { STATUS_RANK, statusOf, timeOf } from '../../model/runs.js';
import { LIMITS } from '../limits.js';
import { Slice, type Store } from '../store.js';
import {
  beginOf,
  beginsStreak,
  catchesUp,
  hasFailed,
  hasOutcome,
  hasSucceeded,
  isBuild,
  isWrite,
  lastHeardOf,
  TrackedRun,
} from './run.js';
import { RunTable, SLOTS } from './table.js';
import { compact, hashOf, sameId, type Id } from './uuid.js';
import { addWrite, type WriteSpan } from './write-log.js';

/** What is left of the runs that were dropped. `schemas/resource-entry.avsc` describes each field. */
export interface DroppedRuns {
  dropped_to: number;
  built_from: number;
  writes: WriteSpan[];
  generation: number;
  free_slots: number[];
  unwatched: number;
  unwatched_at: number;
}

const droppedRuns = new Slice<DroppedRuns>('dropped');
const SLOT_NAMES = Array.from({ length: SLOTS }, (_, slot) => `run:${slot}`);

export function slotName(slot: number): string {
  return SLOT_NAMES[slot] ?? `run:${slot}`;
}

export function nothingDropped(): DroppedRuns {
  return {
    dropped_to: -1,
    built_from: -1,
    writes: [],
    generation: 0,
    free_slots: [],
    unwatched: 0,
    unwatched_at: 0,
  };
}

/** A mark is a run's slot, whether it is running, and a checksum of its id, in one small integer. */
const SLOT_BITS = 0x7ff;
const RUNNING = 0x800;
const CHECKSUM_BITS = 0x3ffff000;
const NO_RUNS: readonly TrackedRun[] = [];

export class RunWindow {
  readonly dropped: DroppedRuns;
  /** The resource's `labelled_at`, as far as the log has it. Each run carries it, which spares a head per event. */
  loggedLabelTime = 0;
  private readonly table = new RunTable();
  /** In the order of the runs. With these, an event reads only the run that it is about. */
  private readonly marks: number[] = [];
  private runningCount = 0;

  constructor(
    readonly store: Store,
    private readonly head: { labelled_at: number },
  ) {
    const dropped = (this.dropped = droppedRuns.get(this) ?? nothingDropped());
    const runs: TrackedRun[] = [];
    for (const [name, run] of store.entries.all()) {
      if (!(run instanceof TrackedRun)) continue;
      store.entries.release(name);
      head.labelled_at = Math.max(head.labelled_at, run.labelled_at);
      run.slot = Number(name.slice('run:'.length));
      run.place = lastHeardOf(run) - run.lead_ms;
      if (run.generation === dropped.generation || !dropped.free_slots.includes(run.slot)) runs.push(run);
    }
    for (const run of runs.sort(compareRuns)) {
      this.table.write(run);
      this.addMark(this.length, run, checksumOf(idOf(run.runId)));
    }
    dropped.free_slots = dropped.free_slots.filter((slot) => this.positionOf(slot) < 0);
    this.loggedLabelTime = head.labelled_at;
  }

  get length(): number {
    return this.marks.length;
  }

  /** The position must be in range. A run is one object for the rest of the step, and keeps a change only if it is `put`. */
  at(position: number): TrackedRun {
    return this.table.read((this.marks[position] ?? 0) & SLOT_BITS);
  }

  /** This reads every run. Where the newest few will do, use `findLast`. */
  get all(): readonly TrackedRun[] {
    return this.from(0);
  }

  /** Those that have started and not ended, the newest first. */
  get running(): readonly TrackedRun[] {
    if (this.runningCount === 0) return NO_RUNS;
    const running = new Array<TrackedRun>(this.runningCount);
    for (let position = this.length - 1, found = 0; found < running.length; position--)
      if ((this.marks[position] ?? RUNNING) & RUNNING) running[found++] = this.at(position);
    return running;
  }

  /** Those whose `lastHeardOf` is after the time. It reads no others. */
  heardOfAfter(time: number): TrackedRun[] {
    const { marks, table } = this;
    const runs = [];
    for (const mark of marks)
      if (table.lastHeardOf(mark & SLOT_BITS) > time) runs.push(table.read(mark & SLOT_BITS));
    return runs;
  }

  /** Reads the rows of the newest run and of the next. The result means nothing. */
  prefetch(): number {
    const { marks, table } = this;
    if (marks.length === 0) return 0;
    const free = this.dropped.free_slots;
    const next = free.length > 0 ? (free[free.length - 1] ?? 0) : marks.length;
    return (
      (marks[0] ?? 0) + table.prefetch((marks[marks.length - 1] ?? 0) & SLOT_BITS) + table.prefetch(next)
    );
  }

  find(runId: string): TrackedRun | undefined {
    const id = idOf(runId);
    const checksum = checksumOf(id);
    const { marks } = this;
    for (let position = marks.length - 1; position >= 0; position--) {
      if (((marks[position] ?? 0) & CHECKSUM_BITS) !== checksum) continue;
      const run = this.at(position);
      if (run.runId === runId || sameId(compact(run.runId), id)) return run;
    }
    return undefined;
  }

  /** Whether the runs after this one are all known. An open run that outlasted later ones is not recent. */
  isRecent(run: TrackedRun): boolean {
    return run.place >= this.dropped.dropped_to;
  }

  findLast(matches: (run: TrackedRun) => boolean): TrackedRun | undefined {
    const position = this.lastPosition(matches);
    const run = position < 0 ? undefined : this.at(position);
    return run && this.isRecent(run) ? run : undefined;
  }

  /** The latest failed run, unless one has succeeded since. */
  get lastFailure(): TrackedRun | undefined {
    const run = this.findLast(hasOutcome);
    return run && hasFailed(run) ? run : undefined;
  }

  /** Failures in a row, up to the newest run. */
  get streak(): number {
    const first = this.lastPosition((run) => hasSucceeded(run) || beginsStreak(run));
    const failures = this.from(Math.max(0, first)).filter(hasFailed);
    return failures.reduce((streak, run) => Math.max(streak + 1, run.reported_streak), 0);
  }

  /** The latest start of a build: every write up to then is built in. -1 if there never was one. */
  get builtFrom(): number {
    let latest = this.dropped.built_from;
    for (let position = this.length - 1; position >= 0; position--) {
      const run = this.at(position);
      if (run.place + run.lead_ms <= latest) break;
      if (catchesUp(run)) latest = Math.max(latest, beginOf(run));
    }
    return latest;
  }

  /** Whether a good run other than `except` lay between two times. It may be among those that were let go. */
  wasBuiltBetween(from: number, to: number, except?: TrackedRun): boolean {
    const { built_from } = this.dropped;
    if (built_from >= from && built_from < to) return true;
    return this.all.some(
      (run) => run !== except && isBuild(run) && beginOf(run) > from && lastHeardOf(run) < to,
    );
  }

  /** Whether a run that is not here, at this time, would come before all that the window has room for. */
  isTooOld(time: number): boolean {
    const { length } = this;
    if (length > 0 && time >= this.placeAt(length - 1)) return false;
    return time < (length < LIMITS.runs ? this.dropped.dropped_to : this.placeAt(length - LIMITS.runs));
  }

  /** For the end of a run that is too old to keep, so that its start is not taken for a run that hangs. */
  noteDropped(time: number): void {
    if (time <= this.dropped.dropped_to) return;
    this.dropped.dropped_to = time;
    this.saveDropped();
  }

  /** Open runs past the limit are only counted. This sets the count. */
  setUnwatched(count: number): void {
    this.dropped.unwatched = count;
    this.saveDropped();
  }

  /** Stores a run that is new or was changed in place. `cause` is the event that changed it, if one did. */
  put(run: TrackedRun, cause?: ReceivedEvent): void {
    const isNew = run.slot < 0;
    const checksum = isNew ? checksumOf((run.runId = idOf(run.runId))) : this.takeOut(run);
    const time = lastHeardOf(run);
    if (time !== run.place + run.lead_ms) {
      const isAhead = cause && cause.event_time > cause.received_at;
      run.place = Math.min(
        time,
        isAhead ? observedTime(cause, this.length > 0 ? this.placeAt(this.length - 1) : 0) : Infinity,
      );
      run.lead_ms = time - run.place;
    }
    if (isNew) this.assignSlot(run);
    let position = this.length;
    while (position > 0 && this.comesBefore(run, position - 1)) position--;
    this.addMark(position, run, checksum);
    run.labelled_at = this.loggedLabelTime = this.head.labelled_at;
    if (this.table.write(run) === 'row') this.store.entries.logNow(slotName(run.slot), run);
    else this.store.entries.log(slotName(run.slot), run);
  }

  remove(run: TrackedRun): void {
    this.takeOut(run);
    this.store.entries.log(slotName(run.slot), undefined);
    // Its entry may have been the only one with the latest time.
    this.loggedLabelTime = 0;
  }

  /** For a resource that is being deleted. */
  deleteAll(): void {
    for (const slot of [...this.marks.map((mark) => mark & SLOT_BITS), ...this.dropped.free_slots])
      this.store.entries.log(slotName(slot), undefined);
  }

  /**
   * Drops the runs that have left the window, once there are enough, and returns them. `spared` has yet to
   * be judged. Writes are remembered in up to `writeSpans`.
   */
  trim(spared: TrackedRun, writeSpans: number): TrackedRun[] | undefined {
    if (this.length < SLOTS) return undefined;
    const ended: TrackedRun[] = [];
    const open: TrackedRun[] = [];
    for (let position = 0; ended.length + open.length < this.length - LIMITS.runs; position++) {
      const run = this.at(position);
      if (run !== spared) (run.alive_at === null || run.stalled ? ended : open).push(run);
    }
    // The oldest open runs are the likeliest to hang, so it is the newest that go unwatched.
    const unwatched = open.slice(LIMITS.openRuns);
    if (ended.length < LIMITS.runsPerTrim && unwatched.length === 0) return undefined;
    const { dropped } = this;
    for (const run of ended) {
      dropped.dropped_to = Math.max(dropped.dropped_to, run.place);
      if (catchesUp(run)) dropped.built_from = Math.max(dropped.built_from, beginOf(run));
      if (isWrite(run)) addWrite(dropped.writes, timeOf(run), run.received_at, writeSpans);
    }
    for (const { alive_at } of unwatched)
      dropped.unwatched_at = Math.max(dropped.unwatched_at, alive_at ?? 0);
    dropped.unwatched += unwatched.length;
    const gone = ended.concat(unwatched);
    for (const run of gone) {
      if (run.slot >= SLOTS) this.remove(run);
      else dropped.free_slots.push(run.slot);
    }
    this.takeOutFree();
    dropped.generation++;
    this.saveDropped();
    return gone;
  }

  private saveDropped(): void {
    droppedRuns.set(this, this.dropped);
  }

  private assignSlot(run: TrackedRun): void {
    run.slot = this.dropped.free_slots.pop() ?? this.unusedSlot();
    run.generation = this.dropped.generation;
  }

  /** With none free, the slots in use are the first few, unless a run was removed. */
  private unusedSlot(): number {
    const { marks } = this;
    let slot = marks.length;
    if (marks.every((mark) => (mark & SLOT_BITS) < marks.length)) return slot;
    for (const taken = new Set(marks.map((mark) => mark & SLOT_BITS)); taken.has(slot);) slot--;
    return slot;
  }

  private addMark(position: number, run: TrackedRun, checksum: number): void {
    const mark = checksum | (run.alive_at === null ? 0 : RUNNING) | run.slot;
    if (mark & RUNNING) this.runningCount++;
    // `splice` is slow, and nearly every run is the last.
    if (position === this.length) this.marks.push(mark);
    else this.marks.splice(position, 0, mark);
  }

  /** Returns its checksum. */
  private takeOut(run: TrackedRun): number {
    const { marks } = this;
    const position = this.positionOf(run.slot);
    const mark = marks[position] ?? 0;
    if (mark & RUNNING) this.runningCount--;
    for (let later = position + 1; later < marks.length; later++) marks[later - 1] = marks[later] ?? 0;
    marks.pop();
    return mark & CHECKSUM_BITS;
  }

  private takeOutFree(): void {
    const { marks } = this;
    const free = this.dropped.free_slots;
    let kept = 0;
    for (const mark of marks) {
      if (!free.includes(mark & SLOT_BITS)) marks[kept++] = mark;
      else if (mark & RUNNING) this.runningCount--;
    }
    while (marks.length > kept) marks.pop();
  }

  private positionOf(slot: number): number {
    let position = this.length - 1;
    while (position >= 0 && ((this.marks[position] ?? 0) & SLOT_BITS) !== slot) position--;
    return position;
  }

  private lastPosition(matches: (run: TrackedRun) => boolean): number {
    let position = this.length - 1;
    while (position >= 0 && !matches(this.at(position))) position--;
    return position;
  }

  private from(first: number): TrackedRun[] {
    const runs = [];
    for (let position = first; position < this.length; position++) runs.push(this.at(position));
    return runs;
  }

  private placeAt(position: number): number {
    return this.table.placeOf((this.marks[position] ?? 0) & SLOT_BITS);
  }

  private comesBefore(run: TrackedRun, position: number): boolean {
    return (run.place - this.placeAt(position) || compareRuns(run, this.at(position))) < 0;
  }
}

function compareRuns(a: TrackedRun, b: TrackedRun): number {
  return (
    a.place - b.place || a.lead_ms - b.lead_ms || rankOf(a) - rankOf(b) || (a.run_id < b.run_id ? -1 : 1)
  );
}

function rankOf(run: TrackedRun): number {
  const status = statusOf(run);
  return STATUS_RANK[status === 'partial' ? 'failed' : status];
}

/** A new run's id is looked for and then stored. */
const last: { text: Id; id: Id } = { text: '', id: '' };

function idOf(text: Id): Id {
  if (text !== last.text) last.id = compact((last.text = text));
  return last.id;
}

function checksumOf(id: Id): number {
  return (hashOf(id) >>> 2) & CHECKSUM_BITS;
}
