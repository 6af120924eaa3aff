import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { messageOf } from '../../model/errors.js';
import { changeKey, changelogTopic, checkpointRecord } from '../changelog.js';
import { Wakeup } from '../concurrency.js';
import { REDRIVES } from '../dead-letters.js';
import { backoffMs, Fatal, pause, Unavailable } from '../faults.js';
import type { LogRecord } from '../log.js';
import type { TaskStatus } from '../status.js';
import { crashTrace, type ShouldSkip } from '../task/poison.js';
import { Restorer, type Restored } from '../task/restore.js';
import { Task } from '../task/task.js';
import type { Shape } from '../topology.js';
import type { Reader } from './reader.js';
import { TaskLoop, type GroupContext } from './task-loop.js';
import { TaskMeter } from './task-meter.js';
import { Transactions } from './transactions.js';

/** Runs one partition for as long as it is ours. After any fault it starts again from what was committed. */
export class TaskOwner<T extends Shape> {
  /** Rejects only with a broken invariant. */
  readonly done: Promise<void>;
  /** Undefined while the task is being restored. */
  meter: TaskMeter<T> | undefined;
  private formerAsOf: number | undefined;
  private readonly draining = new AbortController();
  private life = new AbortController();
  private readonly wakeup = new Wakeup();
  private readonly logger: Logger;
  private failures = 0;

  constructor(
    private readonly group: GroupContext<T>,
    private readonly partition: number,
  ) {
    this.logger = group.logger.child({ partition });
    this.done = this.run();
  }

  status(now: number): TaskStatus {
    const { partition, formerAsOf } = this;
    const status = this.meter?.status(partition, now);
    if (status) return { ...status, currentAsOf: status.currentAsOf ?? formerAsOf };
    return { partition, restoring: true, currentAsOf: formerAsOf, lagRecords: {}, overdueMs: 0 };
  }

  /** Takes no more input, and ends when what is under way has been committed. */
  drain(): void {
    this.draining.abort();
    this.wakeup.wake();
  }

  /** Ends now. The next owner does again whatever was not committed. */
  drop(): void {
    this.life.abort();
    this.drain();
  }

  private async run(): Promise<void> {
    const { signal } = this.draining;
    while (!signal.aborted) {
      this.life = new AbortController();
      setMaxListeners(0, this.life.signal);
      try {
        await this.live(this.life.signal);
      } catch (error) {
        if (error instanceof Fatal && error.cause) this.logger.error({ err: error.cause }, error.message);
        if (!(error instanceof Unavailable)) throw error;
        const routine =
          ['REBALANCE_IN_PROGRESS', 'revoked', 'closed'].includes(error.code) || this.failures % 20 > 0;
        this.logger[routine ? 'debug' : 'warn'](
          `The task starts again from its last commit. ${error.message}`,
        );
        this.failures++;
      } finally {
        this.life.abort();
      }
      await pause(backoffMs(this.failures, 100, 2000), signal);
    }
  }

  private async live(signal: AbortSignal): Promise<void> {
    const { group, partition, logger, wakeup } = this;
    const { topology, settings } = group;
    await group.confirm(partition);
    if (this.draining.signal.aborted) return;
    // Fence first: until then a former owner can still commit, and the changelog has no end.
    const transactions = await Transactions.fenceTask(group.writesOf(partition), settings.group, partition);
    const task = await this.restore(transactions);
    if (!task) return;
    this.failures = 0;
    const meter = (this.meter = new TaskMeter(task, settings.settleMs));
    const unfollow = group.fetcher.follow(task.cursors, () => {
      meter.fetched(Date.now());
      wakeup.wake();
    });
    const unwatch = topology.sink?.watch?.(partition, () => task.keys());
    try {
      const { counts } = group;
      const committer = { group: settings.group, sink: topology.sink, transactions, signal, logger, counts };
      await new TaskLoop(task, group, committer, wakeup, meter).run(this.draining.signal);
      if (!signal.aborted) await this.markCleanStop(transactions);
    } finally {
      this.formerAsOf = this.status(Date.now()).currentAsOf;
      this.meter = undefined;
      unfollow();
      unwatch?.();
    }
  }

