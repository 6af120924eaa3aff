import type { Codec } from '../avro/codec.js';
import type { LogRecord, Outgoing } from './log.js';
import type { GroupLag, GroupStatus } from './status.js';

/** The types that one topology works with. Declare an interface that extends this and narrows them. */
export interface Shape {
  input: unknown;
  /** The head of a key's state. */
  state: unknown;
  entry: unknown;
  output: unknown;
  config: unknown;
  effect: unknown;
  result: unknown;
  memo: unknown;
}

/** The part of a key's state that grows. Each entry is a changelog record of its own. */
export interface Entries<Entry> {
  readonly size: number;
  get(name: string): Entry | undefined;
  /** Also call this after changing an entry in place. */
  set(name: string, entry: Entry): void;
  delete(name: string): void;
  /**
   * Logs an entry, or with undefined its deletion, without keeping it. This is for entries that the memo
   * holds in a smaller form. A restore loads them like any other, and `release` then frees them.
   */
  log(name: string, entry: Entry | undefined): void;
  /** The same, but encoded at once and each time. It is cheaper for a small entry that seldom changes twice in a commit. */
  logNow(name: string, entry: Entry): void;
  release(name: string): void;
  /** In no stated order: a restore changes it. */
  all(): IterableIterator<[string, Entry]>;
}

export interface KeyState<T extends Shape> {
  readonly key: string;
  readonly state: T['state'] | undefined;
  readonly entries: Pick<Entries<T['entry']>, 'size' | 'get' | 'all'>;
}

/** All that a processor can see and do in one step for one key. It is valid only during that step. */
export interface Step<T extends Shape> extends KeyState<T> {
  /**
   * The append time of the input, or the deadline that fell due. For a message it is the `now` of the
   * step that sent it, so it can be earlier than a `now` that the key has already seen.
   */
  readonly now: number;
  readonly config: T['config'];
  readonly entries: Entries<T['entry']>;
  /** For what the processor works out from the key's state. It is never stored: a restore starts without it. */
  memo: T['memo'] | undefined;
  /** Marks the head for the next commit, which encodes it once. It may be the same object, changed in place. */
  save(state: T['state']): void;
  /** Frees the head and every entry. */
  forget(): void;
  emit(output: T['output']): void;
  /** Sends an input to another key, exactly once. The input must not be changed afterwards. */
  mail(key: string, input: T['input']): void;
}

/** Pure and synchronous: it reads no clock, random source, environment or socket. If it throws, the process stops. */
export interface Processor<T extends Shape> {
  onInput(step: Step<T>, input: T['input']): void;
  /**
   * Gets the memos of the next few inputs' keys, to read what their steps will need. It changes nothing. With it,
   * those inputs are decoded together.
   */
  prefetch?(memos: readonly T['memo'][]): void;
  /** The key's earliest deadline. Asked after every step and on restore, so keep it cheap. */
  dueAt?(state: T['state'], memo: T['memo'] | undefined): number | undefined;
  /** Called for each restored key before any other step of that key: to rebuild its memo, or upgrade its state. */
  onRestore?(step: Step<T>): void;
  /** Must leave `dueAt` later than the deadline that it was called for. */
  onDue?(step: Step<T>): void;
  /**
   * Called for every key that has state or is named by the configuration, when that changes; `now` is
   * the time of the change. Save only if the key is affected: after a crash it may see one change twice.
   */
  onConfigure?(step: Step<T>): void;
  /** The send that the key is waiting for. It must stay the same until `onResult`. */
  effectOf?(state: T['state']): T['effect'] | undefined;
  /** Takes the outcome of the effect; `now` is the wall clock. */
  onResult?(step: Step<T>, result: T['result']): void;
}

/** The live records of the `config` topic, by key. */
export type ConfigRecords = ReadonlyMap<string, { value: Buffer; time: number }>;

export interface SinkBatch<Output> {
  partition: number;
  /** Empty when only the positions moved. */
  outputs: readonly Output[];
  /** The next offset to read in each input topic, once this batch is in. */
  positions: Readonly<Record<string, number>>;
}

/** An output that the target will never take. The record that caused it is dead-lettered. */
export interface Refusal {
  index: number;
  reason: string;
}

