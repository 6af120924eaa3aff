/** The primitive types of Kafka's protocol. Offsets and times are numbers: both stay far below 2^53. */
import { groupBy } from '../model/collections.js';

export class ByteReader {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  int16(): number {
    return this.bytes.readInt16BE((this.at += 2) - 2);
  }

  int32(): number {
    return this.bytes.readInt32BE((this.at += 4) - 4);
  }

  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  varint(): number {
    const first = this.bytes[this.at] ?? 0x80;
    const zigzag = first < 0x80 ? first : (first & 0x7f) | ((this.bytes[this.at + 1] ?? 0x80) << 7);
    if (zigzag >= 0x4000) return this.longVarint();
    this.at += first < 0x80 ? 1 : 2;
    return (zigzag >> 1) ^ -(zigzag & 1);
  }

  private longVarint(): number {
    let zigzag = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      if (byte === undefined) throw new RangeError('A number runs past the end of its batch');
      zigzag += (byte & 0x7f) * scale;
      if (byte < 0x80) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
  }

  /** A view of the next bytes. A negative length is null. */
  take(length: number): Buffer | null {
    return length < 0 ? null : this.bytes.subarray(this.at, (this.at += length));
  }

  string(): string {
    return this.take(this.int16())?.toString() ?? '';
  }

  array<Item>(read: () => Item): Item[] {
    return Array.from({ length: Math.max(0, this.int32()) }, read);
  }
}

/** Collects the small fields of a request around its large parts, which are copied only once. */
export class ByteWriter {
  private readonly parts: Buffer[] = [];

  int(size: 1 | 2 | 4, value: number): this {
    const bytes = Buffer.allocUnsafe(size);
    bytes.writeIntBE(value, 0, size);
    return this.raw(bytes);
  }

  int64(value: number): this {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64BE(BigInt(value));
    return this.raw(bytes);
  }

  string(text: string | null): this {
    return text === null ? this.int(2, -1) : this.int(2, Buffer.byteLength(text)).raw(Buffer.from(text));
  }

  raw(bytes: Buffer): this {
    this.parts.push(bytes);
    return this;
  }

  /** The nesting that requests share: topics, each with its partitions. */
  topics<Item extends { topic: string }>(items: readonly Item[], write: (item: Item) => void): this {
    const byTopic = groupBy(items, (item) => item.topic);
    this.int(4, byTopic.size);
    for (const [topic, partitions] of byTopic) {
      this.string(topic).int(4, partitions.length);
      partitions.forEach(write);
    }
    return this;
  }

  finish(): Buffer {
    return Buffer.concat(this.parts);
  }
}
