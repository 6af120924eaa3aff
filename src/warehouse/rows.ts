import { runActionOf } from '../model/catalogue.js';
import { orderTime, type ReceivedEvent } from '../model/event.js';
import { resourceKey, type ResourceRef } from '../model/resource.js';
import type { ConditionType, ResourceStatus } from '../model/resource-status.js';
import type { ColumnName } from './columns.js';

/** An event on its way to the table. Every warehouse takes rows as JSON: one bound value, and no user text in SQL. */
export interface Row {
  /** `workspace/event id`. The table holds one row for each. */
  key: string;
  eventTime: number;
  receivedAt: number;
  /** An object with a member for each column that is not null. Times are epoch milliseconds. */
  json: string;
  /** Of `json`, in UTF-8. */
  bytes: number;
  /** Set on a row for the table of statuses. */
  isStatus?: true;
}

export function toRow(event: ReceivedEvent, isSignal: boolean, offset?: number): Row {
  const { error, metrics } = event;
  const values: Record<ColumnName, unknown> = {
    workspace_id: event.workspace_id,
    event_id: event.event_id,
    event_type: event.event_type,
    event_time: event.event_time,
    received_at: event.received_at,
    order_time: orderTime(event),
    resource_type: event.resource_type,
    resource_id: event.resource_id,
    is_signal: isSignal,
    historical: event.historical,
    resource_name: event.resource_name ?? undefined,
    run_id: event.run_id ?? undefined,
    run_action: runActionOf(event.event_type),
    parent_run_id: event.parent_run_id ?? undefined,
    task: event.task ?? undefined,
    destination_id: event.destination_id ?? undefined,
    started_at: event.started_at ?? undefined,
    trigger: event.trigger ?? undefined,
    level: event.level ?? undefined,
    message: event.message ?? undefined,
    error_type: error?.type ?? undefined,
    error_message: error?.message ?? undefined,
    error_stack: error?.stack ?? undefined,
    duration_ms: metrics.duration_ms,
    rows_read: metrics.rows_read,
    rows_written: metrics.rows_written,
    rows_rejected: metrics.rows_rejected,
    audience_size: metrics.audience_size,
    metrics: unlessEmpty(metrics),
    attributes: unlessEmpty(event.attributes),
    labels: unlessEmpty(event.labels),
    inputs: event.inputs ?? undefined,
    outputs: event.outputs ?? undefined,
    covers: event.covers ?? undefined,
    columns: event.columns ?? undefined,
    url: event.url ?? undefined,
    source: event.source ?? undefined,
    actor: event.actor ?? undefined,
    component: event.component ?? undefined,
    traceparent: event.traceparent ?? undefined,
    topic_offset: offset,
  };
  const json = JSON.stringify(values);
  // Joining and measuring both leave a flat string. Else V8 would keep its pieces for as long as the row waits.
  return {
    key: [event.workspace_id, event.event_id].join('/'),
    eventTime: event.event_time,
    receivedAt: event.received_at,
    json,
    bytes: Buffer.byteLength(json),
  };
}

/** The value of `health` for each condition that has one. The first that holds is shown. */
const HEALTH: readonly (readonly [ConditionType, string])[] = [
  ['paused', 'paused'],
  ['failed', 'failed'],
  ['stalled', 'stalled'],
  ['partial', 'partial'],
  ['destination_failed', 'partial'],
  ['tests_failed', 'tests_failed'],
  ['stale', 'stale'],
  ['late', 'late'],
];

/** A record of the `resources` topic as a row. Without `status` it is a tombstone. */
export function toStatusRow(
  resource: ResourceRef,
  status: ResourceStatus | undefined,
  { time, offset }: { time: number; offset: number },
): Row {
  const find = (type: ConditionType) =>
    status?.conditions.find((it) => it.type === type && it.destination_id === null);
  const [type, health] = HEALTH.find(([it]) => find(it)) ?? [];
  const json = JSON.stringify({
    ...status,
    ...resource,
    written_at: time,
    topic_offset: offset,
    is_deleted: !status,
    health,
    reason: (type ? find(type) : status?.conditions[0])?.reason,
    stale_since: find('stale')?.since,
    labels: unlessEmpty(status?.labels ?? {}),
    owners: status?.owners.length ? status.owners.join() : null,
    has_deadlines: status?.settings.schedules.some(({ source }) => source === 'configured'),
    can_go_stale: status?.settings.can_go_stale,
  });
  const key = `${resourceKey(resource)} ${time} ${offset}`;
  return { key, eventTime: time, receivedAt: time, json, bytes: Buffer.byteLength(json), isStatus: true };
}

function unlessEmpty(map: object): object | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

/** One row per key, the one received first. MERGE would insert every copy in its source. */
export function firstCopies(batches: readonly (readonly Row[])[]): Row[] {
  const first = new Map<string, Row>();
  for (const rows of batches) {
    for (const row of rows) {
      const seen = first.get(row.key);
      if (!seen || row.receivedAt < seen.receivedAt) first.set(row.key, row);
    }
  }
  return [...first.values()];
}

export interface StatementLimits {
  rows: number;
  /** Of the rows' JSON, in UTF-8. */
  bytes: number;
}

/** Cuts rows into statements, at least one. A row over the limit goes alone, for the warehouse to judge. */
export function intoStatements(rows: readonly Row[], limits: StatementLimits): Row[][] {
  let current: Row[] = [];
  let bytes = 0;
  const statements = [current];
  for (const row of rows) {
    const size = row.bytes + 1;
    if (current.length >= limits.rows || (current.length > 0 && bytes + size > limits.bytes)) {
      statements.push((current = []));
      bytes = 0;
    }
    current.push(row);
    bytes += size;
  }
  return statements;
}

export function jsonArray(rows: readonly Row[]): string {
  return `[${rows.map((row) => row.json).join(',')}]`;
}
