/** What a resource is called, how it is labelled, and the limits that the configuration gives it. */
import type { Labels } from '../model/config/config.js';
import { observedTime, type ReceivedEvent } from '../model/event.js';
import { EVENT_LIMITS } from '../model/event-rules.js';
import { DASHBOARD_TYPE } from '../model/resource.js';
import { cutText } from '../model/text.js';
import type { Limit, Resource } from './resource.js';
import { emitSignal, linkOf } from './signals.js';
import { DERIVED } from './store.js';

const NAME_BYTES = 512;
const NO_LABELS = Object.freeze({});

export interface SettingsChange {
  /** New or edited schedules count from here. */
  since: number;
  relabelled: boolean;
  staleAfterChanged: boolean;
}

/**
 * Takes in an event's name, labels and link. Anything but `unchanged` may bring the resource under other
 * rules and settings. `activated` is a resource's first event, or its first live one.
 */
export function learnProfile(
  resource: Resource,
  event: ReceivedEvent,
  live: boolean,
): 'unchanged' | 'activated' | 'relabelled' {
  const { head, profile } = resource;
  const name = event.resource_name ? cutText(event.resource_name, NAME_BYTES) : profile.name;
  const relabelled = learnLabels(resource, event) || name !== profile.name;
  const activated = !resource.exists || (live && !head.active);
  const url = (live ? linkOf(event) : null) ?? head.url;
  if (activated || url !== head.url) {
    head.url = url;
    if (resource.ref.resource_type === DASHBOARD_TYPE) resource.store.invalid |= DERIVED.status;
    head.active ||= live;
    resource.saveHead();
  }
  if (!activated && !relabelled) return 'unchanged';
  profile.name = name;
  resource.saveProfile();
  return relabelled ? 'relabelled' : 'activated';
}

/** The link to the resource itself. What the events of anything but a dashboard give is a link to one run. */
export function urlOf({ settings, ref, head }: Resource): string | null {
  return settings.url ?? (ref.resource_type === DASHBOARD_TYPE ? head.url : null);
}

/** Brings the stored limits and labels into line with the settings. A changed limit counts from `limitsSince`. */
export function applySettings(resource: Resource, limitsSince: number, since: number): SettingsChange {
  const { profile, settings, labels } = resource;
  const configured =
    labels === profile.labels
      ? NO_LABELS
      : Object.fromEntries(Object.entries(labels).filter(([key, value]) => profile.labels[key] !== value));
  const relabelled = !sameLabels(configured, profile.configured_labels);
  const staleAfterChanged = setLimit(profile.stale_after, settings.staleAfterMs, limitsSince);
  const changes = [
    setLimit(profile.max_runtime, settings.maxRuntimeMs, limitsSince),
    setLimit(profile.sla, settings.slaMs, limitsSince),
    profile.settings_at !== settings.changedAt,
  ];
  profile.settings_at = settings.changedAt;
  profile.configured_labels = configured;
  if (relabelled || staleAfterChanged || changes.includes(true)) resource.saveProfile();
  if (relabelled) {
    emitSignal(resource, 'resource.changed', resource.now, JSON.stringify(configured), {
      message: `The configured labels of ${resource.title} changed`,
    });
  }
  return { since, relabelled, staleAfterChanged };
}

/** A late event can add a label, but cannot take back the value that a later one gave. */
function learnLabels(resource: Resource, event: ReceivedEvent): boolean {
  const { head, profile } = resource;
  const time = observedTime(event);
  const isLatest = time >= head.labelled_at;
  if (event.labels === resource.knownLabels) {
    if (isLatest) head.labelled_at = time;
    return false;
  }
  let learned: Record<string, string> | undefined;
  let isKnown: boolean | undefined;
  for (const key in event.labels) {
    if (isLatest) head.labelled_at = time;
    const value = event.labels[key];
    isKnown ??= Object.isFrozen(event.labels);
    if (value === undefined || value === profile.labels[key]) continue;
    isKnown = false;
    const labels = learned ?? profile.labels;
    if (Object.hasOwn(labels, key) ? !isLatest : Object.keys(labels).length >= EVENT_LIMITS.labels) continue;
    // A spread would give each resource's labels a hidden class of their own, which slows every look-up.
    learned = Object.fromEntries([...Object.entries(labels), [key, value]]);
  }
  resource.knownLabels = isKnown ? event.labels : undefined;
  if (!learned) return false;
  profile.labels = learned;
  resource.resolveConfig();
  return true;
}

function setLimit(limit: Limit, ms: number | undefined, since: number): boolean {
  if (limit.ms === (ms ?? null)) return false;
  limit.ms = ms ?? null;
  limit.since = since;
  return true;
}

function sameLabels(a: Labels, b: Labels): boolean {
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => a[key] === b[key]);
}
