/** The log as the rest of Pipewatch sees it. Topics go by their short names; a driver adds the prefix. */

export interface LogRecord {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  /** The broker's append time. */
  readonly time: number;
  /** Key and value are views of a whole fetch, made at each use: copy them before keeping them for long. */
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  /** The length of the value, where a driver has it without making a view. */
  readonly valueBytes?: number;
  /** Where a driver has it: reads the value in place, which spares the view. */
  readValue?<Value>(read: (bytes: Buffer, start: number, end: number) => Value): Value;
  /** Set when the record stands for bytes that could not be read, with the reason. */
  readonly fault?: { code: string; reason: string };
}

export function valueBytesOf(record: LogRecord): number {
  return record.valueBytes ?? record.value?.length ?? 0;
}

export interface Outgoing {
  topic: string;
  key: string | Buffer | null;
  /** Null is a tombstone. */
  value: Buffer | null;
  /** By default the murmur2 hash of the key, as in Java. */
  partition?: number;
}

export interface LogWriter {
  /**
   * Resolves once the broker has every record, in order within each partition. It rejects with
   * `Unavailable` soon after a fault instead of waiting for the broker. Some of the records may have
   * been written by then, so a retry can repeat them.
   */
  append(records: readonly Outgoing[]): Promise<void>;
  /** Drops the connections at once. Calls that are under way reject. */
  close(): Promise<void>;
}

export interface Log extends LogWriter {
  /** The committed records that the topic holds now, merged across partitions by append time. */
  read(topic: string, options?: { since?: number }): AsyncIterable<LogRecord>;
  /**
   * Writes all that `prepare` returns, or none of it. Of two overlapping calls with one `name` at most
   * one commits, so what `prepare` read of records written under that name is still true at the commit.
   */
  transact(name: string, prepare: () => Promise<readonly Outgoing[]>): Promise<void>;
}

/** Merges streams by time. Each keeps its own order, and on a tie the earlier stream goes first. */
export async function* mergeByTime<Item extends { time: number }>(
  streams: readonly AsyncIterable<Item>[],
): AsyncGenerator<Item> {
  const heads = await Promise.all(
    streams.map(async (stream) => {
      const rest = stream[Symbol.asyncIterator]();
      return { rest, next: await rest.next() };
    }),
  );
  const timeOf = ({ next }: (typeof heads)[number]) => (next.done ? Infinity : next.value.time);
  while (heads.length > 0) {
    const first = heads.reduce((earliest, head) => (timeOf(head) < timeOf(earliest) ? head : earliest));
    if (first.next.done) return;
    yield first.next.value;
    first.next = await first.rest.next();
  }
}
