import { Recurring } from './recurring.js';

const UNUSUAL = new RangeError('Not plain Avro');

/** Undefined for anything but one plain, whole value. The general reader then gives the value or the reason. */
export function readPlain<T>(
  read: (source: Source) => T,
  bytes: Buffer,
  start: number,
  end = bytes.length,
): T | undefined {
  const source = new Source(bytes, start, end);
  try {
    const value = read(source);
    return source.at === end ? value : undefined;
  } catch (error) {
    if (error === UNUSUAL) return undefined;
    throw error;
  }
}

const words = new Recurring<string>(63, 3);
const maps = new Recurring<object>(191);

/** Reads Avro's primitive types. It may read a number past `end`, which `readPlain` then notices, and nothing longer. */
export class Source {
  constructor(
    private readonly bytes: Buffer,
    public at: number,
    private readonly end: number,
  ) {}

  boolean(): boolean {
    return this.byte() !== 0;
  }

  /** Which branch of a union of null and one type follows. */
  present(): boolean {
    const branch = this.byte();
    if (branch !== 0 && branch !== 2) throw UNUSUAL;
    return branch === 2;
  }

  /** Within ±2^52, as `bounds.ts` demands. */
  long(): number {
    let byte = this.byte();
    if (byte < 0x80) return (byte >> 1) ^ -(byte & 1);
    const negative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) {
      if (scale > 2 ** 48) throw UNUSUAL;
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    if (value + negative >= 2 ** 52) throw UNUSUAL;
    return negative ? -value - 1 : value;
  }

  int(): number {
    const value = this.long();
    if (value !== (value | 0)) throw UNUSUAL;
    return value;
  }

  /** Of bytes or of items. Every item takes at least a byte, so a huge count cannot exhaust memory. */
  count(): number {
    const first = this.bytes[this.at] ?? 1;
    const count = first & 0x81 ? this.long() : this.byte() >> 1;
    if (count < 0 || this.at + count > this.end) throw UNUSUAL;
    return count | 0;
  }

  double(): number {
    if (this.at + 8 > this.end) throw UNUSUAL;
    return this.bytes.readDoubleLE((this.at += 8) - 8);
  }

  symbol(symbols: readonly string[]): string {
    const symbol = symbols[this.long()];
    if (symbol === undefined) throw UNUSUAL;
    return symbol;
  }

  /** A copy, which does not keep the record's whole fetch alive. */
  buffer(): Buffer {
    const length = this.count();
    return Buffer.from(this.bytes.subarray(this.at, (this.at += length)));
  }

  string(): string {
    const length = this.count();
    return this.bytes.toString(undefined, this.at, (this.at += length));
  }

  /** A string that is likely to recur. */
  word(): string {
    const { bytes } = this;
    const length = this.count();
    const start = this.at;
    const end = (this.at += length);
    if (length > words.longest) return bytes.toString(undefined, start, end);
    return (
      words.find(bytes, start, end) ?? words.keep(bytes, start, end, bytes.toString(undefined, start, end))
    );
  }

  /** A map of strings that is likely to recur. Values with the same bytes may share it, so it is frozen. */
  sharedMap(read: (source: Source) => object): object {
    const { bytes, at: start } = this;
    for (let count = this.count(); count > 0; count = this.count()) {
      for (let strings = 2 * count; strings > 0; strings--) {
        const length = this.count();
        this.at += length;
      }
    }
    const end = this.at;
    this.at = start;
    if (end - start > maps.longest) return read(this);
    const map = maps.find(bytes, start, end) ?? maps.keep(bytes, start, end, Object.freeze(read(this)));
    this.at = end;
    return map;
  }

  key(): string {
    const key = this.word();
    if (key === '__proto__') throw UNUSUAL;
    return key;
  }

  private byte(): number {
    const byte = this.bytes[this.at++];
    if (byte === undefined) throw UNUSUAL;
    return byte;
  }
}
