/** What a resource's own events say of why it may fail: changes, failed steps, and the runs it is part of. */
import { EVENT_LIMITS } from '../../model/event-rules.js';
import type { LikelyCause } from '../../model/explanation.js';
import { redactText } from '../../model/redact.js';
import { cutText } from '../../model/text.js';
import { lineageOf } from '../lineage/inputs.js';
import type { Resource } from '../resource.js';
import { Slice } from '../store.js';
import { CAUSE_LIMITS } from './state.js';

export interface Step {
  run_id: string;
  /** The same for a retry: see `retryKeyOf`. */
  name: string;
  cause: LikelyCause;
}

export interface Try {
  run_id: string;
  name: string;
  time: number;
}

interface Evidence {
  changes: LikelyCause[];
  /** The first requests, queries, stages and tasks to fail in its latest runs. */
  steps: Step[];
  /** The latest retries that succeeded, in case their failures arrive late or again. */
  made_good: Try[];
  /** The runs that its latest failed run is part of, and the resource that it blames. */
  origin: { run_id: string; time: number; runs: string[]; blamed: LikelyCause | null } | null;
}

const recorded = new Slice<Evidence>('clues', { invalidates: 'causes' });
const NO_EVIDENCE: Readonly<Evidence> = { changes: [], steps: [], made_good: [], origin: null };

export function evidenceOf(resource: Resource): Readonly<Evidence> {
  return recorded.get(resource) ?? NO_EVIDENCE;
}

/** Evidence travels to other teams' incidents, so it is short and holds no credentials. */
export function quote(text: string): string {
  return cutText(redactText(cutText(text)).replace(/\s+/g, ' ').trim(), CAUSE_LIMITS.evidenceBytes);
}

export function likelyCause(
  kind: LikelyCause['kind'],
  evidence: string,
  time: number,
  resource: string | null = null,
): LikelyCause {
  return { kind, resource, incident_id: null, evidence: quote(evidence), time };
}

/** A UUID, a ULID, or a long mix of digits and hex letters. "r7", a date or a timestamp recurs across resources. */
const UNIQUE_ID =
  /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|^[0-7](?=\d*[a-z])[\da-hjkmnp-tv-z]{25}$|(?<![\da-f])(?=\d*[a-f])[\da-f]{16}/i;

export function isUnique(runId: string | null | undefined): runId is string {
  return typeof runId === 'string' && runId.length <= EVENT_LIMITS.id && UNIQUE_ID.test(runId);
}

export function recordChange(resource: Resource, change: LikelyCause): void {
  const stored = editEvidence(resource);
  const others = stored.changes.filter(
    ({ time, evidence }) => time !== change.time || evidence !== change.evidence,
  );
  stored.changes = [change, ...others].sort((a, b) => b.time - a.time).slice(0, CAUSE_LIMITS.changes);
}

/** A dependant may be known only after the change that breaks it: in a backlog, or when its first run fails. */
export function tellOwnChanges(resource: Resource, dependant: string): void {
  const { sources } = lineageOf(resource);
  for (const change of evidenceOf(resource).changes) {
    if (change.resource === null || !sources.includes(change.resource))
      resource.send(dependant, { kind: 'changed', body: { ...change, resource: resource.path } });
  }
}

export function editEvidence(resource: Resource): Evidence {
  const evidence = { ...evidenceOf(resource) };
  recorded.set(resource, evidence);
  return evidence;
}
