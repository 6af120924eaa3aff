import { changeKey, checkpointCodec } from '../changelog.js';
import type { ConfigTable } from '../config-table.js';
import { REDRIVES } from '../dead-letters.js';
import { Fatal } from '../faults.js';
import { valueBytesOf, type LogRecord } from '../log.js';
import { partitionOf } from '../partitioner.js';
import type { GroupSettings, KeyState, Shape, Topology } from '../topology.js';
import { Batch } from './batch.js';
import { Cursor } from './cursor.js';
import { Inputs, positionOf } from './inputs.js';
import type { Message } from './mailbox.js';
import { OutageGrace, type Outage } from './outage.js';
import { messagePosition, poisoned, SKIPPED, type ShouldSkip } from './poison.js';
import { Repartitioner } from './repartitioner.js';
import { MESSAGE_WINDOW } from './progress.js';
import type { Restored } from './restore.js';
import { StepRunner } from './step.js';
import type { Cell } from './store.js';
import { Sweep } from './sweep.js';

/** Keys whose state one commit writes. */
const MAX_CHANGED_KEYS = 50_000;

export interface TaskOptions<T extends Shape> {
  topology: Topology<T>;
  settings: GroupSettings;
  partition: number;
  partitions: number;
  restored: Restored<T>;
  config: ConfigTable<T['config']>;
  /** The positions that the sink stores, if it does. */
  sinkPositions: Record<string, number> | undefined;
  /** Called when something that the task was waiting for, other than a fetch, has come. */
  wake: () => void;
  shouldSkip?: ShouldSkip | undefined;
}

/**
 * One partition of a group: its keys, its time, and the order in which records, messages and
 * timers reach the processor. It does no I/O and reads no clock. A driver fills its cursors, calls
 * `advance`, and commits the batches that `cut` returns. If a commit fails, the driver drops the task.
 */
export class Task<T extends Shape> {
  readonly cursors: readonly Cursor[];
  /** Every input record up to this time has been handled. */
  time: number;
  /** Whether its next record must wait until other tasks have reported. */
  blocked = false;
  private readonly inputs: Inputs<T>;
  private readonly repartitioner: Repartitioner<T> | undefined;
  private readonly grace: OutageGrace;
  private cutPositions: Record<string, number>;
  private readonly runner: StepRunner<T>;
  /** The version that every key has seen. */
  private configVersion: number;
  /** The latest change of configuration, and the keys that have not yet seen it. */
  private change: { version: number; time: number; sentBefore: number; sweep: Sweep };
  private readonly restoring: Sweep;
  private checkpointChanged = false;

  constructor(private readonly options: TaskOptions<T>) {
    const { topology, settings, partition, partitions, restored, sinkPositions } = options;
    const { checkpoint } = restored;
    const inputs = settings.topics.map((topic) => {
      // The sink commits first and Kafka second. Whichever of the two is behind must get the rest.
      const positions = [checkpoint.positions, sinkPositions ?? checkpoint.positions];
      return new Cursor(topic, partition, Math.min(...positions.map((stored) => stored[topic] ?? 0)));
    });
    const redrives = new Cursor(REDRIVES, partition, checkpoint.positions[REDRIVES] ?? 0);
    this.inputs = new Inputs(inputs, redrives, options);
    this.repartitioner =
      topology.mail && new Repartitioner(topology.mail, settings.group, partition, partitions, restored);
    this.cursors = [...inputs, ...(this.repartitioner ? [this.repartitioner.cursor] : []), redrives];
    this.grace = new OutageGrace(settings.outageGraceMs, checkpoint.outage);
    this.time = checkpoint.time;
    this.configVersion = checkpoint.config_version;
    const batch = new Batch<T>(settings.group, partition);
    this.runner = new StepRunner(topology, restored, this.repartitioner, options.config.current.value, batch);
    this.cutPositions = this.positions();
    this.change = { version: this.configVersion, time: 0, sentBefore: 0, sweep: new Sweep() };
    const { store } = restored;
    this.restoring = new Sweep(new Set(topology.processor.onRestore && store.keys()), (key) =>
      this.runner.run(store.cell(key), this.time, (step) => topology.processor.onRestore?.(step)),
    );
  }

  /** Takes up to `limit` steps. Returns whether it could have taken more. */
  advance(limit: number): boolean {
    this.noteConfig();
    if (!this.full) this.repartitioner?.collect(this.runner.batch);
    for (let steps = 0; steps < limit; steps++) if (this.full || !this.step()) return false;
    return true;
  }

