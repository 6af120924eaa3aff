/** Sorts a resource's events into its evidence. */
import type { RunAction } from '../../model/catalogue.js';
import { orderTime, type ReceivedEvent } from '../../model/event.js';
import { EVENT_LIMITS } from '../../model/event-rules.js';
import type { LikelyCause } from '../../model/explanation.js';
import { parseResourcePath, resourcePath } from '../../model/resource.js';
import { sendToDependants } from '../lineage/dependants.js';
import type { Resource } from '../resource.js';
import { findRun } from '../runs/change.js';
import { because } from '../signals.js';
import { editEvidence, evidenceOf, isUnique, likelyCause, recordChange } from './evidence.js';
import { recordStep } from './steps.js';

/** For a failed run, and for every live event that is not a run's status. */
export function recordEvidence(
  resource: Resource,
  event: ReceivedEvent,
  action: RunAction | undefined,
): void {
  const { event_type: type, task } = event;
  if (type === 'resource.changed') recordConfigChange(resource, event);
  else if (
    type === 'log.request' ||
    type === 'log.query' ||
    type.startsWith('stage.') ||
    (action && task !== null)
  )
    recordStep(resource, event, action);
  else if (action === 'failed' || type === 'prepared_table.tests_failed') recordOrigin(resource, event);
}

function recordConfigChange(resource: Resource, event: ReceivedEvent): void {
  const what = `The configuration of ${resource.title} was changed${event.actor ? ` by ${event.actor}` : ''}`;
  const change = likelyCause('config_change', because(what, event.message), orderTime(event));
  recordChange(resource, change);
  sendToDependants(resource, { kind: 'changed', body: { ...change, resource: resource.path } });
}

function recordOrigin(resource: Resource, event: ReceivedEvent): void {
  const { failed_input, via, root_run_id } = event.attributes;
  const run_id = event.run_id ?? findRun(resource, event)?.run_id;
  const time = orderTime(event);
  const runs = [event.parent_run_id, root_run_id].filter(isUnique);
  const [input, runner] = [pathOf(resource, failed_input), pathOf(resource, via)];
  // Beside the resource that ran it, even a small id names one run.
  if (runner) runs.push(`${runner} ${run_id}`);
  let blamed: LikelyCause | null = null;
  if (input)
    blamed = likelyCause('upstream', `${input} failed, and this build was skipped for it`, time, input);
  else if (runner)
    blamed = likelyCause('upstream', `${runner} failed in the run that builds this`, time, runner);
  if (run_id === undefined || (runs.length === 0 && !blamed)) return;
  if (time >= (evidenceOf(resource).origin?.time ?? 0))
    editEvidence(resource).origin = { run_id, time, runs, blamed };
}

/** An attribute is free text, and this one becomes an address. */
function pathOf({ path, aliases }: Resource, text: string | undefined): string | undefined {
  const ref =
    text !== undefined && text.length <= EVENT_LIMITS.resourceId ? parseResourcePath(text) : undefined;
  const named = ref && aliases.resolve(resourcePath(ref));
  return named === path ? undefined : named;
}
