import { messageOf } from '../../../model/errors.js';
import type { LogRecord } from '../../log.js';
import { ByteReader } from '../../bytes.js';
import { decompress } from './compression.js';
import type { AbortedTransaction } from './fetch.js';

/**
 * Reads Kafka's record batches. kafkajs's own reader lets records of overlapping aborted transactions
 * through, stalls on batches that compaction has emptied, and throws on some headers.
 */

const HEADER_BYTES = 61;
const CODEC = 0x07;
const APPEND_TIME = 0x08;
const TRANSACTIONAL = 0x10;
const CONTROL = 0x20;

interface RecordBatch {
  baseOffset: number;
  nextOffset: number;
  attributes: number;
  firstTime: number;
  maxTime: number;
  producerId: number;
  count: number;
  body: Buffer;
}

/** The committed records from `from` on, lazily, and the offset after all that the bytes hold. */
export function readBatches(
  source: { topic: string; partition: number; from: number },
  bytes: Buffer,
  aborted: readonly AbortedTransaction[],
): { records: Iterator<LogRecord> & Iterable<LogRecord>; next: number } {
  const batches = splitBatches(bytes);
  const next = Math.max(source.from, batches.at(-1)?.nextOffset ?? 0);
  return { records: recordsOf(source, committed(batches, aborted)), next };
}

/** A fetch may end in the middle of a batch. That one comes again, whole, with the next. */
function splitBatches(bytes: Buffer): RecordBatch[] {
  const batches: RecordBatch[] = [];
  for (let start = 0; start + HEADER_BYTES <= bytes.length;) {
    const reader = new ByteReader(bytes, start);
    const baseOffset = reader.int64();
    const end = reader.int32() + reader.at;
    if (end > bytes.length) break;
    reader.at += 9; // leader epoch, magic, checksum
    const attributes = reader.int16();
    const nextOffset = baseOffset + reader.int32() + 1;
    const [firstTime, maxTime, producerId] = [reader.int64(), reader.int64(), reader.int64()];
    reader.at += 6; // producer epoch, first sequence
    const count = reader.int32();
    const body = bytes.subarray(reader.at, end);
    batches.push({ baseOffset, nextOffset, attributes, firstTime, maxTime, producerId, count, body });
    start = end;
  }
  return batches;
}

/** An abort covers its producer's batches from its first offset to that producer's next marker. */
function committed(batches: RecordBatch[], aborted: readonly AbortedTransaction[]): RecordBatch[] {
  // The broker lists aborts in the order in which they ended.
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number>();
  return batches.filter((batch) => {
    for (
      let abort = upcoming.at(-1);
      abort && abort.firstOffset < batch.nextOffset;
      abort = upcoming.at(-1)
    ) {
      aborting.add(abort.producerId);
      upcoming.pop();
    }
    if (batch.attributes & CONTROL) {
      aborting.delete(batch.producerId);
      return false;
    }
    return !(batch.attributes & TRANSACTIONAL && aborting.has(batch.producerId));
  });
}

function* recordsOf(
  { topic, partition, from }: { topic: string; partition: number; from: number },
  batches: RecordBatch[],
): Generator<LogRecord> {
  for (const batch of batches) {
    if (batch.count === 0 || batch.nextOffset <= from) continue;
    let reader: ByteReader;
    try {
      reader = new ByteReader(decompress(batch.attributes & CODEC, batch.body));
    } catch (error) {
      const reason = `The batch of ${batch.count} records that ends at this offset cannot be read: ${messageOf(error)}. Send smaller batches.`;
      // Its last offset, so that a task that restarts after this record is past the whole batch.
      const offset = batch.nextOffset - 1;
      const fault = { code: 'unreadable_batch', reason };
      yield { topic, partition, offset, time: batch.maxTime, key: null, value: batch.body, fault };
      continue;
    }
    for (let left = batch.count; left > 0; left--) {
      const end = reader.varint() + reader.at;
      reader.at++; // attributes
      const createTime = batch.firstTime + reader.varint();
      const offset = batch.baseOffset + reader.varint();
      const keyAt = reader.at;
      const keyLength = reader.varint();
      reader.at += Math.max(0, keyLength);
      const valueLength = reader.varint();
      const valueAt = reader.at;
      // Headers follow the value, and nothing reads them.
      reader.at = end;
      // On a topic that was set up wrongly, one producer's clock must not move a task's time into the future.
      const time = batch.attributes & APPEND_TIME ? batch.maxTime : Math.min(createTime, Date.now());
      if (offset >= from)
        yield new BatchRecord(topic, partition, offset, time, reader.bytes, keyAt, valueAt, valueLength);
    }
  }
}

/** A sink's batch keeps every record in case it is refused, so a record is one object and makes views on demand. */
class BatchRecord implements LogRecord {
  constructor(
    readonly topic: string,
    readonly partition: number,
    readonly offset: number,
    readonly time: number,
    private readonly bytes: Buffer,
    private readonly keyAt: number,
    private readonly valueAt: number,
    /** -1 for a tombstone. */
    private readonly valueLength: number,
  ) {}

  get key(): Buffer | null {
    const reader = new ByteReader(this.bytes, this.keyAt);
    return reader.take(reader.varint());
  }

  get value(): Buffer | null {
    return this.valueLength < 0 ? null : this.bytes.subarray(this.valueAt, this.valueAt + this.valueLength);
  }

  readValue<Value>(read: (bytes: Buffer, start: number, end: number) => Value): Value {
    return read(this.bytes, this.valueAt, Math.min(this.valueAt + this.valueBytes, this.bytes.length));
  }

  get valueBytes(): number {
    return Math.max(0, this.valueLength);
  }
}
