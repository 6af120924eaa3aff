/**
 * A problem goes down the lineage as a route goes through a network. Each resource sends its dependants
 * one upstream path, the best that it has received or else its own, and again only when that changes. A path
 * lists the resources that it came through, so none goes round a cycle.
 */
import { distinct } from '../../model/collections.js';
import { compareText } from '../../model/config/stored.js';
import type { Impact } from '../../model/explanation.js';
import { alerts } from '../alerts/alert.js';
import { sameList } from '../limits.js';
import { dashboardsOf } from '../lineage/dashboards.js';
import { subscribersOf } from '../lineage/dependants.js';
import { lineageOf } from '../lineage/inputs.js';
import type { Bodies, Message, Problem, UpstreamPath } from '../messages.js';
import type { Resource } from '../resource.js';
import { SliceMap } from '../store.js';
import { tellOwnChanges } from './evidence.js';
import { hasLivedWith, isOfVolume } from './problem.js';
import { CAUSE_LIMITS, nextSerial, propagated, reviewLater, type Propagated } from './state.js';

/** The latest path from each input. */
const received = new SliceMap<{ serial: number; trail: UpstreamPath | null; loops: boolean }>('heard', {
  invalidates: 'causes',
});
/** Resources whose failed run names this one as an input, and that do not subscribe. */
const followers = new SliceMap<true>('follower', { outlivesDeletion: true });
/** Resources further down than its dependants that its problem has reached. */
const reached = new SliceMap<true>('affected');

export function onPath(resource: Resource, { from, serial, trail }: Bodies['trail']): void {
  const { path } = resource;
  if (!lineageOf(resource).sources.includes(from) && !propagated.get(resource)?.followed.includes(from)) {
    if (trail) resource.send(from, { kind: 'follow', body: { from: path, on: false } });
    return;
  }
  const known = received.get(resource, from);
  // Messages are delivered by time, and a sender's time can step back.
  if (known && serial < known.serial) return;
  const cameRound = trail?.through.includes(path) ?? false;
  received.set(resource, from, {
    serial,
    trail: cameRound ? null : trail,
    loops: cameRound || (known?.loops ?? false),
  });
}

export function onFollow(resource: Resource, { from, on }: Bodies['follow']): void {
  if (!on) {
    followers.delete(resource, from);
    return;
  }
  followers.set(resource, from, true);
  onNewDependant(resource, from);
}

export function onNewDependant(resource: Resource, dependant: string): void {
  const path = propagated.get(resource)?.trail;
  if (path) sendPath(resource, path, [dependant]);
  tellOwnChanges(resource, dependant);
  recountLater(resource);
}

export function onAffected(resource: Resource, { from, on }: Bodies['affected']): void {
  if (!propagated.get(resource)?.trouble) return;
  if (on) reached.set(resource, from, true);
  else reached.delete(resource, from);
  recountLater(resource);
}

/** Dashboards come first: they are where people will notice. */
export function affectedBy(resource: Resource): Impact {
  const dashboards = dashboardsOf(resource);
  const shown = dashboards.slice(0, CAUSE_LIMITS.dashboards);
  const others = distinct([
    ...dashboards.map((it) => it.resource),
    ...dependantsOf(resource),
    ...reached.ids(resource),
  ]).slice(dashboards.length);
  return {
    affected: [...shown.map((dashboard) => dashboard.resource), ...others].slice(
      0,
      CAUSE_LIMITS.affectedNames,
    ),
    affected_count: dashboards.length + others.length,
    dashboards: shown,
    dashboard_count: dashboards.length,
  };
}

export function forgetAffected(resource: Resource): void {
  for (const path of reached.ids(resource)) reached.delete(resource, path);
}

export function isInCycle(resource: Resource): boolean {
  for (const { loops } of received.all(resource).values()) if (loops) return true;
  return false;
}

export function hasPaths(resource: Resource): boolean {
  return received.all(resource).size > 0;
}

/**
 * The paths that reach a resource, the best first. In a cycle each member is upstream of every other, so
 * an input that is known to close one counts only with a problem that outranks the resource's own.
 */
