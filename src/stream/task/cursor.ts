import { valueBytesOf, type LogRecord } from '../log.js';

/** What one fetch gave for one partition. */
export interface Chunk {
  /** Lazy, so that records are parsed as they are handled and die young. */
  records: Iterator<LogRecord>;
  bytes: number;
  /** The offset after the chunk, past any markers and aborted records at its end. */
  next: number;
  /** The offset up to which committed records could be read. */
  stableEnd: number;
  /** Set when the chunk reached the high watermark: no record is still to come from before this time. */
  quietAt?: number;
}

/** Records are parsed this many at a time, or fewer if they are large. */
const RECORDS_AHEAD = 32;
const BYTES_AHEAD = 64 * 1024;

/** A task's place in one partition of one topic. A driver pushes chunks, and the task takes records. */
export class Cursor {
  /** Where the next fetch starts. */
  fetchFrom: number;
  bufferedBytes = 0;
  /** The stable end, as of the last fetch. */
  private end = Infinity;
  private quietAt = 0;
  private readonly chunks: Chunk[] = [];
  private parsed: LogRecord[] = [];
  private taken = 0;

  /** `position` is the offset after the last handled record. 0 means wherever the log begins. */
  constructor(
    readonly topic: string,
    readonly partition: number,
    public position: number,
  ) {
    this.fetchFrom = position;
  }

  push(chunk: Chunk): void {
    this.fetchFrom = chunk.next;
    this.end = chunk.stableEnd;
    this.bufferedBytes += chunk.bytes;
    // A stalled task would otherwise pile up the empty answers of a quiet partition.
    if (this.chunks.at(-1)?.bytes === 0 && chunk.bytes === 0 && this.chunks.length > 1) this.chunks.pop();
    this.chunks.push(chunk);
  }

  peek(): LogRecord | undefined {
    return this.taken < this.parsed.length || this.parseMore() ? this.parsed[this.taken] : undefined;
  }

  /** A few records after the one that `peek` gave. */
  following(): LogRecord[] {
    return this.parsed.slice(this.taken + 1);
  }

  /** It must be the record that `peek` gave. */
  take(record: LogRecord): void {
    this.position = record.offset + 1;
    this.taken++;
  }

  /** Every record appended up to this time has been handled. */
  get readPast(): number {
    const next = this.peek();
    return next ? next.time - 1 : this.quietAt;
  }

  /** Everything that the last fetch could see has been handled. */
  get drained(): boolean {
    return !this.peek() && this.position >= this.end;
  }

  /** Whether the log held more than the last fetch could carry. */
  get behind(): boolean {
    return this.fetchFrom < this.end;
  }

  /** Offsets not yet handled, or undefined before the first fetch. */
  get lag(): number | undefined {
    return this.end === Infinity ? undefined : Math.max(0, this.end - this.position);
  }

  /** Returns whether there were any. */
  private parseMore(): boolean {
    if (this.taken > 0) this.parsed = [];
    this.taken = 0;
    const { parsed, chunks } = this;
    while (chunks.length > 0) {
      const chunk = chunks[0] as Chunk;
      for (let bytes = 0; parsed.length < RECORDS_AHEAD && bytes < BYTES_AHEAD;) {
        const result = chunk.records.next();
        if (result.done) break;
        parsed.push(result.value);
        bytes += valueBytesOf(result.value);
      }
      if (parsed.length > 0) return true;
      chunks.shift();
      this.bufferedBytes -= chunk.bytes;
      this.position = chunk.next;
      this.quietAt = Math.max(this.quietAt, chunk.quietAt ?? 0);
    }
    return false;
  }
}
