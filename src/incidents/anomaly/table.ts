/** Logarithms in fixed point, two bytes each. A table is stored as it is, so a snapshot costs one copy. */
const STEPS = 512;
const GREATEST = 0x7fff;
const SLAB_BYTES = 8192;

let slab = Buffer.alloc(0);

/** Cut from a slab: a baseline has over a dozen, and memory of its own for each would burden the garbage collector. */
export function zeroedBytes(length: number): Buffer {
  if (slab.length < length) slab = Buffer.alloc(Math.max(length, SLAB_BYTES));
  const bytes = slab.subarray(0, length);
  slab = slab.subarray(length);
  return bytes;
}

export function newTable(length: number): Buffer {
  return zeroedBytes(2 * length);
}

export function valueAt(table: Buffer, index: number): number {
  return ((((table[2 * index + 1] ?? 0) << 24) >> 16) | (table[2 * index] ?? 0)) / STEPS;
}

export function setValue(table: Buffer, index: number, value: number): void {
  const steps = clamp(Math.round(value * STEPS), -GREATEST, GREATEST);
  table[2 * index] = steps;
  table[2 * index + 1] = steps >> 8;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

/** A few values, kept in order. Filling one again is several times as fast as making and sorting an array. */
export class Sample {
  private readonly values: Float64Array;
  private size = 0;

  constructor(capacity: number) {
    this.values = new Float64Array(capacity);
  }

  clear(): void {
    this.size = 0;
  }

  add(value: number): void {
    const { values } = this;
    let index = this.size++;
    for (; index > 0 && (values[index - 1] ?? 0) > value; index--) values[index] = values[index - 1] ?? 0;
    values[index] = value;
  }

  /** 0 if it is empty. */
  get median(): number {
    const { values, size } = this;
    return size === 0 ? 0 : ((values[(size - 1) >> 1] ?? 0) + (values[size >> 1] ?? 0)) / 2;
  }
}