  /** So that the next owner does not take a start that had nothing to do for a crash. */
  private async markCleanStop(transactions: Transactions): Promise<void> {
    const topic = changelogTopic(this.group.settings.group);
    await transactions.commit([{ topic, partition: this.partition, key: changeKey.owner, value: null }]);
  }

  private async restore(transactions: Transactions): Promise<Task<T> | undefined> {
    const { partition } = this;
    const { topology, settings, partitions, config, reader } = this.group;
    const startedAt = Date.now();
    const restorer = new Restorer(topology, settings, partitions);
    const changelog = claimChangelog(transactions, reader, changelogTopic(settings.group), partition);
    for await (const records of changelog) {
      if (this.draining.signal.aborted) return undefined;
      for (const record of records) restorer.add(record);
    }
    const restored = restorer.finish();
    const stored = await topology.sink?.positions?.(partition).catch((cause: unknown) => {
      throw cause instanceof Fatal ? cause : new Unavailable('sink', messageOf(cause), { cause });
    });
    const sinkPositions = stored && (await this.withLogStarts(stored, settings.topics));
    await this.commitFirstPositions(restored, transactions);
    await this.group.catchUpConfig();
    const ms = Date.now() - startedAt;
    this.group.counts.restores++;
    this.group.counts.restoringMs += ms;
    this.logger.info({ keys: restored.store.size, ms }, 'Task restored.');
    const { wake } = this.wakeup;
    const shouldSkip = this.shouldSkip(restored);
    return new Task({
      topology,
      settings,
      partition,
      partitions,
      restored,
      config,
      sinkPositions,
      wake,
      shouldSkip,
    });
  }

  /** Without them, records that expire before the task's first commit would pass for older than the group. */
  private async commitFirstPositions({ checkpoint }: Restored<T>, transactions: Transactions): Promise<void> {
    const { topology, settings } = this.group;
    const topics = [...settings.topics, ...(topology.mail ? [topology.mail.topic] : []), REDRIVES];
    if (topics.every((topic) => topic in checkpoint.positions)) return;
    checkpoint.positions = await this.withLogStarts(checkpoint.positions, topics);
    await transactions.commit([checkpointRecord(settings.group, this.partition, checkpoint)]);
  }

  private async withLogStarts(positions: Record<string, number>, topics: readonly string[]) {
    const complete = { ...positions };
    for (const topic of topics)
      complete[topic] ??= (await this.group.reader.bounds(topic, this.partition)).start;
    return complete;
  }

  /** Undefined in the usual case, which then costs nothing for each input. */
  private shouldSkip({ checkpoint, stuckSince }: Restored<T>): ShouldSkip | undefined {
    const { skips, settings } = this.group;
    if (stuckSince === undefined) return skips.size > 0 ? (position) => skips.has(position) : undefined;
    const trace = crashTrace(settings.group, this.logger);
    let isStuck = true;
    return (position, time) => {
      if (skips.has(position)) return true;
      isStuck &&= settings.topics.every(
        (topic) => (this.meter?.positions[topic] ?? 0) <= (checkpoint.positions[topic] ?? 0),
      );
      // A later input was not there to stop the last owner.
      if (isStuck && time <= stuckSince) trace(position);
      return false;
    };
  }
}

/**
 * All of a task's changelog, a fetch at a time, for an owner that has just fenced. A leader that was frozen
 * or cut off still answers for a while after it is deposed, with an end that is too early; a task restored
 * from it would do committed work again. Only a true leader can commit, so the owner first commits a
 * random marker, and trusts a read only if it ends with that marker.
 */
async function* claimChangelog(
  transactions: Transactions,
  reader: Reader,
  topic: string,
  partition: number,
): AsyncGenerator<Iterable<LogRecord>> {
  const marker = Buffer.from(randomUUID());
  await transactions.commit([{ topic, partition, key: changeKey.owner, value: marker }]);
  let last: LogRecord | undefined;
  for await (const fetched of reader.toEnd(topic, partition)) {
    const records = [...fetched.records];
    last = records.at(-1) ?? last;
    yield records;
  }
  if (last?.value?.equals(marker)) return;
  reader.connection.forgetRoutes();
  throw new Unavailable('stale_changelog', 'The changelog has a new leader, or the task a new owner.');
}
