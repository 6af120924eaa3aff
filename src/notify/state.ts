import { AvroCodec, type Codec } from '../avro/codec.js';
import type { Channel, Config } from '../model/config/config.js';
import type { PipelineEvent } from '../model/event.js';
import { notificationCodec } from '../avro/codecs.js';
import type { Announcement, Notification } from '../model/incident.js';
import type { Shape, Step } from '../stream/topology.js';

export const NOTIFIER_GROUP = 'notifier';

/** What is sent on every try. It is committed before the first, and holds no secret. */
export interface Message extends Address {
  id: string;
  type: string;
  count: number;
  positions: number[];
  path: string;
  body: string;
}

/** `schemas/channel-queue.avsc` describes each field. */
export interface QueueHead {
  first: number;
  next: number;
  wait_until: number | null;
  message: Message | null;
  failures: number;
  fault: string | null;
  failing_since: number | null;
  blocked: boolean;
  hold_until: number | null;
  gaps: number;
  refused: number;
  deliveries: number;
  reports: number;
  probe_at: number | null;
  last_refusal: { reason: string; revision: string } | null;
  recovering: Record<string, number>;
}

export function emptyHead(): QueueHead {
  return {
    first: 0,
    next: 0,
    wait_until: null,
    message: null,
    failures: 0,
    fault: null,
    failing_since: null,
    blocked: false,
    hold_until: null,
    gaps: 0,
    refused: 0,
    deliveries: 0,
    reports: 0,
    probe_at: null,
    last_refusal: null,
    recovering: {},
  };
}

/** `schemas/channel-entry.avsc` describes each field. */
export interface Entry {
  since: number;
  notification: Notification | null;
  fold?: Fold;
  refusal?: Refusal | undefined;
}

export interface Queued extends Entry {
  notification: Notification;
}

export interface Refusal {
  time: number;
  strikes: number;
  deliveries: number;
  revision: string;
  retry: boolean;
}

export interface Fold {
  status: 'held' | 'folded' | 'grace' | 'muted' | 'notified';
  until: number | null;
  parent: string | null;
  origin: string | null;
  acknowledgement: Notification | null;
  notified_at: number | null;
  amend_at: number | null;
  latest_runs: string[];
}

export interface Address {
  workspace: string;
  channel: string;
}

/** Why a message, or part of one, did not arrive. The reason is free of secrets. */
export interface DeliveryError {
  code: string;
  reason: string;
}

export type Outcome =
  /** `missed` names the recipients that were refused, if others took the message. */
  | { status: 'delivered'; missed?: DeliveryError }
  | { status: 'refused'; fault: DeliveryError }
  | { status: 'postponed'; fault: DeliveryError; retryAfterMs?: number | undefined }
  /** The channel was deleted, or changed its type, after the message was written. */
  | { status: 'outdated' };

export interface Notifier extends Shape {
  input: Notification;
  state: QueueHead;
  entry: Entry;
  /** A signal; a copy of one for the aggregator, whose rules do not read the `signals` topic; or an answer to it. */
  output: PipelineEvent | { forRules: PipelineEvent } | { resourceKey: string; announcement: Announcement };
  config: Config & { hubUrl?: string | undefined };
  effect: Message;
  result: Outcome;
}

/** The names of a queue's entries. They are a stored format. */
export const entryName = {
  queued: (position: number) => `queued/${position}`,
  open: (incidentId: string) => `open/${incidentId}`,
  withheld: (incidentId: string) => `withheld/${incidentId}`,
};

/** The inverse of `channelKey`. */
export function addressOf(key: string): Address {
  const slash = key.indexOf('/');
  return { workspace: key.slice(0, slash), channel: key.slice(slash + 1) };
}

export function channelOf({ key, config }: Step<Notifier>): Channel | undefined {
  const { workspace, channel } = addressOf(key);
  return config.channel(workspace, channel);
}

/** The schema keeps its released names: `lead` for the parent, and `told` for notified. */
interface StoredFold extends Pick<Fold, 'until' | 'origin' | 'notified_at' | 'amend_at' | 'latest_runs'> {
  status: Exclude<Fold['status'], 'notified'> | 'told';
  lead: string | null;
  acknowledgement: Buffer | null;
}

const storedEntry = AvroCodec.load<{
  since: number;
  notification: Buffer | null;
  fold: StoredFold | null;
  refusal: Refusal | null;
}>('channel-entry');

const pack = (notification: Notification | null) => notification && notificationCodec.encode(notification);
const unpack = (bytes: Buffer | null) => bytes && notificationCodec.decode(bytes);

/** The notification keeps its own framing, so its schema can change without a change of this one. */
const entryCodec: Codec<Entry> = {
  encode({ since, notification, fold, refusal }) {
    const entry = { since, notification: pack(notification), fold: null, refusal: refusal ?? null };
    if (!fold) return storedEntry.encode(entry);
    const status = fold.status === 'notified' ? 'told' : fold.status;
    const stored = { ...fold, lead: fold.parent, acknowledgement: pack(fold.acknowledgement) };
    return storedEntry.encode({ ...entry, fold: { ...stored, status } });
  },
  decode(bytes) {
    const { since, notification, fold, refusal } = storedEntry.decode(bytes);
    const entry = { since, notification: unpack(notification), refusal: refusal ?? undefined };
    if (!fold) return entry;
    const { lead: parent, acknowledgement, ...rest } = fold;
    const status = fold.status === 'told' ? 'notified' : fold.status;
    return { ...entry, fold: { ...rest, status, parent, acknowledgement: unpack(acknowledgement) } };
  },
};

export const queueCodecs = { head: AvroCodec.load<QueueHead>('channel-queue'), entry: entryCodec };
