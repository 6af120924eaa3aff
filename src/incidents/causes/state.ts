/** What the files of `causes/` share. `schemas/resource-entry.avsc` describes each stored field. */
import type { LikelyCause } from '../../model/explanation.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../model/time.js';
import type { Problem, UpstreamPath } from '../messages.js';
import type { Resource } from '../resource.js';
import { Slice } from '../store.js';

/** Likely causes. A message shows three, and lists at most 100 folded incidents. */
export const CAUSE_LIMITS = {
  /** Causes of an incident. The less likely are left out. */
  causes: 5,
  /** Of those, upstream ones. */
  upstreamCauses: 3,
  /** Resources upstream that an incident can fold into. Roots are kept first. */
  upstream: 16,
  /** Affected resources that are named. The rest are counted. */
  affectedNames: 20,
  /** Of those, dashboards. */
  dashboards: 10,
  /** Bytes of one cause's text. */
  evidenceBytes: 500,
  /** Steps from a root. The next resource in trouble counts as a root, and still folds into the one above. */
  hops: 64,
  /** Changes of columns or settings remembered per resource. */
  changes: 4,
  /** How long before a fault a change can be its cause. */
  changeAgeMs: 2 * DAY,
  /** Failed steps remembered per run. */
  stepsPerRun: 4,
  /** Failed steps remembered per resource, and as many successful retries. */
  steps: 8,
  /** Resources remembered per destination or error. */
  peers: 20,
  /** How long they are remembered. */
  peerAgeMs: HOUR,
  peerRenewalMs: 10 * MINUTE,
  /** Destinations that one resource counts as failing at. */
  failedDestinations: 3,
  /** Failing resources that a destination counts. The rest still fold. */
  failingSenders: 1000,
  /** Changes of cause that a resource passes on within a second. The rest go as one, a second later. */
  burst: 8,
  burstMs: SECOND,
} as const;

/** The clocks of two producers differ, so a cause can be dated just after its effect. */
export const CAUSE_SKEW_MS = MINUTE;

/** What a resource has sent to others. It exists only while the resource has a problem or passes one on. */
export interface Propagated {
  trouble: Problem | null;
  trail: UpstreamPath | null;
  followed: string[];
  subjects: string[];
  subjects_at: number;
  shared: { subject: string; cause: LikelyCause }[];
}

interface RateLimit {
  serial: number;
  since: number;
  changes: number;
  due_at: number | null;
}

export const propagated = new Slice<Propagated>('standing', { invalidates: 'causes' });
/** Keeps a storm of messages, from a dense cycle or from 5,000 dependants, from becoming a storm of changes. */
export const rateLimit = new Slice<RateLimit>('pace');

/** Made if need be, and marked as changed. */
export function editRateLimit(resource: Resource): RateLimit {
  const limit = rateLimit.get(resource) ?? { serial: 0, since: 0, changes: 0, due_at: null };
  rateLimit.set(resource, limit);
  resource.causesDueAt = undefined;
  return limit;
}

/** Orders a resource's messages. It counts from the time, so that it goes on rising after a deletion. */
export function nextSerial(resource: Resource): number {
  const limit = editRateLimit(resource);
  return (limit.serial = Math.max(limit.serial + 1, resource.now * 1000));
}

export function causesDueAt(resource: Resource): number {
  if (resource.causesDueAt === undefined) resource.causesDueAt = rateLimit.get(resource)?.due_at ?? null;
  return resource.causesDueAt ?? Infinity;
}

export function reviewLater(resource: Resource): void {
  if (causesDueAt(resource) === Infinity)
    editRateLimit(resource).due_at = resource.now + CAUSE_LIMITS.burstMs;
}
