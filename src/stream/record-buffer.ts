import { writeAscii, type Target } from '../avro/target.js';
import { ByteReader } from './bytes.js';
import type { Outgoing } from './log.js';

/** Leaves room under Kafka's default `max.message.bytes` of 1 MiB. One larger record goes alone. */
export const BATCH_BYTES = 900_000;

/** Five varints, the attributes and the count of headers, at their longest, and what `copyTo` may add. */
const RECORD_OVERHEAD = 28;

/** The body of one record batch, before compression. */
export interface PackedRecords {
  bytes: Buffer;
  count: number;
}

type KeyAndValue = Pick<Outgoing, 'key' | 'value'>;

/**
 * One partition's records, packed as Kafka takes them. As objects, records that wait for a commit would outlive the
 * young heap, and collecting them would cost more than making them.
 */
export class RecordBuffer {
  /** Bytes since the last `take`. */
  size = 0;
  private full: PackedRecords[] = [];
  private bytes = Buffer.alloc(0);
  private view = new DataView(this.bytes.buffer);
  private at = 0;
  private count = 0;

  static pack(records: readonly KeyAndValue[]): PackedRecords[] {
    const buffer = new RecordBuffer();
    const size = records.reduce(
      (sum, { key, value }) => sum + mostBytes(key?.length ?? 0, value?.length ?? 0),
      0,
    );
    buffer.reserve(Math.min(size, BATCH_BYTES));
    for (const { key, value } of records) buffer.add(key, value);
    return buffer.take();
  }

  add(key: KeyAndValue['key'], value: KeyAndValue['value']): void {
    let at = this.open(key?.length ?? -1, value?.length ?? -1);
    const { bytes } = this;
    if (typeof key !== 'string') at += key?.copy(bytes, at) ?? 0;
    else if (writeAscii(bytes, at, key)) at += key.length;
    else {
      this.add(Buffer.from(key), value);
      return;
    }
    at = writeVarint(bytes, at, value?.length ?? -1);
    if (value) bytes.set(value, at);
    this.close(at + (value?.length ?? 0));
  }

  /** The same, without joining the key or making a buffer of the value. */
  addStaged(keyStart: string, keyEnd: string, value: Target): void {
    const keyLength = keyStart.length + keyEnd.length;
    const keyAt = this.open(keyLength, value.at);
    const { bytes } = this;
    if (!writeAscii(bytes, keyAt, keyStart) || !writeAscii(bytes, keyAt + keyStart.length, keyEnd)) {
      this.add(Buffer.from(keyStart + keyEnd), value.copy());
      return;
    }
    const valueAt = writeVarint(bytes, keyAt + keyLength, value.at);
    value.copyTo(this.view, valueAt);
    this.close(valueAt + value.at);
  }

  /** All that was added since the last call, in order. */
  take(): PackedRecords[] {
    this.closeBatch();
    const { full } = this;
    this.full = [];
    this.size = 0;
    return full;
  }

  /** Writes what comes before the key, and returns where that goes. Until `close`, nothing has been added. */
  private open(keyLength: number, valueLength: number): number {
    this.reserve(mostBytes(keyLength, valueLength));
    const { bytes, count } = this;
    const length = 3 + varintSize(count) + fieldSize(keyLength) + fieldSize(valueLength);
    let at = writeVarint(bytes, this.at, length);
    bytes[at++] = 0; // attributes
    bytes[at++] = 0; // time, from the batch's
    return writeVarint(bytes, writeVarint(bytes, at, count), keyLength);
  }

  private close(valueEnd: number): void {
    this.bytes[valueEnd] = 0; // headers
    this.size += valueEnd + 1 - this.at;
    this.at = valueEnd + 1;
    this.count++;
  }

  private reserve(length: number): void {
    if (this.at + length > BATCH_BYTES) this.closeBatch();
    if (this.at + length <= this.bytes.length) return;
    const bytes = Buffer.allocUnsafe(
      Math.max(this.at + length, Math.min(2 * this.bytes.length, BATCH_BYTES)),
    );
    this.bytes.copy(bytes, 0, 0, this.at);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  private closeBatch(): void {
    if (this.count > 0)
      this.full.push({ bytes: Buffer.from(this.bytes.subarray(0, this.at)), count: this.count });
    this.at = this.count = 0;
  }
}

/** The results are copies, so that keeping one does not keep its whole batch. */
export function* unpack(packed: readonly PackedRecords[]): Generator<KeyAndValue> {
  const copy = (bytes: Buffer | null) => bytes && Buffer.from(bytes);
  for (const { bytes } of packed) {
    for (const reader = new ByteReader(bytes); reader.at < bytes.length; reader.at++) {
      for (let field = 0; field < 4; field++) reader.varint(); // length, attributes, time, offset
      yield { key: copy(reader.take(reader.varint())), value: copy(reader.take(reader.varint())) };
    }
  }
}

function mostBytes(keyLength: number, valueLength: number): number {
  return RECORD_OVERHEAD + keyLength + valueLength;
}

function fieldSize(length: number): number {
  return varintSize(length) + Math.max(0, length);
}

function varintSize(value: number): number {
  return value < 64 ? 1 : value < 8192 ? 2 : Math.ceil((33 - Math.clz32(value)) / 7);
}

function writeVarint(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let zigzag = (value << 1) ^ (value >> 31);
  for (; zigzag > 0x7f; zigzag >>>= 7) bytes[at++] = (zigzag & 0x7f) | 0x80;
  bytes[at++] = zigzag;
  return at;
}
