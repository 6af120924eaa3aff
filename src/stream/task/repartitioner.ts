import { BadInput } from '../../model/errors.js';
import type { LogRecord } from '../log.js';
import { messageRecord, mailCodec } from '../mail.js';
import { partitionOf } from '../partitioner.js';
import type { Shape, Topology } from '../topology.js';
import type { Batch } from './batch.js';
import { Cursor } from './cursor.js';
import { MAILBOX_SIZE, type Mailbox } from './mailbox.js';
import { Progress } from './progress.js';
import type { Restored } from './restore.js';

/** Moves messages to the task that owns their key, through the mail topic, and exchanges progress reports. */
export class Repartitioner<T extends Shape> {
  readonly cursor: Cursor;
  readonly progress: Progress;
  private readonly mailbox: Mailbox<T['input']>;

  constructor(
    private readonly mail: NonNullable<Topology<T>['mail']>,
    private readonly group: string,
    private readonly partition: number,
    private readonly partitions: number,
    { checkpoint, mailbox }: Restored<T>,
  ) {
    this.cursor = new Cursor(mail.topic, partition, checkpoint.positions[mail.topic] ?? 0);
    this.progress = new Progress(partition, partitions, checkpoint.progress);
    this.mailbox = mailbox;
  }

  owns(key: string): boolean {
    return partitionOf(key, this.partitions) === this.partition;
  }

  /** A message to a key of this task skips the topic: the same commit covers both ends. */
  send(key: string, input: T['input'], time: number, batch: Batch<T>): void {
    const partition = partitionOf(key, this.partitions);
    if (partition === this.partition) {
      this.mailbox.add(key, time, input);
      return;
    }
    const { topic, value } = messageRecord(this.mail, key, input, { group: this.group, time });
    batch.addRecord({ topic, key, value, partition });
    this.progress.messagesSent++;
  }

  /**
   * Moves fetched mail into the mailbox until that is full, and returns whether there was any. It always takes
   * one record, so that a task with no message to deliver gets to the summary that it waits for.
   */
  collect(batch: Batch<T>): boolean {
    let record = this.cursor.peek();
    if (!record) return false;
    do {
      try {
        this.open(record, batch);
      } catch (error) {
        if (!(error instanceof BadInput)) throw error;
        batch.addDeadLetter(record, error.code, error.message);
      }
      this.cursor.take(record);
      record = this.cursor.peek();
    } while (record && this.mailbox.size < MAILBOX_SIZE);
    return true;
  }

  /** Call last, so that the report follows every message of its batch. */
  report(time: number, delivered: number, batch: Batch<T>): void {
    const due = this.progress.due(time, delivered);
    if (!due) return;
    this.progress.markSent(due.report);
    const value = mailCodec.encode({ letter: null, progress: due.report, group: this.group });
    for (const partition of due.to)
      batch.records.push({ topic: this.mail.topic, partition, key: null, value });
  }

  private open(record: LogRecord, batch: Batch<T>): void {
    if (record.fault) throw new BadInput(record.fault.code, record.fault.reason);
    const { letter: message, progress, group } = mailCodec.decode(record.value ?? Buffer.alloc(0));
    // A renamed group reads the events again, so it must ignore the mail of its old name.
    if (group && group !== this.group) return;
    if (progress) this.progress.receive(progress);
    if (!message) return;
    const input = this.mail.codec.decode(message.body);
    const time = message.time ?? record.time;
    if (this.owns(message.key)) this.mailbox.add(message.key, time, input, record);
    else this.send(message.key, input, time, batch);
  }
}
