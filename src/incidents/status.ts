/** Keeps a resource's record on the `resources` topic in step with its state. */
import { resourceCodec } from '../avro/codecs.js';
import { distinct } from '../model/collections.js';
import { compareText } from '../model/config/stored.js';
import {
  CONDITION_TYPES,
  RESOURCES_TOPIC,
  type Condition,
  type ResourceStatus,
  type SettingsInForce,
} from '../model/resource-status.js';
import { publishTiming } from '../model/timing.js';
import { mutes } from './alerts/alert.js';
import { wasWritten } from './lineage/dependants.js';
import { inputsOf, lineageOf, watchesWrites } from './lineage/inputs.js';
import { urlOf } from './profile.js';
import { NO_CONDITIONS, type Resource } from './resource.js';
import { schedulesInForce } from './rhythm/auto.js';
import { destinationsOf } from './runs/detail.js';
import { isCompleted } from './runs/run.js';
import { DERIVED, Slice } from './store.js';

/** The part of the record that cannot be worked out again. `schemas/resource-entry.avsc` describes each field. */
interface Published {
  conditions: readonly Condition[];
  has_completed: boolean;
  updated_at: number;
  settings_revision: string;
}

const published = new Slice<Published>('status');

/** After a restore. Returns whether the resource has ever been published. */
export function restoreStatus(resource: Resource): boolean {
  const known = published.get(resource);
  resource.conditions = known?.conditions ?? [];
  resource.hasCompleted = known?.has_completed ?? false;
  return known !== undefined;
}

/** Takes what the monitors report. A condition that goes on keeps the time at which it began. */
export function setConditions(resource: Resource, found: Condition[]): void {
  const { conditions: before, runs, store } = resource;
  if (!resource.hasCompleted && (runs.findLast(isCompleted) ?? wasWritten(resource))) {
    resource.hasCompleted = true;
    store.invalid |= DERIVED.status;
  }
  if (found.length + before.length === 0) return;
  const began =
    before.length > 0 && found.length > 0
      ? new Map(before.map((it) => [identityOf(it), it.since]))
      : undefined;
  const after = found
    .sort(compareConditions)
    .map((it) => ({ ...it, since: began?.get(identityOf(it)) ?? it.since }));
  if (after.length === before.length && after.every((it, index) => isSame(it, before[index]))) return;
  resource.conditions = after.length > 0 ? after : NO_CONDITIONS;
  store.invalid |= DERIVED.status;
}

export function noteSettings(resource: Resource): void {
  if (published.get(resource)?.settings_revision !== revisionOf(resource))
    resource.store.invalid |= DERIVED.status;
}

export function publishStatus(resource: Resource): void {
  const { conditions, hasCompleted: has_completed } = resource;
  // A message or a timer can be from before the last change.
  const updated_at = Math.max(resource.now, published.get(resource)?.updated_at ?? 0);
  published.set(resource, { conditions, has_completed, updated_at, settings_revision: revisionOf(resource) });
  publish(resource, updated_at);
}

/** For the key of an alias, which keeps no status. */
export function publishAlias(key: Resource): void {
  publish(key, key.now);
}

function publish(resource: Resource, updated_at: number): void {
  const { ref, profile, labels, settings, conditions, hasCompleted: has_completed, aliases, step } = resource;
  const status: ResourceStatus = {
    workspace_id: ref.workspace_id,
    resource_type: ref.resource_type,
    resource_id: ref.resource_id,
    resource_name: profile.name,
    updated_at,
    conditions,
    has_completed,
    destinations: distinct([...destinationsOf(resource), ...settings.destinations.keys()]).sort(),
    labels,
    owner: labels.owner ?? null,
    owners: ownersOf(resource),
    url: urlOf(resource),
    inputs: inputsOf(resource),
    outputs: aliases.resolveAll(lineageOf(resource).outputs),
    mutes: mutes.sorted(resource).map(([rule_id, mute]) => ({ rule_id, ...mute })),
    settings: settingsInForce(resource),
    aliases: aliases.of(resource.path),
    alias_of: resource.aliasOf ?? null,
  };
  step.emit({ topic: RESOURCES_TOPIC, key: step.key, value: resourceCodec.encode(status) });
}

export function publishDeletion({ step }: Resource): void {
  step.emit({ topic: RESOURCES_TOPIC, key: step.key, value: null });
}

function ownersOf({ step, ref, labels }: Resource): string[] {
  return step.config.owners(ref.workspace_id).namesOf(labels);
}

/** Of all that the configuration adds to the record. */
function revisionOf(resource: Resource): string {
  return [resource.settings.revision, ...ownersOf(resource)].join();
}

function settingsInForce(resource: Resource): SettingsInForce {
  const { settings } = resource;
  return {
    schedules: schedulesInForce(resource).map(([destination, it]) => publishTiming(it, destination)),
    sla_ms: settings.slaMs ?? null,
    stale_after_ms: settings.staleAfterMs ?? null,
    max_runtime_ms: settings.maxRuntimeMs,
    anomalies: settings.anomalies,
    can_go_stale: watchesWrites(resource),
  };
}

function identityOf({ type, destination_id, metric }: Condition): string {
  return `${type} ${metric ?? ''} ${destination_id ?? ''}`;
}

function isSame(a: Condition, b: Condition | undefined): boolean {
  return a.run_id === b?.run_id && a.reason === b.reason && identityOf(a) === identityOf(b);
}

function compareConditions(a: Condition, b: Condition): number {
  return (
    compareText(a.destination_id ?? '', b.destination_id ?? '') ||
    CONDITION_TYPES.indexOf(a.type) - CONDITION_TYPES.indexOf(b.type)
  );
}
