import type { LogRecord } from '../log.js';
import type { Shape, Topology } from '../topology.js';
import type { Cursor } from './cursor.js';
import type { Cell, StateStore } from './store.js';

export interface Decoded<T extends Shape> {
  cursor: Cursor;
  record: LogRecord;
  fault: undefined;
  key: string;
  input: T['input'];
  /** The key's cell, if it had one when the record was decoded. It may have been dropped since. */
  cell: Cell<T> | undefined;
}

/**
 * Decodes a few records and finds their keys' state in one go. State is seldom in the CPU's cache, and in a loop
 * over many keys the waits for memory overlap, where each step would wait by itself.
 */
export class ReadAhead<T extends Shape> {
  private decoded: Decoded<T>[] = [];
  private taken = 0;

  constructor(
    private readonly topology: Topology<T>,
    private readonly store: StateStore<T>,
  ) {}

  /** For the cursor's next record. Undefined if it cannot be decoded: the caller decodes it again to learn why. */
  take(cursor: Cursor, record: LogRecord): Decoded<T> | undefined {
    if (this.taken >= this.decoded.length || this.decoded[this.taken]?.record !== record) this.fill(cursor);
    return this.decoded[this.taken++];
  }

  private fill(cursor: Cursor): void {
    const decoded: Decoded<T>[] = (this.decoded = []);
    this.taken = 0;
    try {
      for (const record of cursor.upcoming()) {
        if (record.fault) break;
        const { key, input } = this.topology.decode(record);
        decoded.push({ cursor, record, fault: undefined, key, input, cell: undefined });
      }
    } catch {
      // It fails again in its turn.
    }
    for (const next of decoded) next.cell = this.store.find(next.key);
    const memos: T['memo'][] = [];
    for (const { cell } of decoded) if (cell?.memo !== undefined) memos.push(cell.memo);
    this.topology.processor.prefetch?.(memos);
  }
}