export interface Sink<T extends Shape> {
  /**
   * Resolves once the target has the batch; the commit follows. After a rejection the same batch object
   * is offered again, with back-off and without end, unless the error is `Fatal`. After a crash the same
   * outputs come again in other batches. Calls for different partitions overlap.
   */
  write(batch: SinkBatch<T['output']>, signal: AbortSignal): Promise<readonly Refusal[]>;
  /**
   * For a target that stores positions beside its rows. One instance then takes every partition, and reads
   * again whatever the target lacks. A topic that is left out is read from its start.
   */
  positions?(partition: number): Promise<Record<string, number>>;
  /** Gives the sink a view of a task's state, committed or not, until it calls the returned function. */
  watch?(partition: number, keys: () => Iterable<KeyState<T>>): () => void;
}

export interface Effects<T extends Shape> {
  /** `perform` is aborted after this long. A new owner waits as long, and a little more, before it sends. */
  timeoutMs: number;
  /** Runs outside any transaction, one at a time per key, at least once. A failure is a result, not a rejection. */
  perform(effect: T['effect'], config: T['config'], signal: AbortSignal): Promise<T['result']>;
}

/** What a consumer group does, as one value that either driver can run. */
export interface Topology<T extends Shape> {
  /** Turns a record of an input topic into an input for a key. Throws `BadInput` or `NotYet`. */
  decode(record: LogRecord): { key: string; input: T['input'] };
  processor: Processor<T>;
  /** Needed by a processor that saves state. */
  state?: { head: Codec<T['state']>; entry?: Codec<T['entry']> };
  /** Needed by a processor that sends mail. With it, inputs on the wrong partition are passed to their owner. */
  mail?: { topic: string; codec: Codec<T['input']> };
  config?: {
    /** Called once per change and process. Index here what steps look up. */
    build(records: ConfigRecords): T['config'];
    /** Keys that must exist even if no input ever names them. */
    keys?(config: T['config']): Iterable<string>;
  };
  /** Outputs go to a topic, in the task's transaction, when this returns a record; else to the sink. */
  publish?(output: T['output']): Outgoing | undefined;
  sink?: Sink<T>;
  effects?: Effects<T>;
}

/** How a group is deployed: the part of a topology file that every kind shares. */
export interface GroupSettings {
  /** Names the consumer group and its changelog, `<group>.state`. */
  group: string;
  /** Input topics. They must have one partition count. */
  topics: readonly string[];
  /** A task commits when its batch holds this many outputs, */
  maxRecords: number;
  /** or this many bytes of input or of output, */
  maxBytes: number;
  /** or has waited this long; */
  maxWaitMs: number;
  /** or this long, while the task is behind: larger commits write a busy key's state less often. */
  catchUpWaitMs: number;
  /** How far time on a quiet partition stays behind the wall clock. It covers skew against the broker's. */
  settleMs: number;
  /** How long deadlines wait for producers' retries after the broker was out of reach. */
  outageGraceMs: number;
}

export const GROUP_DEFAULTS = {
  maxRecords: 10_000,
  maxBytes: 16 * 1024 * 1024,
  maxWaitMs: 100,
  catchUpWaitMs: 1000,
  settleMs: 5000,
  outageGraceMs: 60_000,
} satisfies Partial<GroupSettings>;

/** Something that runs until it is stopped. */
export interface Service {
  /** Rejects if it stops by itself, which only a broken invariant makes it do. Resolves after `stop`. */
  readonly done: Promise<void>;
  /** Finishes the work under way, within a bounded time. */
  stop(): Promise<void>;
}

/** This process's share of a consumer group. */
export interface Group<T extends Shape> extends Service {
  /** Cheap: it looks at each task, and at no key. */
  status(): GroupStatus;
  /** The state of its running tasks, committed or not. */
  keys(): Iterable<KeyState<T>>;
}

/** Runs topologies on a log: Kafka, or memory. */
export interface Driver {
  start<T extends Shape>(topology: Topology<T>, settings: GroupSettings): Promise<Group<T>>;
  /** Of every group that it runs now. */
  statuses(): GroupStatus[];
  /** For a log that other processes share. It takes a few requests for each partition. */
  groupLag?(group: string): Promise<GroupLag>;
  /** For a service that is no group. Rejects once one of the topics is deleted or created again. */
  watchForLoss?(topics: readonly string[], signal: AbortSignal): Promise<void>;
}
