import { AvroCodec } from '../avro/codec.js';
import { Fatal } from './faults.js';
import type { Log, Outgoing } from './log.js';
import type { ProgressReport } from './mail.js';
import type { Shape, Topology } from './topology.js';

export function changelogTopic(group: string): string {
  return `${group}.state`;
}

export function isChangelog(topic: string): boolean {
  return topic.endsWith(changelogTopic(''));
}

export function groupOfChangelog(topic: string): string | undefined {
  return isChangelog(topic) ? topic.slice(0, -changelogTopic('').length) : undefined;
}

/** `schemas/checkpoint.avsc` describes each field. */
export interface Checkpoint {
  partitions: number;
  positions: Record<string, number>;
  time: number;
  config_version: number;
  progress: ProgressReport[];
  outage: { from: number; until: number } | null;
}

export const checkpointCodec = AvroCodec.load<Checkpoint>('checkpoint');
export const leaseCodec = AvroCodec.load<{ until: number }>('lease');

/** That of a task that has read nothing. */
export function emptyCheckpoint(partitions: number): Checkpoint {
  return { partitions, positions: {}, time: 0, config_version: 0, progress: [], outage: null };
}

export function checkpointRecord(group: string, partition: number, checkpoint: Checkpoint): Outgoing {
  const value = checkpointCodec.encode(checkpoint);
  return { topic: changelogTopic(group), partition, key: changeKey.checkpoint, value };
}

/** Writes one record of a task's changelog. Null deletes it. */
export type ChangeWriter = (key: string, value: Buffer | null) => void;

/** The keys of a changelog. They are a stored format. */
export const changeKey = {
  checkpoint: 'checkpoint',
  /** A new owner's random marker, to check that its restore has read to the end. A clean stop deletes it. */
  owner: 'owner',
  head: (key: string) => `head:${key}`,
  // A key may hold any character, so its length, not a separator, says where the name begins.
  entry: (key: string, name: string) => `entry:${key.length}:${key}:${name}`,
  lease: (key: string) => `lease:${key}`,
  /** A message that waits in the mailbox. */
  letter: (sequence: number) => `letter:${sequence}`,
};

export type Change =
  | { kind: 'checkpoint' }
  | { kind: 'owner' }
  | { kind: 'head' | 'lease'; key: string }
  | { kind: 'entry'; key: string; name: string }
  | { kind: 'letter'; sequence: number };

export function parseChangeKey(text: string): Change {
  if (text === changeKey.checkpoint) return { kind: 'checkpoint' };
  if (text === changeKey.owner) return { kind: 'owner' };
  const colon = text.indexOf(':');
  const kind = text.slice(0, colon);
  const rest = text.slice(colon + 1);
  if (kind === 'head' || kind === 'lease') return { kind, key: rest };
  if (kind === 'letter') return { kind: 'letter', sequence: Number(rest) };
  if (kind !== 'entry') {
    throw new Fatal(
      'changelog',
      `The changelog holds a record of unknown kind "${kind}". Upgrade Pipewatch.`,
    );
  }
  const start = rest.indexOf(':') + 1;
  const end = start + parseInt(rest, 10);
  return { kind, key: rest.slice(start, end), name: rest.slice(end + 1) };
}

export interface StoredKey<T extends Shape> {
  state: T['state'] | undefined;
  entries: Map<string, T['entry']>;
}

/** The committed state of a group's keys, for commands that only look. */
export async function readState<T extends Shape>(
  log: Log,
  group: string,
  codecs: NonNullable<Topology<T>['state']>,
  wanted: (key: string) => boolean = () => true,
): Promise<Map<string, StoredKey<T>>> {
  const keys = new Map<string, StoredKey<T>>();
  for await (const record of log.read(changelogTopic(group))) {
    const change = parseChangeKey(String(record.key));
    if ((change.kind !== 'head' && change.kind !== 'entry') || !wanted(change.key)) continue;
    const stored: StoredKey<T> = keys.get(change.key) ?? { state: undefined, entries: new Map() };
    const value = record.value && Buffer.from(record.value);
    if (change.kind !== 'entry') stored.state = value ? codecs.head.decode(value) : undefined;
    else if (value && codecs.entry) stored.entries.set(change.name, codecs.entry.decode(value));
    else stored.entries.delete(change.name);
    if (stored.state === undefined && stored.entries.size === 0) keys.delete(change.key);
    else keys.set(change.key, stored);
  }
  return keys;
}
