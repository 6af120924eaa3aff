import { writeAscii } from '../avro/target.js';
import type { LogRecord } from './log.js';

/** Compacted topics that are keyed like `events`, and hold the latest value of each key. */
export const TABLE_TOPICS: readonly string[] = ['resources'];

const M = 0x5bd1e995;

/** Kafka's murmur2, as Java and librdkafka's `murmur2_random` compute it. kafkajs's own is 40 times slower. */
export function murmur2(bytes: Uint8Array, length = bytes.length): number {
  let hash = 0x9747b28c ^ length;
  let word = 0;
  for (let at = 0; at < length; at++) {
    word |= (bytes[at] ?? 0) << (8 * (at & 3));
    if ((at & 3) < 3) continue;
    word = Math.imul(word, M);
    hash = Math.imul(hash, M) ^ Math.imul(word ^ (word >>> 24), M);
    word = 0;
  }
  if (length & 3) hash = Math.imul(hash ^ word, M);
  hash = Math.imul(hash ^ (hash >>> 13), M);
  return hash ^ (hash >>> 15);
}

/** Most keys are short and in ASCII, and need no buffer of their own. */
const scratch = new Uint8Array(256);

export function partitionOf(key: string | Buffer | null, partitions: number): number {
  if (key === null) return 0;
  const isShort = typeof key === 'string' && key.length <= scratch.length && writeAscii(scratch, 0, key);
  const hash = isShort
    ? murmur2(scratch, key.length)
    : murmur2(typeof key === 'string' ? Buffer.from(key) : key);
  return (hash & 0x7fffffff) % partitions;
}

/**
 * Whether this is a table's record on the partition that its key had before partitions were added. Readers
 * skip it: the key's own partition has the latest value, and there is no order between the two.
 */
export function isLeftBehind(record: LogRecord, partitions: number): boolean {
  return TABLE_TOPICS.includes(record.topic) && partitionOf(record.key, partitions) !== record.partition;
}