  /** Ends the lease of a key. Without a result the effect is tried again. */
  finishEffect(key: string, outcome: { result: T['result'] } | undefined, wallNow: number): void {
    const { store, leases } = this.options.restored;
    leases.release(key);
    this.restoring.visit(key);
    this.change.sweep.visit(key);
    this.runner.run(store.cell(key), wallNow, (step) => {
      if (outcome) this.options.topology.processor.onResult?.(step, outcome.result);
    });
  }

  noteOutage(outage: Outage): void {
    const before = this.grace.span;
    this.grace.note(outage, this.time);
    this.checkpointChanged ||= this.grace.span !== before;
  }

  keys(): Iterable<KeyState<T>> {
    return this.options.restored.store.all();
  }

  /** The earliest deadline of any key, or Infinity. */
  get nextDeadline(): number {
    return this.grace.defer(this.options.restored.store.dueBy(Infinity)?.dueAt ?? Infinity);
  }

  /** Back-pressure: a full batch takes no more steps until it is cut. */
  get full(): boolean {
    const { batch } = this.runner;
    const { maxRecords, maxBytes } = this.options.settings;
    const { store } = this.options.restored;
    return (
      batch.outputs.length + batch.records.length >= maxRecords ||
      batch.inputBytes >= maxBytes ||
      batch.outputBytes + store.changes.size >= maxBytes ||
      store.changedCount >= MAX_CHANGED_KEYS
    );
  }

  /** Whether another task is waiting for a progress report from this one. */
  get awaited(): boolean {
    return this.repartitioner?.progress.due(this.time, this.messagesHandledTo) !== undefined;
  }

  needsCommit(wallNow: number): boolean {
    return (
      this.runner.batch.steps > 0 ||
      this.checkpointChanged ||
      this.cursors.some(({ topic, position }) => position !== this.cutPositions[topic]) ||
      this.options.restored.leases.nextStart <= wallNow ||
      this.awaited
    );
  }

  /** Closes the batch. The task goes on into a new one while this is committed. */
  cut(wallNow: number, { startEffects = true } = {}): Batch<T> {
    const { settings, partition, partitions, restored } = this.options;
    const { repartitioner } = this;
    const { batch } = this.runner;
    const { changes, write } = restored.store;
    restored.store.flush();
    restored.mailbox.flush(write);
    batch.leases = restored.leases.flush(write, wallNow, startEffects);
    repartitioner?.report(this.time, this.messagesHandledTo, batch);
    if (this.change.sweep.done) this.configVersion = this.change.version;
    batch.positions = this.cutPositions = this.positions();
    const checkpoint = {
      partitions,
      positions: batch.positions,
      time: this.time,
      config_version: this.configVersion,
      progress: repartitioner?.progress.reports ?? [],
      outage: this.grace.span,
    };
    write(changeKey.checkpoint, checkpointCodec.encode(checkpoint));
    batch.changes = changes.take();
    this.checkpointChanged = false;
    this.runner.batch = new Batch(settings.group, partition);
    return batch;
  }

  private positions(): Record<string, number> {
    return Object.fromEntries(this.cursors.map(({ topic, position }) => [topic, position]));
  }

  private get messagesHandledTo(): number {
    return Math.min(this.time, (this.options.restored.mailbox.peek()?.time ?? Infinity) - 1);
  }

  private step(): boolean {
    // Until every key is restored, some deadlines are unknown.
    if (this.restoring.visitNext()) return true;
    this.time = Math.max(this.time, Math.min(this.inputs.readPast, this.horizon));
    return (
      this.configureNext() ||
      this.fireTimer() ||
      this.handleMessage(this.options.restored.mailbox.peek()) ||
      this.repartitioner?.collect(this.runner.batch) ||
      this.handleRecord()
    );
  }

  /** Time does not pass a change of configuration until every key has seen it. */
  private get horizon(): number {
    return this.change.sweep.done ? Infinity : this.change.time - 1;
  }

  private noteConfig(): void {
    const { topology, restored, config, partition, partitions } = this.options;
    const { value, version, changedAt: time } = config.current;
    this.runner.config = value;
    if (version === this.change.version) return;
    this.checkpointChanged = true;
    const keys = new Set(restored.store.keys());
    for (const key of topology.config?.keys?.(value) ?? []) {
      if (partitionOf(key, partitions) === partition) keys.add(key);
    }
    const sweep = new Sweep(keys, (key) =>
      this.runner.run(restored.store.cell(key), time, (step) => topology.processor.onConfigure?.(step)),
    );
    this.change = { version, time, sentBefore: this.repartitioner?.progress.messagesSent ?? 0, sweep };
  }

  /**
   * A change can make every key send messages, which wait until their receiver's time reaches the change. So
   * when too many wait, here or elsewhere, the sweep pauses and the inputs from before the change go first.
   */
  private configureNext(): boolean {
    const { sweep, time, sentBefore } = this.change;
    if (sweep.done || this.options.restored.mailbox.isFullBy(time)) return false;
    const progress = this.repartitioner?.progress;
    const sentMany = progress && progress.messagesSent - sentBefore >= MESSAGE_WINDOW;
    return (!sentMany || progress.othersReached(time - 1)) && sweep.visitNext();
  }

