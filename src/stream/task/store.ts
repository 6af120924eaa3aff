import { changeKey, type ChangeWriter } from '../changelog.js';
import { Fatal } from '../faults.js';
import { Heap } from '../heap.js';
import { RecordBuffer } from '../record-buffer.js';
import type { Entries, KeyState, Shape, Topology } from '../topology.js';

type EntryWriter<T extends Shape> = (cell: Cell<T>, name: string, entry: T['entry'] | undefined) => void;

/** The state of one key, and which parts of it changed since the last commit. */
export class Cell<T extends Shape> implements KeyState<T>, Entries<T['entry']> {
  state: T['state'] | undefined = undefined;
  memo: T['memo'] | undefined = undefined;
  dueAt = Infinity;
  /** Its sort key in the heap: never later than `dueAt`, and often an old deadline that has been met. */
  heapTime = Infinity;
  heapIndex = -1;
  /** Whether the store's map holds it. A key that never saves anything is never put there. */
  kept = false;
  headChanged = false;
  /** Most keys change one entry between two commits, and so need no map. */
  firstChanged: string | undefined = undefined;
  firstEntry: T['entry'] | undefined = undefined;
  othersChanged: Map<string, T['entry'] | undefined> | undefined = undefined;
  queued = false;
  /** What the keys of its entries begin with. */
  entryPrefix: string | undefined = undefined;
  private stored: Map<string, T['entry']> | undefined = undefined;

  constructor(
    readonly key: string,
    private readonly writeEntry: EntryWriter<T>,
  ) {}

  get entries(): Entries<T['entry']> {
    return this;
  }

  get size(): number {
    return this.stored?.size ?? 0;
  }

  get(name: string): T['entry'] | undefined {
    return this.stored?.get(name);
  }

  set(name: string, entry: T['entry']): void {
    this.load(name, entry);
    this.log(name, entry);
  }

  load(name: string, entry: T['entry']): void {
    (this.stored ??= new Map()).set(name, entry);
  }

  delete(name: string): void {
    if (this.stored?.delete(name)) this.log(name, undefined);
  }

  all(): IterableIterator<[string, T['entry']]> {
    return (this.stored ?? new Map<string, T['entry']>()).entries();
  }

  log(name: string, entry: T['entry'] | undefined): void {
    if (!this.othersChanged) this.firstChanged ??= name;
    if (name === this.firstChanged) this.firstEntry = entry;
    else (this.othersChanged ??= new Map()).set(name, entry);
  }

  logNow(name: string, entry: T['entry']): void {
    // What waits for the commit would be written after this, and win.
    if (name === this.firstChanged) this.firstChanged = this.firstEntry = undefined;
    else this.othersChanged?.delete(name);
    this.writeEntry(this, name, entry);
  }

  release(name: string): void {
    this.stored?.delete(name);
  }
}

/** A task's keys, and one heap of their deadlines: an idle key costs no work. */
export class StateStore<T extends Shape> {
  /** The task's changelog since the last commit. */
  readonly changes = new RecordBuffer();
  readonly write: ChangeWriter = (key, value) => this.changes.add(key, value);
  private readonly cells = new Map<string, Cell<T>>();
  private changed: Cell<T>[] = [];
  // Ties go by key, so that a restore cannot change the order of outputs.
  private readonly timers = new Heap<Cell<T>>(
    (a, b) => a.heapTime < b.heapTime || (a.heapTime === b.heapTime && a.key < b.key),
  );

  constructor(private readonly topology: Topology<T>) {}

  /** The key's cell, or a new one that is kept only if something is saved in it. */
  cell(key: string): Cell<T> {
    return this.cells.get(key) ?? new Cell(key, this.writeEntry);
  }

  find(key: string): Cell<T> | undefined {
    return this.cells.get(key);
  }

  all(): IterableIterator<Cell<T>> {
    return this.cells.values();
  }

  keys(): IterableIterator<string> {
    return this.cells.keys();
  }

  get size(): number {
    return this.cells.size;
  }

  get changedCount(): number {
    return this.changed.length;
  }

  /** The key with the earliest deadline, if that is at or before `time`. */
  dueBy(time: number): Cell<T> | undefined {
    for (let cell = this.timers.peek(); cell && cell.heapTime <= time; cell = this.timers.peek()) {
      if (cell.heapTime === cell.dueAt) return cell;
      this.place(cell);
    }
    return undefined;
  }

  /** Queues a changed cell for the next commit, and updates its timer. */
  afterStep(cell: Cell<T>): void {
    if (!cell.queued && (cell.headChanged || cell.firstChanged !== undefined || cell.othersChanged)) {
      this.changed.push(cell);
      cell.queued = true;
    }
    // A deadline in the memo can move although nothing was saved.
    if (cell.queued || cell.kept) this.keep(cell);
  }

  restoreHead(key: string, bytes: Buffer): Cell<T> {
    const cell = this.cell(key);
    cell.state = this.codec('head').decode(bytes);
    this.keep(cell);
    return cell;
  }

  restoreEntry(key: string, name: string, bytes: Buffer): void {
    const cell = this.cell(key);
    cell.load(name, this.codec('entry').decode(bytes));
    this.keep(cell);
  }

  /** Writes each changed head and entry once, however many steps touched it. */
  flush(): void {
    const { write, writeEntry } = this;
    for (const cell of this.changed) {
      const { key, state } = cell;
      if (cell.headChanged)
        write(changeKey.head(key), state === undefined ? null : this.codec('head').encode(state));
      if (cell.firstChanged !== undefined) writeEntry(cell, cell.firstChanged, cell.firstEntry);
      if (cell.othersChanged) for (const [name, entry] of cell.othersChanged) writeEntry(cell, name, entry);
      cell.headChanged = cell.queued = false;
      cell.firstChanged = cell.firstEntry = cell.othersChanged = undefined;
      cell.kept = state !== undefined || cell.size > 0;
      if (!cell.kept) this.cells.delete(key);
    }
    this.changed = [];
  }

  private readonly writeEntry: EntryWriter<T> = (cell, name, entry) => {
    const prefix = (cell.entryPrefix ??= changeKey.entry(cell.key, ''));
    const codec = this.topology.state?.entry;
    if (entry !== undefined && codec?.stage) this.changes.addStaged(prefix, name, codec.stage(entry));
    else this.changes.add(prefix + name, entry === undefined ? null : this.codec('entry').encode(entry));
  };

  private keep(cell: Cell<T>): void {
    if (!cell.kept) this.cells.set(cell.key, cell);
    cell.kept = true;
    const dueAt =
      (cell.state === undefined ? undefined : this.topology.processor.dueAt?.(cell.state, cell.memo)) ??
      Infinity;
    if (Number.isNaN(dueAt)) throw new Fatal('invariant', `The deadline of "${cell.key}" is not a number.`);
    cell.dueAt = dueAt;
    // Nearly every deadline is met or put off, so the heap is updated only when a stale one reaches its top.
    if (dueAt < cell.heapTime || cell.state === undefined) this.place(cell);
  }

  private place(cell: Cell<T>): void {
    cell.heapTime = cell.dueAt;
    if (cell.dueAt === Infinity) this.timers.remove(cell);
    else this.timers.place(cell);
  }

  private codec<Part extends 'head' | 'entry'>(
    part: Part,
  ): NonNullable<NonNullable<Topology<T>['state']>[Part]> {
    const codec = this.topology.state?.[part];
    if (!codec) throw new Fatal('invariant', `The topology stores a ${part} and gives no codec for it.`);
    return codec;
  }
}
