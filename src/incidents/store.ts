/**
 * A resource's state is a set of slices, each stored as entries of one kind in `schemas/resource-entry.avsc`.
 * The module that declares a slice owns it: other modules can reach only what it exports.
 */
import type { Entries } from '../stream/topology.js';
import type { TrackedRun } from './runs/run.js';

export interface SliceEntry {
  kind: string;
  value: unknown;
}

export type Entry = SliceEntry | TrackedRun;

/** The results that are worked out from state. The processor redoes those that a step's writes invalidated. */
export const DERIVED = { conditions: 1, causes: 2, status: 4 } as const;

interface SliceOptions {
  invalidates?: keyof typeof DERIVED;
  /** Set for what other resources asked of this one, which still holds if it is deleted and comes back. */
  outlivesDeletion?: true;
}

interface Owner {
  readonly store: Store;
}

const numbers = new Map<string, number>();
const outlivingKinds = new Set<string>();
const EMPTY: ReadonlyMap<string, never> = new Map<string, never>();
const KINDS_PER_WORD = 32;

function numberOf(kind: string): number {
  const number = numbers.get(kind) ?? numbers.size;
  numbers.set(kind, number);
  return number;
}

export class Store {
  /** Bits of `DERIVED`. */
  invalid = 0;
  /** Counts the times that a kind has appeared. */
  kindsAdded = 0;
  /** The entries of each `SliceMap` that has been read. */
  indexes: Map<string, Map<string, unknown>> | undefined = undefined;
  /** A bit for each kind that is present, so that asking for one that is absent looks nothing up. */
  private readonly present = new Array<number>(Math.ceil(numbers.size / KINDS_PER_WORD)).fill(0);

  constructor(readonly entries: Entries<Entry>) {
    for (const [, entry] of entries.all()) if ('kind' in entry) this.mark(numberOf(entry.kind), true);
  }

  has(kind: number): boolean {
    return ((this.present[kind >> 5] ?? 0) & (1 << (kind & 31))) !== 0;
  }

  mark(kind: number, present: boolean): void {
    if (this.has(kind) === present) return;
    if (present) this.kindsAdded++;
    this.present[kind >> 5] = (this.present[kind >> 5] ?? 0) ^ (1 << (kind & 31));
  }

  /** Whether the result was invalid. It no longer is. */
  take(derived: number): boolean {
    const was = (this.invalid & derived) !== 0;
    this.invalid &= ~derived;
    return was;
  }

  outlivingDeletion(): [string, Entry][] {
    return [...this.entries.all()].filter(([, entry]) => 'kind' in entry && outlivingKinds.has(entry.kind));
  }
}

abstract class Kind<Value> {
  protected readonly number: number;
  private readonly invalidates: number;

  constructor(
    protected readonly kind: string,
    { invalidates, outlivesDeletion }: SliceOptions = {},
  ) {
    this.number = numberOf(kind);
    this.invalidates = invalidates ? DERIVED[invalidates] : 0;
    if (outlivesDeletion) outlivingKinds.add(kind);
  }

  mayExist({ store }: Owner): boolean {
    return store.has(this.number);
  }

  protected read({ store }: Owner, name: string): Value | undefined {
    return (store.entries.get(name) as SliceEntry | undefined)?.value as Value | undefined;
  }

  protected noteWrite(store: Store): void {
    store.mark(this.number, true);
    store.invalid |= this.invalidates;
  }

  protected write({ store }: Owner, name: string, value: Value): void {
    this.noteWrite(store);
    const entry = store.entries.get(name) as SliceEntry | undefined;
    if (entry && entry.value === value) store.entries.log(name, entry);
    else store.entries.set(name, { kind: this.kind, value });
  }

  protected remove({ store }: Owner, name: string): void {
    store.invalid |= this.invalidates;
    store.entries.delete(name);
  }
}

/** One value per resource, in the entry named `kind`. Call `set` after changing it in place too. */
export class Slice<Value> extends Kind<Value> {
  get(owner: Owner): Value | undefined {
    return this.mayExist(owner) ? this.read(owner, this.kind) : undefined;
  }

  set(owner: Owner, value: Value): void {
    this.write(owner, this.kind, value);
  }

  /** For a value that changes often and is costly to make: `entry.value` is read only when it is needed. */
  setLazily({ store }: Owner, entry: SliceEntry & { value: Value }): void {
    this.noteWrite(store);
    store.entries.set(this.kind, entry);
  }

  delete(owner: Owner): void {
    if (!this.mayExist(owner)) return;
    this.remove(owner, this.kind);
    owner.store.mark(this.number, false);
  }
}

/** Many values per resource, each in an entry named `kind:id`, so that changing one logs only that one. */
export class SliceMap<Value> extends Kind<Value> {
  get(owner: Owner, id: string): Value | undefined {
    return this.mayExist(owner) ? this.index(owner).get(id) : undefined;
  }

  set(owner: Owner, id: string, value: Value): void {
    this.index(owner).set(id, value);
    this.write(owner, `${this.kind}:${id}`, value);
  }

  delete(owner: Owner, id: string): void {
    if (!this.mayExist(owner) || !this.index(owner).delete(id)) return;
    this.remove(owner, `${this.kind}:${id}`);
    if (this.index(owner).size > 0) return;
    owner.store.mark(this.number, false);
    owner.store.indexes?.delete(this.kind);
  }

  /** In no stated order. */
  all(owner: Owner): ReadonlyMap<string, Value> {
    return this.mayExist(owner) ? this.index(owner) : EMPTY;
  }

  /** Sorted. */
  ids(owner: Owner): string[] {
    return this.mayExist(owner) ? [...this.index(owner).keys()].sort() : [];
  }

  /** A copy, in an order that a restore does not change. */
  sorted(owner: Owner): [string, Value][] {
    const all: [string, Value][] = [];
    if (this.mayExist(owner)) this.index(owner).forEach((value, id) => all.push([id, value]));
    return all.length > 1 ? all.sort(([a], [b]) => (a < b ? -1 : 1)) : all;
  }

  private index(owner: Owner): Map<string, Value> {
    const { store } = owner;
    let index = store.indexes?.get(this.kind);
    if (index) return index as Map<string, Value>;
    (store.indexes ??= new Map()).set(this.kind, (index = new Map()));
    if (!this.mayExist(owner)) return index as Map<string, Value>;
    for (const [name, entry] of store.entries.all()) {
      if ('kind' in entry && entry.kind === this.kind)
        index.set(name.slice(this.kind.length + 1), entry.value);
    }
    return index as Map<string, Value>;
  }
}
