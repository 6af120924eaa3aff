import { BadInput } from '../../model/errors.js';
import { redrivenRecord } from '../dead-letters.js';
import { NotYet } from '../faults.js';
import type { LogRecord } from '../log.js';
import { isLeftBehind } from '../partitioner.js';
import type { Shape, Topology } from '../topology.js';
import type { Cursor } from './cursor.js';
import { Decoder, type NextInput } from './decoder.js';
import { poisoned, recordPosition, SKIPPED, type ShouldSkip } from './poison.js';
import type { Restored } from './restore.js';

/** A redriven record goes by its place in `redrives`, so that an earlier skip does not take it again. */
export function positionOf(cursor: Cursor, record: LogRecord): string {
  return recordPosition(cursor.peek() ?? record);
}

/** A task's input topics as one stream, merged by append time and decoded. */
export class Inputs<T extends Shape> {
  /** Decoded, and not yet taken because its key waits for a timer. */
  private held: NextInput<T> | undefined;
  private lookingUp = false;
  private readonly decoders: Decoder<T>[];
  private readonly redriven: Decoder<T>;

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
    // A record that may be poison must not be decoded before its turn.
    const readsAhead = topology.processor.prefetch !== undefined && !shouldSkip;
    this.decoders = cursors.map((cursor) => new Decoder(cursor, topology, restored.store, readsAhead));
    this.redriven = new Decoder(redrives, topology, restored.store, false);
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
    let first: Decoder<T> | undefined;
    let record: LogRecord | undefined;
    for (const decoder of this.decoders) {
      const { cursor } = decoder;
      const head = this.headOf(cursor);
      // A topic whose next fetch is still out may hold something earlier.
      if (!head && !cursor.drained) return undefined;
      if (head && (!record || head.time < record.time)) {
        first = decoder;
        record = head;
      }
    }
    return (this.held = first && record && this.decode(first, record));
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
        if (record) return this.decode(this.redriven, record);
      } catch (error) {
        if (!(error instanceof BadInput)) throw error;
        return { cursor, record: wrapper, fault: { code: error.code, reason: error.message } };
      }
      cursor.take(wrapper);
    }
    return undefined;
  }

  private decode(decoder: Decoder<T>, record: LogRecord): NextInput<T> | undefined {
    const { cursor } = decoder;
    if (!record.fault && this.options.shouldSkip?.(positionOf(cursor, record), record.time))
      return { cursor, record, fault: SKIPPED };
    try {
      return decoder.decode(record);
    } catch (error) {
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
