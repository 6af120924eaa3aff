import { messageOf } from '../../model/errors.js';
import {
  changeKey,
  changelogTopic,
  checkpointCodec,
  emptyCheckpoint,
  parseChangeKey,
  type Checkpoint,
} from '../changelog.js';
import { Fatal } from '../faults.js';
import type { LogRecord } from '../log.js';
import type { GroupSettings, Shape, Topology } from '../topology.js';
import { Leases } from './effects.js';
import { Mailbox } from './mailbox.js';
import { StateStore } from './store.js';

/** What a task starts from. */
export interface Restored<T extends Shape> {
  checkpoint: Checkpoint;
  store: StateStore<T>;
  mailbox: Mailbox<T['input']>;
  leases: Leases<T['effect']>;
  /** Set if the last two owners committed no input: when the second of them started. */
  stuckSince?: number | undefined;
}

/** Folds a changelog to its last value per key first, so that superseded records are never decoded. */
export class Restorer<T extends Shape> {
  private readonly latest = new Map<string, Buffer>();
  /** The last three owners since one stopped cleanly, this one included, each with the checkpoint that it found. */
  private owners: { time: number; checkpoint: Buffer | undefined }[] = [];

  constructor(
    private readonly topology: Topology<T>,
    private readonly settings: GroupSettings,
    private readonly partitions: number,
  ) {}

  add({ key, value, time, fault }: LogRecord): void {
    if (fault) throw this.unreadable(fault.reason);
    const name = String(key);
    if (name === changeKey.owner) {
      const owner = { time, checkpoint: this.latest.get(changeKey.checkpoint) };
      this.owners = value ? [...this.owners.slice(-2), owner] : [];
    }
    // Copied, or each live value would pin the whole fetch that it came in.
    if (value) this.latest.set(name, Buffer.from(value));
    else this.latest.delete(name);
  }

  finish(): Restored<T> {
    const { topology } = this;
    const store = new StateStore(topology);
    const mailbox = new Mailbox(topology.mail?.codec);
    const leases = new Leases<T['effect']>(topology.effects?.timeoutMs ?? 0);
    const checkpoint = this.checkpoint();
    for (const [text, bytes] of this.latest) {
      const change = parseChangeKey(text);
      try {
        if (change.kind === 'entry') store.restoreEntry(change.key, change.name, bytes);
        if (change.kind === 'letter') mailbox.restore(change.sequence, bytes);
        if (change.kind === 'lease') leases.restore(change.key, bytes);
        if (change.kind === 'head') {
          const { state } = store.restoreHead(change.key, bytes);
          leases.setWaiting(change.key, topology.processor.effectOf?.(state));
        }
      } catch (cause) {
        throw this.unreadable(`${text}: ${messageOf(cause)}`, cause);
      }
    }
    return { checkpoint, store, mailbox, leases, stuckSince: this.stuckSince(checkpoint) };
  }

  private stuckSince({ positions }: Checkpoint): number | undefined {
    const [first, second, third] = this.owners;
    if (!first || !third) return undefined;
    const before = first.checkpoint ? checkpointCodec.decode(first.checkpoint).positions : positions;
    return this.settings.topics.every((topic) => before[topic] === positions[topic])
      ? second?.time
      : undefined;
  }

  private checkpoint(): Checkpoint {
    const { partitions } = this;
    const bytes = this.latest.get(changeKey.checkpoint);
    if (!bytes) return emptyCheckpoint(partitions);
    const checkpoint = checkpointCodec.decode(bytes);
    if (this.topology.state && checkpoint.partitions !== partitions) {
      const message = `Group "${this.settings.group}" spread its keys over ${checkpoint.partitions} partitions, and its topics now have ${partitions}. Its state has not been moved yet. Stop every group and run: pipewatch repartition ${partitions}`;
      throw new Fatal('partitions_changed', message);
    }
    return checkpoint;
  }

  private unreadable(detail: string, cause?: unknown): Fatal {
    const topic = changelogTopic(this.settings.group);
    return new Fatal('changelog', `The state in "${topic}" cannot be read. ${detail}`, { cause });
  }
}
