import { BadInput } from '../../model/errors.js';
import type { LogRecord } from '../log.js';
import type { Shape, Topology } from '../topology.js';
import type { Cursor } from './cursor.js';
import type { Cell, StateStore } from './store.js';

interface Decoded<T extends Shape> {
  fault: undefined;
  key: string;
  input: T['input'];
  /** The key's cell, if it had one when the record was decoded. It may have been dropped since. */
  cell: Cell<T> | undefined;
}

export type NextInput<T extends Shape> = { cursor: Cursor; record: LogRecord } & (
  Decoded<T> | { fault: { code: string; reason: string } }
);

/**
 * Decodes one cursor's records, a few at a time, and finds their keys' state in one go. State is seldom in the
 * CPU's cache, and in a loop over many keys the waits for memory overlap, where each step would wait by itself.
 */
export class Decoder<T extends Shape> {
  private decoded: NextInput<T>[] = [];
  private taken = 0;

  constructor(
    readonly cursor: Cursor,
    private readonly topology: Topology<T>,
    private readonly store: StateStore<T>,
    private readonly readsAhead: boolean,
  ) {}

  /** For the cursor's next record. Bad input gives a fault, and any other error of the topology is thrown. */
  decode(record: LogRecord): NextInput<T> {
    while (this.taken < this.decoded.length) {
      const next = this.decoded[this.taken++];
      if (next?.record === record) return next;
    }
    const next = this.decodeOne(record);
    if (this.readsAhead) this.readAhead();
    return next;
  }

  private readAhead(): void {
    const decoded: NextInput<T>[] = (this.decoded = []);
    this.taken = 0;
    try {
      for (const record of this.cursor.following()) decoded.push(this.decodeOne(record));
    } catch {
      // It fails again in its turn.
    }
    for (const next of decoded) if (!next.fault) next.cell = this.store.find(next.key);
    const memos: T['memo'][] = [];
    for (const next of decoded) if (!next.fault && next.cell?.memo !== undefined) memos.push(next.cell.memo);
    this.topology.processor.prefetch?.(memos);
  }

  private decodeOne(record: LogRecord): NextInput<T> {
    const { cursor } = this;
    if (record.fault) return { cursor, record, fault: record.fault };
    try {
      const { key, input } = this.topology.decode(record);
      return { cursor, record, fault: undefined, key, input, cell: undefined };
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      return { cursor, record, fault: { code: error.code, reason: error.message } };
    }
  }
}
