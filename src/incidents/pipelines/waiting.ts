/** What a pipeline waits for: to say in its alerts, and to fold them with those of its members. */
import { listSome } from '../../model/explanation.js';
import { frontOf } from '../../model/pipeline.js';
import type { Resource } from '../resource.js';
import { passesOf } from './load.js';
import type { Pass, Slot } from './pass.js';
import { enclosingId } from './roots.js';
import { ledgers, members, memberships, PIPELINE_LIMITS } from './state.js';

/** The faults of a member that hold up a pass, and those of a pipeline that a member can explain. */
const HOLDING_UP = new Set(['failure', 'failed', 'stalled', 'late', 'stale', 'slow']);

/** The pipelines that a member's incident may fold into. */
export function pipelinesHeldUp(resource: Resource, trigger: string): readonly string[] {
  return HOLDING_UP.has(trigger) ? (memberships.get(resource)?.pipelines ?? []) : [];
}

/** While a pipeline has a fault, the members that may be its cause. */
export function awaitedMembers(resource: Resource): string[] {
  if (!ledgers.mayExist(resource) || !resource.conditions.some(({ type }) => HOLDING_UP.has(type))) return [];
  const passes = passesOf(resource);
  const failed = resource.runs.lastFailure && passes?.all.findLast((it) => it.published?.status === 'failed');
  const open = openPassOf(resource);
  const slots = [failed, open].flatMap((pass) =>
    pass ? [...awaitedIn(resource, pass), ...pass.failures] : [],
  );
  const next = open || failed ? [] : (passes?.sources() ?? []);
  return [...new Set([...slots.map(({ member }) => member), ...next])].slice(0, PIPELINE_LIMITS.membersNamed);
}

/** While no new pass has started: the runs, such as a DAG's, that the first members of the last one ran in. */
export function rootsOfLastPass(resource: Resource): string[] {
  const passes = passesOf(resource);
  const last = passes?.all.findLast(({ published }) => published);
  if (!passes || last?.published?.status !== 'completed') return [];
  const sources = passes.sources().slice(0, PIPELINE_LIMITS.membersNamed);
  return sources
    .map((member) => last.slots.get(member)?.run)
    .flatMap((run) => (run && enclosingId(run)) ?? []);
}

/** The sentences that follow "is late". Undefined for a resource that is no pipeline. */
export function describeWait(resource: Resource, when: (time: number) => string): string | undefined {
  const passes = passesOf(resource);
  if (!passes) return undefined;
  const pass = openPassOf(resource);
  if (!pass?.published) {
    const sources = passes.sources();
    const names = listSome(sources.slice(0, PIPELINE_LIMITS.membersNamed), sources.length);
    return sources.length > 0 ? ` No new pass has started: it waits for ${names}.` : ' It has no members.';
  }
  const front = awaitedIn(resource, pass).slice(0, PIPELINE_LIMITS.membersNamed);
  const others = pass.missing.length - front.length;
  const rest =
    others > 0 ? ` ${others} more ${others > 1 ? 'members have' : 'member has'} yet to complete.` : '';
  const awaited = front.map((slot) => `${slot.member}, which ${describeSlot(slot, when)}`).join('; and for ');
  return ` It waits for ${awaited}.${rest} The pass started ${when(pass.published.started_at)}.`;
}

function describeSlot({ status, run }: Slot, when: (time: number) => string): string {
  if (!run) return 'has not started';
  if (status === 'running') return `started ${when(run.started_at)} and has not ended`;
  return `${status === 'failed' ? status : `was ${status}`} ${when(run.ended_at ?? run.started_at)}`;
}

function openPassOf(resource: Resource): Pass | undefined {
  const last = passesOf(resource)?.all.at(-1);
  return last?.missing.length ? last : undefined;
}

/** Those that have run first. */
function awaitedIn(resource: Resource, { missing }: Pass): Slot[] {
  const rank = ({ failure, run }: Slot) => (failure ? 0 : run ? 1 : 2);
  const front = frontOf(missing, ({ member }) => [member, members.get(resource, member)?.inputs ?? []]);
  return front.toSorted((a, b) => rank(a) - rank(b));
}
