const SLOT_BITS = 11;

/**
 * Values by the bytes that they were read from. Types, keys and labels recur in every event, and finding one here
 * spares making it again. Each slot holds the latest value that fell on it, so a collision only costs a miss.
 */
export class Recurring<Value> {
  private readonly values = new Array<Value | undefined>(2 ** SLOT_BITS).fill(undefined);
  /** For each slot, a length and then that many bytes. */
  private readonly known: Uint8Array;
  private slot = 0;

  /** `longest` is at most 255. The slot goes by the length, the first byte and the last `hashed` ones. */
  constructor(
    readonly longest: number,
    private readonly hashed = longest,
  ) {
    this.known = new Uint8Array((longest + 1) << SLOT_BITS);
  }

  find(bytes: Buffer, start: number, end: number): Value | undefined {
    const { known } = this;
    let hash = start < end ? ((end - start) << 8) | (bytes[start] ?? 0) : 0;
    for (let at = Math.max(start, end - this.hashed); at < end; at++)
      hash = (Math.imul(hash, 31) + (bytes[at] ?? 0)) | 0;
    const slot = (this.slot = Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS));
    let there = slot * (this.longest + 1);
    if (known[there++] !== end - start) return undefined;
    for (let at = start; at < end; at++) if (known[there++] !== bytes[at]) return undefined;
    return this.values[slot];
  }

  /** For the bytes of the last `find`. */
  keep(bytes: Buffer, start: number, end: number, value: Value): Value {
    const { known, slot } = this;
    let there = slot * (this.longest + 1);
    known[there++] = end - start;
    for (let at = start; at < end; at++) known[there++] = bytes[at] ?? 0;
    return (this.values[slot] = value);
  }
}
