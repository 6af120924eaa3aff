import { defaultResourceType, familyOf, isReservedType } from './catalogue.js';
import type { Problem } from './errors.js';
import type { WireEvent } from './event.js';
import { DEFAULT_WORKSPACE, parseResourcePath, resourcePath } from './resource.js';
import { LATEST_TIME } from './time.js';

/**
 * An event. Past any of these it is refused by name. Times are of the years 1970 to 9999, a long is under 2^52, no
 * key is `__proto__`, a writer's schema nests 32 records deep, and a compressed batch expands to 64 MiB.
 */
export const EVENT_LIMITS = {
  /** The whole event, in Avro. Free text has no other limit. */
  bytes: 512 * 1024,
  /** Characters of a type or a workspace. */
  name: 128,
  /** Characters of the id of an event, run, task or destination, and of a map's key. */
  id: 512,
  /** Characters of a resource's id, also in lineage and `covers`. */
  resourceId: 1024,
  /** Metrics. */
  metrics: 256,
  /** Attributes. */
  attributes: 256,
  /** Labels. A resource learns no more than this either. */
  labels: 64,
  /** Characters of a label's value. */
  label: 256,
  /** Items of `inputs` or `outputs`. */
  lineage: 1000,
  /** Items of `covers`. */
  covers: 10_000,
  /** Columns. */
  columns: 10_000,
} as const;

const NAME = /^[^\s/\p{Cc}]+$/u;
/** Names that have passed. A few recur in every event. */
const goodNames = new Set<string>();
const goodTypeNames = new Set<string>();
const MAX_GOOD_NAMES = 1000;

/**
 * Fills an event's defaults and evens out its spelling, in place, and returns what is still wrong with it.
 * JSON and Avro both come through here, so every route accepts and refuses the same events.
 */
export function normaliseEvent(event: WireEvent, author: 'producer' | 'pipewatch' = 'producer'): Problem[] {
  const problems: Problem[] = [];
  event.event_type = typeName('event_type', event.event_type, problems);
  if (event.event_type[0] === '.')
    problems.push({
      field: 'event_type',
      message: 'has no family; write family.action, such as sync.failed',
    });
  event.workspace_id = name('workspace_id', event.workspace_id || DEFAULT_WORKSPACE, problems);
  event.resource_type = event.resource_type
    ? typeName('resource_type', event.resource_type, problems)
    : defaultResourceType(familyOf(event.event_type));
  if (author === 'producer' && isReservedType(event.event_type)) {
    const message = `only Pipewatch may send "${event.event_type}"; send the event that should cause it`;
    problems.push({ field: 'event_type', message });
  }

  event.resource_id = id('resource_id', event.resource_id, problems, EVENT_LIMITS.resourceId) ?? '';
  if (event.resource_id === '')
    problems.push({ field: 'resource_id', message: 'is empty; name the resource' });
  event.event_id = id('event_id', event.event_id, problems);
  event.run_id = id('run_id', event.run_id, problems);
  event.parent_run_id = id('parent_run_id', event.parent_run_id, problems);
  event.task = id('task', event.task, problems);
  event.destination_id = id('destination_id', event.destination_id, problems);
  event.trigger = id('trigger', event.trigger, problems)?.toLowerCase() ?? null;
  event.level = id('level', event.level, problems)?.toLowerCase() ?? null;

  checkTime('event_time', event.event_time, problems);
  checkTime('started_at', event.started_at, problems);
  checkMaps(event, problems);
  if (event.inputs) event.inputs = paths('inputs', event.inputs, problems);
  if (event.outputs) event.outputs = paths('outputs', event.outputs, problems);
  if (event.covers) event.covers = coveredIds(event.covers, problems);
  if (event.columns) checkCount('columns', event.columns.length, EVENT_LIMITS.columns, problems);
  return problems;
}

function name(field: string, text: string, problems: Problem[]): string {
  if (goodNames.has(text)) return text;
  const value = text.trim();
  if (value.length > EVENT_LIMITS.name || !NAME.test(value)) {
    problems.push({ field, message: `must be 1 to ${EVENT_LIMITS.name} characters, with no space or slash` });
  } else if (goodNames.size < MAX_GOOD_NAMES) {
    goodNames.add(value);
  }
  return value;
}

function typeName(field: string, text: string, problems: Problem[]): string {
  if (goodTypeNames.has(text)) return text;
  const value = name(field, text.toLowerCase(), problems);
  if (goodNames.has(value)) goodTypeNames.add(value);
  return value;
}

/** An empty id is no id: Go and protobuf producers send "" for a field that they did not set. */
function id(field: string, text: string | null, problems: Problem[], limit: number = EVENT_LIMITS.id) {
  if (text === null) return null;
  if (text.length > limit) {
    problems.push({ field, message: `has ${text.length} characters; shorten it to ${limit}` });
  }
  return text.trim() || null;
}

function checkTime(field: string, time: number | null, problems: Problem[]): void {
  if (time === null || (time >= 0 && time <= LATEST_TIME)) return;
  problems.push({ field, message: `${time} is outside the years 1970 to 9999; give epoch milliseconds` });
}

function checkCount(field: string, count: number, limit: number, problems: Problem[]): void {
  if (count > limit) problems.push({ field, message: `has ${count} items; send at most ${limit}` });
}

function checkMaps({ metrics, attributes, labels }: WireEvent, problems: Problem[]): void {
  checkKeys('metrics', metrics, problems);
  // NaN is how dataframes say "unknown", and no reason to lose the event that carries it.
  for (const key in metrics) if (!Number.isFinite(metrics[key])) Reflect.deleteProperty(metrics, key);
  checkKeys('attributes', attributes, problems);
  checkKeys('labels', labels, problems);
  for (const key in labels) {
    if ((labels[key]?.length ?? 0) <= EVENT_LIMITS.label) continue;
    const message = `is longer than ${EVENT_LIMITS.label} characters; put long text in attributes`;
    problems.push({ field: `labels.${key}`, message });
  }
}

function checkKeys(field: 'metrics' | 'attributes' | 'labels', map: object, problems: Problem[]): void {
  let count = 0;
  for (const key in map) {
    count++;
    if (key.length > EVENT_LIMITS.id) {
      problems.push({
        field,
        message: `has a key of ${key.length} characters; shorten it to ${EVENT_LIMITS.id}`,
      });
    } else if (key === '__proto__') {
      problems.push({ field, message: 'has the key "__proto__", which cannot be stored; rename it' });
    }
  }
  if (count > 0) checkCount(field, count, EVENT_LIMITS[field], problems);
}

function paths(field: string, items: string[], problems: Problem[]): string[] {
  checkCount(field, items.length, EVENT_LIMITS.lineage, problems);
  return items.map((item, index) => {
    const resource = parseResourcePath(item.trim());
    if (!resource) {
      problems.push({ field: `${field}[${index}]`, message: 'must be type/id, such as loader/crm-accounts' });
      return item;
    }
    // Spelled as the resource's own events are, or the lineage would never meet them.
    return resourcePath({
      resource_type: name(`${field}[${index}]`, resource.resource_type, problems),
      resource_id: id(`${field}[${index}]`, resource.resource_id, problems, EVENT_LIMITS.resourceId) ?? '',
    });
  });
}

function coveredIds(items: string[], problems: Problem[]): string[] {
  checkCount('covers', items.length, EVENT_LIMITS.covers, problems);
  return items.flatMap(
    (item, index) => id(`covers[${index}]`, item, problems, EVENT_LIMITS.resourceId) ?? [],
  );
}
