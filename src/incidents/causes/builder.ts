/** Which job, or which enclosing run, built a resource last. When that does not run again, all it builds is late. */
import type { ReceivedEvent } from '../../model/event.js';
import { parseAddress } from '../../model/parent-run.js';
import { statusOf } from '../../model/runs.js';
import { alerts } from '../alerts/alert.js';
import { rootsOfLastPass } from '../pipelines/waiting.js';
import type { Resource } from '../resource.js';
import { findRun } from '../runs/change.js';
import type { TrackedRun } from '../runs/run.js';
import { Slice } from '../store.js';
import { isUnique } from './evidence.js';

/** `schemas/resource-entry.avsc` describes the fields of both. */
interface Builder {
  job: string | null;
  run_id: string | null;
  parents: EnclosingRun[];
  reported_run_id: string | null;
}

interface EnclosingRun {
  run_id: string;
  resource: string | null;
}

const builders = new Slice<Builder>('builder');
const NO_BUILDER: Builder = { job: null, run_id: null, parents: [], reported_run_id: null };

/** For a completion that was passed on, or that names a parent run. */
export function recordBuilder(resource: Resource, event: ReceivedEvent, passedOn: boolean): void {
  const { schedule, autoSchedule } = resource.settings;
  const known = builders.get(resource) ?? NO_BUILDER;
  const job = passedOn ? (event.attributes.via ?? null) : known.job;
  // Parents change with every run, so only a resource that can be late pays for storing them.
  const hasParents = event.parent_run_id !== null && (schedule !== undefined || autoSchedule);
  if (job === known.job && !hasParents) return;
  const run = lastBuildOf(resource);
  if (!run || run !== findRun(resource, event)) return;
  const parents = hasParents && { run_id: run.run_id, parents: parentsOf(event) };
  builders.set(resource, { ...known, job, ...parents });
}

/** The job whose run its last build was directly part of. */
export function lastBuilderOf(resource: Resource): string | undefined {
  return enclosingRuns(resource).flatMap((run) => run.resource ?? [])[0];
}

/** The jobs that build it, while it is waiting for them. One that has failed is not: it has a fault to tell of. */
export function awaitedJobs(resource: Resource): string[] {
  if (!builders.mayExist(resource) || resource.runs.lastFailure) return [];
  if (!resource.conditions.some(({ type }) => type === 'late' || type === 'stale')) return [];
  return enclosingRuns(resource).flatMap((run) => run.resource ?? []);
}

/**
 * Ids for the run that has not come, made from those of the last one that did. Late resources that share one
 * wait for the same run.
 */
export function awaitedRuns(resource: Resource): string[] {
  const own = [lastBuildOf(resource)?.run_id ?? '', ...rootsOfLastPass(resource)];
  return [...own.map((run_id) => ({ run_id, resource: null })), ...enclosingRuns(resource)].flatMap(
    ({ run_id, resource: job }) => {
      // Beside its job, even a small id names one run.
      const ofJob = job === null ? [] : `after ${job} ${run_id}`;
      return isUnique(run_id) ? runAfter(run_id) : ofJob;
    },
  );
}

export function runAfter(runId: string): string {
  return `after ${runId}`;
}

/** Tells its jobs, once, that a channel is about to hear that this is late. */
export function reportLateness(resource: Resource): void {
  if (awaitedJobs(resource).length === 0) return;
  const [builder, run] = [builders.get(resource), lastBuildOf(resource)];
  const isAnnounced = [...alerts.all(resource).values()].some(
    ({ trigger, phase, told }) => trigger === 'late' && phase === 'open' && told.length > 0,
  );
  if (!isAnnounced || !builder || !run || builder.reported_run_id === run.run_id) return;
  builders.set(resource, { ...builder, reported_run_id: run.run_id });
  for (const { resource: job, run_id } of enclosingRuns(resource))
    if (job !== null) resource.send(job, { kind: 'output_late', body: { from: resource.path, run_id } });
}

/** The runs of other resources that its last build was part of. */
function enclosingRuns(resource: Resource): EnclosingRun[] {
  const run = lastBuildOf(resource);
  const { job, run_id, parents } = builders.get(resource) ?? NO_BUILDER;
  return [
    ...(run?.passed_on && job !== null ? [{ run_id: run.run_id, resource: job }] : []),
    ...(run?.run_id === run_id ? parents : []),
  ].filter((it) => it.resource !== resource.path);
}

function parentsOf({ parent_run_id, attributes }: ReceivedEvent): EnclosingRun[] {
  const { parent_resource, root_run_id, root_resource } = attributes;
  const parents = [{ run_id: parent_run_id ?? '', resource: parseAddress(parent_resource) ?? null }];
  if (isUnique(root_run_id) && root_run_id !== parent_run_id)
    parents.push({ run_id: root_run_id, resource: parseAddress(root_resource) ?? null });
  return parents;
}

function lastBuildOf({ runs }: Resource): TrackedRun | undefined {
  return runs.findLast((run) => run.write === null && statusOf(run) === 'completed');
}
