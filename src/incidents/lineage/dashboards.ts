/**
 * Every resource knows the dashboards downstream of it before anything breaks, so that the first page names
 * them. A dashboard registers with each of its inputs, which answers with its own, and so on up the lineage.
 * The dashboard alone holds that graph, so a cycle ends and a removed input leaves nothing behind.
 */
import type { Dashboard } from '../../model/explanation.js';
import { DASHBOARD_TYPE } from '../../model/resource.js';
import { propagated, reviewLater } from '../causes/state.js';
import { alerts } from '../alerts/alert.js';
import { boundedUnion, LIMITS, sameList } from '../limits.js';
import type { Bodies, MessageHandlers } from '../messages.js';
import { urlOf } from '../profile.js';
import type { Resource } from '../resource.js';
import { emitSignal } from '../signals.js';
import { Slice, SliceMap } from '../store.js';
import { lineages } from './dependants.js';

/** Of any resource: the dashboards downstream, and the inputs that it last told them of. */
const downstream = new SliceMap<Dashboard>('dashboard', { outlivesDeletion: true });
const toldInputs = new Slice<string[]>('told_inputs');
/** Of a dashboard: what it has registered as, and the inputs of each resource that it has registered with. */
const registered = new Slice<{ dashboard: Dashboard; inputs: string[]; is_cut: boolean }>('registered');
const ancestors = new SliceMap<string[]>('ancestor');

export const DASHBOARD_MESSAGES: MessageHandlers<Resource> = { register: onRegister, inputs: onInputs };

export function dashboardsOf(resource: Resource): Dashboard[] {
  return downstream.sorted(resource).map(([, dashboard]) => dashboard);
}

/** For the end of a step that may have changed the resource's inputs, name, owner or link. */
export function reviewDashboards(resource: Resource): void {
  if (downstream.mayExist(resource)) tellInputs(resource, inputsOf(resource));
  if (resource.ref.resource_type === DASHBOARD_TYPE) register(resource, inputsOf(resource));
}

/** For a resource that is being deleted. */
export function leaveDashboards(resource: Resource): void {
  tellInputs(resource, []);
  if (registered.get(resource)) register(resource, []);
}

/** With those that only its failed run names, as a problem comes down those too. */
function inputsOf(resource: Resource): string[] {
  const { sources } = lineages.get(resource) ?? {};
  return boundedUnion(LIMITS.dashboardInputBytes, sources, propagated.get(resource)?.followed);
}

function onRegister(resource: Resource, { from, dashboard }: Bodies['register']): void {
  const isNew = !downstream.get(resource, from);
  if (dashboard) downstream.set(resource, from, dashboard);
  else downstream.delete(resource, from);
  if (alerts.all(resource).size > 0) reviewLater(resource);
  if (!downstream.mayExist(resource)) toldInputs.delete(resource);
  if (!dashboard || !isNew) return;
  const inputs = inputsOf(resource);
  if (!tellInputs(resource, inputs) && inputs.length > 0)
    resource.send(from, { kind: 'inputs', body: { from: resource.path, inputs } });
}

/** Returns whether they had changed. */
function tellInputs(resource: Resource, inputs: string[]): boolean {
  if (sameList(inputs, toldInputs.get(resource) ?? [])) return false;
  toldInputs.set(resource, inputs);
  for (const path of downstream.ids(resource))
    resource.send(path, { kind: 'inputs', body: { from: resource.path, inputs } });
  return true;
}

function register(resource: Resource, inputs: string[]): void {
  const { path, profile, labels } = resource;
  const known = registered.get(resource);
  const dashboard = { resource: path, name: profile.name, owner: labels.owner ?? null, url: urlOf(resource) };
  const isSame = (['name', 'owner', 'url'] as const).every((key) => dashboard[key] === known?.dashboard[key]);
  if (known ? isSame && sameList(inputs, known.inputs) : inputs.length === 0) return;
  registered.set(resource, { dashboard, inputs, is_cut: known?.is_cut ?? false });
  for (const ancestor of isSame ? [] : ancestors.ids(resource))
    resource.send(ancestor, { kind: 'register', body: { from: path, dashboard } });
  walkUpstream(resource);
}

function onInputs(resource: Resource, { from, inputs }: Bodies['inputs']): void {
  if (!ancestors.get(resource, from)) return;
  ancestors.set(resource, from, inputs);
  walkUpstream(resource);
}

/** Registers with every resource that is now known to be upstream, the nearest first, and leaves the others. */
function walkUpstream(resource: Resource): void {
  const state = registered.get(resource);
  if (!state) return;
  const from = resource.path;
  const found = new Set(state.inputs);
  for (const path of found) {
    if (found.size > LIMITS.dashboardAncestors) break;
    for (const input of ancestors.get(resource, path) ?? []) if (input !== from) found.add(input);
  }
  const wanted = new Set([...found].slice(0, LIMITS.dashboardAncestors));
  for (const path of ancestors.ids(resource).filter((it) => !wanted.has(it))) {
    ancestors.delete(resource, path);
    resource.send(path, { kind: 'register', body: { from, dashboard: null } });
  }
  for (const path of wanted) {
    if (ancestors.get(resource, path)) continue;
    ancestors.set(resource, path, []);
    resource.send(path, { kind: 'register', body: { from, dashboard: state.dashboard } });
  }
  const is_cut = found.size > wanted.size;
  if (is_cut === state.is_cut) return;
  registered.set(resource, { ...state, is_cut });
  if (!is_cut) return;
  emitSignal(resource, 'resource.limit_exceeded', resource.now, null, {
    attributes: { limit: 'dashboard_ancestors' },
    message: `${resource.title} has over ${wanted.size} resources upstream, and only the alerts of the nearest ${wanted.size} name it`,
  });
}
