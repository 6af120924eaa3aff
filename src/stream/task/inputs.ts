import { BadInput } from '../../model/errors.js';
import { redrivenRecord } from '../dead-letters.js';
import { NotYet } from '../faults.js';
import type { LogRecord } from '../log.js';
import { isLeftBehind } from '../partitioner.js';
import type { Shape, Topology } from '../topology.js';
import type { Cursor } from './cursor.js';
import { poisoned, recordPosition, SKIPPED, type ShouldSkip } from './poison.js';
import { ReadAhead, type Decoded } from './read-ahead.js';
import type { Restored } from './restore.js';

export type NextInput<T extends Shape> =
  Decoded<T> | { cursor: Cursor; record: LogRecord; fault: { code: string; reason: string } };

/** A redriven record goes by its place in `redrives`, so that an earlier skip does not take it again. */
export function positionOf(cursor: Cursor, record: LogRecord): string {
  return recordPosition(cursor.peek() ?? record);
}

/** A task's input topics as one stream, merged by append time and decoded. */
export class Inputs<T extends Shape> {
  /** Decoded, and not yet taken because its key waits for a timer. */
  private held: NextInput<T> | undefined;
  private lookingUp = false;
  private readonly ahead: ReadAhead<T> | undefined;

  constructor(
    private readonly cursors: readonly Cursor[],
    /** Read first, and not merged by time: as an idle input it would hold the task's time back. */
    private readonly redrives: Cursor,
    private readonly options: {
      topology: Topology<T>;
      settings: { group: string };
      partitions: number;
      restored: Restored<T>;
      wake: () => void;
      shouldSkip?: ShouldSkip | undefined;
    },
  ) {
    const { topology, restored, shouldSkip } = options;
    // A record that may be poison must not be decoded before its turn, and with several topics the next are not known.
    if (topology.processor.prefetch && !shouldSkip && cursors.length === 1)
      this.ahead = new ReadAhead(topology, restored.store);
  }

  get readPast(): number {
    let time = Infinity;
    // After a change of the partition count, the records that the group had not read wait in `redrives`.
    if (!this.redrives.drained) {
      const next = this.peek();
      if (next?.cursor === this.redrives) time = next.record.time - 1;
      else if (!next) return 0;
    }
    for (const cursor of this.cursors) time = Math.min(time, cursor.readPast);
    return time;
  }

  get drained(): boolean {
    return this.redrives.drained && this.cursors.every((cursor) => cursor.drained);
  }

  peek(): NextInput<T> | undefined {
    if (this.held || this.lookingUp) return this.held;
    if (this.redrives.peek()) return (this.held = this.nextRedriven()) ?? this.peek();
    if (!this.redrives.drained) return undefined;
    let first: Cursor | undefined;
    let record: LogRecord | undefined;
    for (const cursor of this.cursors) {
      const head = this.headOf(cursor);
      // A topic whose next fetch is still out may hold something earlier.
      if (!head && !cursor.drained) return undefined;
      if (head && (!record || head.time < record.time)) {
        first = cursor;
        record = head;
      }
    }
    return (this.held = first && record && (this.ahead?.take(first, record) ?? this.decode(first, record)));
  }

  take(next: NextInput<T>): void {
    // A redriven record has the offset of its first place, and the cursor holds its wrapper.
    next.cursor.take(next.cursor.peek() ?? next.record);
    this.held = undefined;
  }

  private headOf(cursor: Cursor): LogRecord | undefined {
    let head = cursor.peek();
    for (; head && isLeftBehind(head, this.options.partitions); head = cursor.peek()) cursor.take(head);
    return head;
  }

  private nextRedriven(): NextInput<T> | undefined {
    const cursor = this.redrives;
    for (let wrapper = cursor.peek(); wrapper; wrapper = cursor.peek()) {
      try {
        const record = redrivenRecord(wrapper, this.options.settings.group);
        if (record) return this.decode(cursor, record);
      } catch (error) {
        if (!(error instanceof BadInput)) throw error;
        return { cursor, record: wrapper, fault: { code: error.code, reason: error.message } };
      }
      cursor.take(wrapper);
    }
    return undefined;
  }

  private decode(cursor: Cursor, record: LogRecord): NextInput<T> | undefined {
    if (record.fault) return { cursor, record, fault: record.fault };
    if (this.options.shouldSkip?.(positionOf(cursor, record), record.time))
      return { cursor, record, fault: SKIPPED };
    try {
      const { key, input } = this.options.topology.decode(record);
      return { cursor, record, fault: undefined, key, input, cell: undefined };
    } catch (error) {
      if (error instanceof BadInput)
        return { cursor, record, fault: { code: error.code, reason: error.message } };
      if (!(error instanceof NotYet))
        throw poisoned(this.options.settings.group, positionOf(cursor, record), error);
      this.lookingUp = true;
      const resume = () => {
        this.lookingUp = false;
        this.options.wake();
      };
      error.ready.then(resume, resume);
      return undefined;
    }
  }
}
