import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';
import { draftEvent } from '../../src/model/event.js';
import { toRow, toStatusRow } from '../../src/warehouse/rows.js';

export const at = (text) => Date.parse(`${text}Z`);
export const T0 = at('2026-03-02T10:00:00');
export const uniqueName = () => `pipewatch_test_${randomBytes(4).toString('hex')}`;

let count = 0;

/** An event as a consumer sees it; by default it arrives at its own time. */
export function event(type, fields = {}) {
  const draft = draftEvent({
    event_type: type,
    event_id: `e${++count}`,
    event_time: T0,
    resource_id: 'crm',
    ...fields,
  });
  return {
    ...draft,
    received_at: fields.received_at ?? draft.event_time,
    isSignal: fields.isSignal ?? false,
    topic_offset: fields.topic_offset,
  };
}

export const signal = (type, fields) => event(type, { ...fields, isSignal: true });

/** A record of the `resources` topic, for `batch`. A condition may be only its type; null conditions make a tombstone. */
export function status(conditions, { time = T0, offset = ++count, ...fields } = {}) {
  const { workspace_id = 'default', resource_type = 'sync', resource_id = 'crm' } = fields;
  const unset = { destination_id: null, detail: null, since: time, run_id: null, metric: null };
  const record = conditions && {
    ...{
      resource_name: null,
      has_completed: true,
      owner: null,
      owners: [],
      labels: {},
      mutes: [],
      settings: { schedules: [] },
    },
    ...{ destinations: [], inputs: [], outputs: [], ...fields },
    conditions: conditions.map((it) => ({
      ...unset,
      ...(it.type ? it : { type: it }),
      reason: it.reason ?? `It is ${it.type ?? it}`,
    })),
  };
  return toStatusRow({ workspace_id, resource_type, resource_id }, record ?? undefined, { time, offset });
}

export function batch(events, partition = 0, positions = {}) {
  return {
    partition,
    positions,
    outputs: events.map((each) => ('json' in each ? each : toRow(each, each.isSignal, each.topic_offset))),
  };
}

/** Call it while a suite is declared. It gives new paths in a folder that goes when the suite ends. */
export function scratchPaths() {
  const folder = mkdtempSync(join(tmpdir(), 'pipewatch-test-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name = 'warehouse.duckdb') => join(mkdtempSync(join(folder, 'w')), name);
}

/** A value that each SDK gives in its own way, in one form: times and days as ISO text, JSON parsed. */
function plain(name, value) {
  if (value === null || value === undefined) return null;
  if (name === 'day' && typeof value.getDate === 'function' && value.getUTCHours() !== 0) {
    // pg reads a date as local midnight.
    value = new Date(Date.UTC(value.getFullYear(), value.getMonth(), value.getDate()));
  }
  if (name === 'day' || /_(at|time|since)$/.test(name)) {
    const iso = new Date(value.value ?? value.getTime()).toISOString();
    return name === 'day' ? iso.slice(0, 10) : iso.replace(/(\.000)?Z$/, '');
  }
  if (/^(metrics|attributes|labels|inputs|outputs|covers|conditions|(new_)?columns)$/.test(name)) {
    return JSON.parse(typeof value === 'string' ? value : JSON.stringify(value));
  }
  return typeof value === 'bigint' || (typeof value === 'string' && /^\d+$/.test(value))
    ? Number(value)
    : value;
}

/** Runs SQL in which `{name}` stands for a table or view. */
export async function select(store, sql) {
  const rows = await store.query(sql.replace(/\{(\w+)\}/g, (_, name) => store.dialect.table(name)));
  return rows.map((row) =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(name, value)])),
  );
}