  /** A deadline passes only once nothing that could still answer it is unread, here or on any partition. */
  private fireTimer(): boolean {
    const cell = this.options.restored.store.dueBy(this.time);
    if (!cell) return false;
    if (this.change.sweep.visit(cell.key)) return true;
    const deadline = this.grace.defer(cell.dueAt);
    if (deadline > this.messagesHandledTo) return false;
    if (this.repartitioner && deadline > this.repartitioner.progress.messagesArrivedTo) {
      this.repartitioner.progress.want(deadline, this.time);
      return false;
    }
    const handled = cell.dueAt;
    this.runner.run(cell, deadline, (step) => this.options.topology.processor.onDue?.(step));
    if (cell.dueAt > handled) return true;
    throw new Fatal('invariant', `The deadline of "${cell.key}" did not move on when it was handled.`);
  }

  private handleMessage(message: Message<T['input']> | undefined): boolean {
    const { store, mailbox } = this.options.restored;
    if (!message || (message.time > this.time + 1 && !this.inputs.drained)) return false;
    if (this.change.sweep.visit(message.key)) return true;
    const cell = store.cell(message.key);
    if (this.waitsForTimer(cell, message.time)) return false;
    mailbox.take(message);
    const { settings, partition, shouldSkip } = this.options;
    if (shouldSkip?.(messagePosition(partition, message), message.time)) {
      this.skipMessage(message);
      return true;
    }
    try {
      this.runner.deliver(cell, message.time, message.input, message.origin);
    } catch (error) {
      throw poisoned(settings.group, messagePosition(partition, message), error);
    }
    return true;
  }

  private skipMessage({ key, time, input, origin }: Message<T['input']>): void {
    const { topology, partition } = this.options;
    const { topic = '', codec } = topology.mail ?? {};
    const value = codec?.encode(input) ?? null;
    const record = origin ?? { topic, partition, offset: -1, time, key: Buffer.from(key), value };
    this.runner.batch.addDeadLetter(record, SKIPPED.code, SKIPPED.reason);
    // Counted, or a batch with nothing else in it would not be committed.
    this.runner.batch.steps++;
  }

  private handleRecord(): boolean {
    const { repartitioner } = this;
    const { store, mailbox } = this.options.restored;
    this.blocked = mailbox.isFullBy(this.time + 1) || repartitioner?.progress.mayReadOn(this.time) === false;
    if (this.blocked || repartitioner?.cursor.drained === false) return false;
    const next = this.inputs.peek();
    if (!next || next.record.time > this.horizon) return false;
    const { record } = next;
    const now = Math.max(record.time, this.time);
    this.grace.sawAppend(now);
    if (next.fault) {
      this.deadLetter(record, next.fault, next.cursor.topic === REDRIVES);
    } else {
      if (this.change.sweep.visit(next.key)) return true;
      // The key's earlier messages go first, even if the mailbox's first one waits for another key's timer.
      if (this.handleMessage(mailbox.peekFor(next.key))) return true;
      const cell = next.cell?.kept ? next.cell : store.cell(next.key);
      this.blocked = this.waitsForTimer(cell, now);
      if (this.blocked) return false;
      // Again, for the crash trace: the record may have waited since it was decoded.
      this.options.shouldSkip?.(positionOf(next.cursor, record), record.time);
      try {
        if (repartitioner && !cell.kept && !repartitioner.owns(next.key))
          repartitioner.send(next.key, next.input, now, this.runner.batch);
        else this.runner.deliver(cell, now, next.input, record);
      } catch (error) {
        throw poisoned(this.options.settings.group, positionOf(next.cursor, record), error);
      }
    }
    this.inputs.take(next);
    this.time = Math.max(this.time, record.time - 1);
    this.runner.batch.inputBytes += valueBytesOf(record);
    return true;
  }

  /** An input that came after a key's deadline must not overtake it, or a backlog would hide the miss. */
  private waitsForTimer(cell: Cell<T>, time: number): boolean {
    return cell.dueAt < time && this.grace.defer(cell.dueAt) < time;
  }

  private deadLetter(record: LogRecord, fault: { code: string; reason: string }, redriven: boolean): void {
    // Records that are read again for a sink that lost them were dead-lettered the first time.
    const seenBefore = record.offset < (this.options.restored.checkpoint.positions[record.topic] ?? 0);
    if (!seenBefore || redriven || record.fault)
      this.runner.batch.addDeadLetter(record, fault.code, fault.reason);
  }
}
