/** What other resources, and people, send to a resource. `schemas/resource-letter.avsc` describes each field. */
import { AvroCodec, type Codec } from '../avro/codec.js';
import { receivedEventCodec } from '../avro/codecs.js';
import { BadInput } from '../model/errors.js';
import type { Announcement, Severity } from '../model/incident.js';
import type { ClosedItem, SummaryItem } from '../model/summary.js';
import type { Outgoing } from '../stream/log.js';
import { messageRecord } from '../stream/mail.js';
import type { ReceivedEvent } from '../model/event.js';
import type { Dashboard, LikelyCause } from '../model/explanation.js';

export interface SequenceQuestion {
  from: string;
  run_id: string;
  anonymous: boolean;
  started_at: number;
  remaining: string[];
}

export interface Command {
  action: 'mute' | 'unmute' | 'acknowledge' | 'resolve' | 'unknown';
  rule_id: string;
  incident_id: string;
  actor: string;
  note: string | null;
  duration_ms: number | null;
}

/** A resource's gravest condition, of those that can harm its dependants. */
export interface Problem {
  resource: string;
  rank: number;
  since: number;
  words: string;
  incident_id: string | null;
  answered_up_to: Severity | null;
}

/** Whom a rule tells, where that depends on the resource's owners. */
export interface Route {
  rule_id: string;
  channels: readonly string[];
}

/** The way by which a problem comes down the lineage. */
export interface UpstreamPath {
  root: Problem;
  through: string[];
  nearest: string;
}

/** A run of a pipeline's member, as it now stands. */
export interface MemberRun {
  from: string;
  serial: number;
  run_id: string;
  root_run_id: string | null;
  parent_run_id: string | null;
  status: 'running' | 'retrying' | 'completed' | 'failed' | 'skipped' | 'cancelled' | 'withdrawn';
  started_at: number;
  ended_at: number | null;
  error: string | null;
  url: string | null;
}

export interface Bodies {
  passed_on: ReceivedEvent;
  command: Command;
  announced: Announcement;
  watch: { from: string; since: number | null; period: number; at_once: boolean };
  unwatch: { from: string };
  view: { from: string; inputs: string[] | null };
  written: {
    from: string;
    period: number;
    written_at: number | null;
    at_once: boolean;
    overtaken: { first_period: number; time: number } | null;
  };
  unwritten: { from: string };
  reshaped: { from: string; change_id: string; time: number; message: string };
  question: SequenceQuestion;
  answer: { question: SequenceQuestion; objection: string | null };
  trail: { from: string; serial: number; trail: UpstreamPath | null };
  follow: { from: string; on: boolean };
  affected: { from: string; on: boolean };
  register: { from: string; dashboard: Dashboard | null };
  inputs: { from: string; inputs: string[] };
  summary_item: {
    from: string;
    rule_id: string;
    serial: number;
    item: SummaryItem | null;
    closed: ClosedItem | null;
  };
  failing: { from: string; on: boolean };
  shared: { subject: string; others: string[] };
  changed: LikelyCause;
  delivery_failed: {
    from: string;
    rules: string[];
    routes: Route[];
    error_type: string | null;
    error_message: string | null;
  };
  delivered: { from: string };
  output_late: { from: string; run_id: string };
  child_failed: {
    from: string;
    child_run_id: string;
    run_id: string;
    runs: string[];
    time: number;
    error: string | null;
  };
  parent_answer: { child_run_id: string; hold_ms: number; url: string | null; runs: string[] };
  enlist: { from: string; since: number | null };
  member: {
    from: string;
    serial: number;
    joined: boolean;
    inputs: string[];
    ran_at: number | null;
    streaming: boolean;
  };
  member_run: MemberRun;
  ask_observer: { from: string };
  observation: { seen_until: number; judge_at: number; ask_at: number };
  handover: { from: string; entries: { name: string; value: Buffer }[] };
}

export type Message = { [Kind in keyof Bodies]: { kind: Kind; body: Bodies[Kind] } }[keyof Bodies];
export type Input = ReceivedEvent | Message;
export type MessageHandlers<Owner> = { [Kind in keyof Bodies]?: (owner: Owner, body: Bodies[Kind]) => void };

/** Any key takes these. The rest are replies and commands, which must not bring back a deleted resource. */
export const REQUESTS: ReadonlySet<keyof Bodies> = new Set([
  'passed_on',
  'handover',
  'watch',
  'unwatch',
  'follow',
  'register',
  'failing',
  'delivery_failed',
  'delivered',
  'question',
  'child_failed',
  'ask_observer',
  'enlist',
] as const);

const avro = AvroCodec.load<Record<string, unknown>>('resource-letter');

const inputCodec: Codec<Input> = {
  encode(input) {
    if (!('kind' in input)) return avro.stageField('event', receivedEventCodec.encode(input)).copy();
    const body = input.kind === 'passed_on' ? receivedEventCodec.encode(input.body) : input.body;
    return avro.stageField(input.kind, body).copy();
  },
  decode(bytes) {
    const fields = avro.decode(bytes);
    for (const kind in fields) {
      const body = fields[kind];
      if (body === null) continue;
      if (!Buffer.isBuffer(body)) return { kind, body } as Message;
      const event = receivedEventCodec.decode(body);
      return kind === 'event' ? event : { kind: 'passed_on', body: event };
    }
    throw new BadInput('malformed', 'The message is empty. Set one of its fields.');
  },
};

export const MAIL = { topic: 'mail', codec: inputCodec };

/** The notifier's answer. It names no sender, so the broker dates it. */
export function announcementRecord(resourceKey: string, body: Announcement): Outgoing {
  return messageRecord(MAIL, resourceKey, { kind: 'announced', body });
}