export function pathsTo(resource: Resource, own: Problem | null): UpstreamPath[] {
  const paths: UpstreamPath[] = [];
  if (!hasPaths(resource)) return paths;
  for (const { trail, loops } of received.all(resource).values()) {
    if (trail && !(loops && own && compareProblems(own, trail.root) < 0)) paths.push(trail);
  }
  return paths.sort(
    (a, b) =>
      compareProblems(a.root, b.root) ||
      a.through.length - b.through.length ||
      compareText(a.through.at(-1) ?? '', b.through.at(-1) ?? ''),
  );
}

/** A healthy resource passes a problem on until it has been built since, or one of volume until it ends. Making a view again proves nothing. */
export function pathFrom(resource: Resource, own: Problem | null): UpstreamPath | null {
  const { path, runs } = resource;
  const passesAll = own !== null || lineageOf(resource).view;
  const best = pathsTo(resource, own).find(
    ({ root, through }) =>
      through.length < CAUSE_LIMITS.hops &&
      !(own && hasLivedWith(resource, root, { since: own.since, ofVolume: isOfVolume(own) })) &&
      (passesAll || isOfVolume(root) || runs.builtFrom < root.since),
  );
  if (best) return { root: best.root, through: [...best.through, path], nearest: own ? path : best.nearest };
  return own && { root: own, through: [path], nearest: path };
}

/** Returns whether a change was sent to any dependant. */
export function propagatePath(resource: Resource, state: Propagated, path: UpstreamPath | null): boolean {
  if (samePath(path, state.trail)) return false;
  reportToRoot(resource, state.trail, path);
  state.trail = path;
  return sendPath(resource, path, dependantsOf(resource));
}

/** Lineage is learned from completed runs, so a failed run follows by itself the inputs that only it names. */
export function follow(resource: Resource, state: Propagated, named: readonly string[]): void {
  if (named.length + state.followed.length === 0 && !hasPaths(resource)) return;
  const sources = new Set(lineageOf(resource).sources);
  const before = new Set(state.followed);
  const after = new Set(named.filter((input) => !sources.has(input)));
  for (const input of new Set([...before, ...after])) {
    const on = after.has(input);
    if (on !== before.has(input)) resource.send(input, { kind: 'follow', body: { from: resource.path, on } });
  }
  state.followed = [...after];
  for (const input of [...received.all(resource).keys()])
    if (!sources.has(input) && !after.has(input)) received.delete(resource, input);
}

function dependantsOf(resource: Resource): string[] {
  return distinct([...subscribersOf(resource), ...followers.ids(resource)]).sort();
}

function sendPath(resource: Resource, trail: UpstreamPath | null, dependants: string[]): boolean {
  if (dependants.length === 0) return false;
  const message: Message = {
    kind: 'trail',
    body: { from: resource.path, serial: nextSerial(resource), trail },
  };
  for (const dependant of dependants) resource.send(dependant, message);
  return true;
}

/** A root knows its own dependants, so only those further down write to it. */
function reportToRoot(resource: Resource, before: UpstreamPath | null, after: UpstreamPath | null): void {
  const farRoot = (path: UpstreamPath | null) => (path && path.through.length > 2 ? path.root : undefined);
  const left = farRoot(before);
  const joined = farRoot(after);
  if (left?.resource === joined?.resource && left?.since === joined?.since) return;
  const from = resource.path;
  if (left) resource.send(left.resource, { kind: 'affected', body: { from, on: false } });
  if (joined) resource.send(joined.resource, { kind: 'affected', body: { from, on: true } });
}

function recountLater(resource: Resource): void {
  if (alerts.all(resource).size > 0) reviewLater(resource);
}

function samePath(a: UpstreamPath | null, b: UpstreamPath | null): boolean {
  if (!a || !b) return a === b;
  return (
    compareProblems(a.root, b.root) === 0 &&
    a.root.incident_id === b.root.incident_id &&
    a.root.answered_up_to === b.root.answered_up_to &&
    a.nearest === b.nearest &&
    sameList(a.through, b.through)
  );
}

function compareProblems(a: Problem, b: Problem): number {
  return a.rank - b.rank || a.since - b.since || compareText(a.resource, b.resource);
}
