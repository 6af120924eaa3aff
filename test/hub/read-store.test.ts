import { writeFileSync } from 'node:fs';
import { afterEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { AggregatorMonitor, lagOf } from '../../src/hub/read/lag.js';
import { summaryOf } from '../../src/hub/read/runs.js';
import { PROFILES, RUNS, withFacts } from '../../src/hub/store/tables.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/model/time.js';
import { ownDuckDb } from '../../src/warehouse/duckdb/owner.js';
import { readSamples } from '../compat/samples.js';
import { batch, event, scratchPaths, signal, status, T0 } from '../warehouse/support.js';
import { hubFile as openFile, hubWorld } from './read-support.js';

const newPath = scratchPaths();
const opened = [];

async function hubFile(...settings) {
  opened.push(await openFile(...settings));
  return opened.at(-1);
}

afterEach(() => Promise.all(opened.splice(0).map((file) => file.close())));

// Few distinct times, so that ties are common.
const time = fc.integer({ min: 0, max: 8 }).map((minutes) => T0 - minutes * MINUTE);
const seldom = (value, usually = null) =>
  fc.oneof({ arbitrary: fc.constant(usually), weight: 4 }, { arbitrary: value, weight: 1 });
const runEvent = fc.record({
  type: fc.oneof(
    { arbitrary: fc.constantFrom('sync.started', 'sync.completed', 'sync.failed'), weight: 4 },
    {
      arbitrary: fc.constantFrom('sync.cancelled', 'sync.skipped', 'sync.heartbeat', 'run.stalled'),
      weight: 1,
    },
  ),
  run_id: fc.constantFrom('a', 'b', 'c', null),
  attributes: fc.constantFrom({}, {}, {}, { final: 'true' }, { streaming: 'true' }),
  started_at: seldom(time),
  task: seldom(fc.constantFrom('extract', 'load')),
  destination_id: fc.constantFrom(null, null, 'meta', 'google'),
  trigger: seldom(fc.constantFrom('schedule', 'backfill')),
  parent_run_id: seldom(fc.constantFrom('p', 'q')),
  url: seldom(fc.constantFrom('https://a.example', 'https://b.example')),
  message: seldom(fc.constant('said')),
  error: seldom(fc.record({ type: fc.constantFrom('t', null), message: fc.constantFrom('x', 'y') })),
  metrics: fc.dictionary(
    fc.constantFrom('duration_ms', 'rows_written', 'rows_rejected'),
    fc.integer({ min: -9, max: 99 }),
  ),
});
const otherEvent = fc.record({
  type: fc.constantFrom(
    'resource.paused',
    'resource.resumed',
    'prepared_table.stale',
    'prepared_table.fresh',
  ),
});
const anyEvent = fc.tuple(
  fc.oneof({ arbitrary: runEvent, weight: 7 }, { arbitrary: otherEvent, weight: 1 }),
  fc.oneof({ arbitrary: time, weight: 15 }, { arbitrary: fc.constant(Date.UTC(2099, 0)), weight: 1 }),
);

/** One resource's events, and the order in which they arrive: shuffled, some never and some twice. */
const history = fc.tuple(
  fc.array(anyEvent, { minLength: 1, maxLength: 12, size: 'max' }),
  fc.array(fc.nat(), { minLength: 1, maxLength: 20, size: 'max' }),
  fc.constantFrom('named', 'mixed', 'nameless', 'nameless and in order'),
);

function arrivals([events, order, kind], resource) {
  const picks = order.map((pick) => pick % events.length);
  if (kind.endsWith('in order')) picks.sort((a, b) => events[a][1] - events[b][1]);
  return picks.map((index, position) => {
    const [{ type, metrics, run_id, attributes, ...fields }, event_time] = events[index];
    return event(type, {
      ...fields,
      event_time,
      resource_type: 'sync',
      resource_id: `r${resource}`,
      run_id: { named: run_id ?? 'd', mixed: run_id }[kind],
      event_id: `r${resource}-${'aB_9zZ.0mMnN'[index]}`,
      metrics: { ...metrics },
      // The views do not pair events without ids exactly on a resource that has final ends.
      attributes: kind === 'mixed' ? {} : { ...attributes },
      received_at: T0 + (position >> 1) * SECOND,
      topic_offset: position,
    });
  });
}

async function rowsOf(file, select) {
  const [rows] = await file.runSql(`SELECT to_json(found)::VARCHAR FROM (${select}) AS found`);
  return rows.map((json) => JSON.parse(json));
}

/** What `/runs` would give for every resource, in two queries. */
async function allRuns({ runSql }) {
  const read = (table) => table.read(runSql, `SELECT rowid FROM ${table.name}`);
  const paths = new Map((await read(PROFILES)).map((it) => [it.number, `sync/${it.resource_id}`]));
  return withFacts(await read(RUNS)).map(({ record, facts }) => summaryOf(paths.get(record.resource), facts));
}

async function allResources({ get }) {
  const pages = await Promise.all(
    [0, 200, 400].map((offset) => get('/health', { sort: 'id', offset, limit: 200 })),
  );
  return pages.flatMap(({ resources }) => resources);
}

test("the Hub's runs are those of the warehouse's view, for any order, repeats and restarts", async () => {
  const histories = fc.sample(history, { seed: 11, numRuns: 600 }).map(arrivals);
  const path = newPath();
  let file = await hubFile(path);
  const restart = async () => {
    await file.close();
    file = await hubFile(path);
  };
  for (const [from, to] of [
    [0, 1],
    [1, 2],
    [2, 5],
    [5, 6],
    [6, 7],
    [7, 11],
    [11, 12],
    [12, 20],
  ]) {
    await file.sink.write(batch(histories.flatMap((events) => events.slice(from, to))));
    if (to === 6) await restart();
  }

  const keyed = (rows) => Object.fromEntries(rows.map((row) => [`${row.resource} ${row.run_id}`, row]));
  const viewed = await rowsOf(
    file,
    `SELECT 'sync/' || resource_id AS resource, run_id,
       CASE WHEN status = 'started' AND stalled_at IS NOT NULL THEN 'stalled' ELSE status END AS status,
       run_trigger AS trigger, parent_run_id, url, epoch_ms(started_at) AS started_at, epoch_ms(ended_at) AS ended_at,
       duration_ms, volume, rows_rejected,
       CASE WHEN error_message IS NOT NULL THEN {type: error_type, message: error_message} END AS error
     FROM runs`,
  );
  const summarised = keyed(await allRuns(file));
  expect(Object.keys(summarised)).toHaveLength(viewed.length);
  for (const [key, row] of Object.entries(keyed(viewed))) expect(summarised[key]).toEqual(row);
  expect(new Set(viewed.map(({ status }) => status)).size).toBe(7);

  const resources = await allResources(file);
  await restart();
  for (const [index, row] of (await allResources(file)).entries()) expect(row).toEqual(resources[index]);
});

test("the Hub's statuses and the view's health agree, on what the real aggregator publishes", async () => {
  const path = newPath();
  const world = await hubWorld(path);
  const histories = fc.sample(history, { seed: 12, numRuns: 300 }).map(arrivals);
  for (const { event_type, resource_id, ...fields } of histories.flat())
    await world.send(event_type, resource_id, fields);
  await world.start();
  await world.hub.stop();
  const file = await hubFile(path);
  const STATUS_OF_HEALTH = {
    paused: 'paused',
    failed: 'failed',
    stalled: 'failed',
    partial: 'partial_failure',
    stale: 'stale',
  };
  const viewed = await rowsOf(
    file,
    'SELECT resource_id, health, epoch_ms(last_success_at) AS at FROM resources',
  );
  const byId = (rows, value) => Object.fromEntries(rows.map((row) => [row.resource_id, value(row)]));
  const faults = Object.values(STATUS_OF_HEALTH);
  expect(
    byId(await allResources(file), (row) => [
      faults.includes(row.status) && row.status,
      row.last_refreshed_at,
    ]),
  ).toEqual(byId(viewed, ({ health, at }) => [STATUS_OF_HEALTH[health] ?? false, at]));
  expect(new Set(viewed.map(({ health }) => health)).size).toBe(8);
});

test('a destination and a run whose long ids the aggregator has hashed show under their own', async () => {
  const world = await hubWorld(newPath());
  const [destination_id, event_id] = ['d'.repeat(100), 'e'.repeat(100)];
  await world.send('sync.failed', 'crm', { destination_id, event_id });
  await world.start();
  const page = await world.get('/resource', { resource: 'sync/crm' }).finally(() => world.hub.stop());
  expect(page).toMatchObject({ run_id: event_id, cards: [{ destination_id, status: 'failed' }] });
});

test('a resource whose only run failed shows the inputs that the run named', async () => {
  const file = await hubFile(newPath());
  await file.sink.write(batch([event('sync.failed', { inputs: ['loader/orders'] }), status(['failed'])]));
  const { lineage } = await file.get('/resource', { resource: 'sync/crm' });
  expect(lineage.edges).toEqual([{ from: 'loader/orders', to: 'sync/crm' }]);
});

test("a status is the aggregator's latest, in any order and after a restart, whatever the runs say", async () => {
  const path = newPath();
  let file = await hubFile(path);
  const shown = async () =>
    (await file.get('/health')).resources.map((row) => `${row.status}: ${row.reason}`);
  const failed = status(['failed', 'a_type_of_a_later_version'], { offset: 1 });
  await file.sink.write(batch([event('sync.completed'), failed]));
  expect(await shown()).toEqual(['failed: It is failed']);
  const { revision } = await file.get('/status');
  await file.sink.write(batch([status(['late'], { offset: 2 })]));
  await file.sink.write(batch([failed]));
  expect(await shown()).toEqual(['schedule_delay: It is late']);
  expect((await file.get('/status')).revision).not.toBe(revision);
  await file.close();
  file = await hubFile(path);
  expect(await shown()).toEqual(['schedule_delay: It is late']);
  await file.sink.write(batch([status(['contract'], { offset: 3 })]));
  expect(await shown()).toEqual(['failed: It is contract']);
  await file.sink.write(batch([status(['drift'], { offset: 4 })]));
  expect(await shown()).toEqual(['live: It is drift']);
  await file.sink.write(batch([status(null, { offset: 5 })]));
  expect(await shown()).toEqual([]);
});

test('a file of version 0.1.0 is upgraded in place, and says so until the aggregator has published', async () => {
  const { files, facts } = readSamples('0.1.0');
  const path = newPath();
  writeFileSync(path, files.find(({ name }) => name === 'hub.duckdb').bytes);
  const file = await hubFile(path, { now: () => facts.now + HOUR });
  const get = (route, query) => file.get(route, query, 'acme');
  expect(await get('/status')).toMatchObject({
    state: 'behind',
    reason: expect.stringContaining('not published'),
  });
  expect(await get('/resource', { resource: 'sync/crm' })).toMatchObject({
    status: 'failed',
    last_run: { run_id: 'sync-1' },
    incidents: [{ incident_id: facts.incident_id }],
  });
  await file.sink.write(batch([status(['paused'], { workspace_id: 'acme', time: facts.now })]));
  expect((await get('/status')).state).toBe('current');
  expect((await get('/resource', { resource: 'sync/crm' })).status).toBe('paused');
});

test('an upgrade finds the changes of channels, and takes back a delivery that was only a blocked channel', async () => {
  const path = newPath();
  let file = await hubFile(path);
  const signals = [
    signal('config.changed', { resource_type: 'config', resource_id: 'channel/ops', actor: 'admin' }),
    signal('incident.opened', { attributes: { incident_id: 'i1' } }),
    signal('notification.blocked', {
      ...{ resource_type: 'channel', resource_id: 'ops', message: 'Answered 500' },
      attributes: { incident_ids: 'i1', changes: 'opened' },
    }),
  ];
  await file.sink.write(batch(signals));
  const wrong = {
    channel_id: 'ops',
    change: 'opened',
    status: 'delivered',
    time: T0,
    tries: null,
    error: null,
  };
  await file.runSql('UPDATE hub_incidents SET document = $document', {
    document: JSON.stringify({
      ...JSON.parse((await file.runSql('SELECT document FROM hub_incidents'))[0][0]),
      deliveries: { 'opened/ops': wrong },
    }),
  });
  await file.runSql('DELETE FROM hub_changes');
  await file.runSql('ALTER TABLE hub_incidents DROP COLUMN parents');
  await file.runSql('UPDATE hub_version SET version = 1');
  await file.close();
  file = await hubFile(path);
  expect((await file.get('/actions')).actions).toMatchObject([{ actor: 'admin', config: { id: 'ops' } }]);
  expect((await file.get('/incident', { id: 'i1' })).deliveries).toMatchObject([
    { status: 'failed', error: 'Answered 500' },
  ]);
});

test('an upgrade pairs runs without ids again, and keeps a run that has outlived its events', async () => {
  const path = newPath();
  let file = await hubFile(path);
  const at = (type, minutes, fields) =>
    event(`sync.${type}`, { event_time: T0 + minutes * MINUTE, ...fields });
  const events = [
    at('failed', -99, { run_id: 'expired' }),
    ...['started', 'started', 'completed', 'completed'].map((type, minutes) => at(type, minutes)),
  ];
  // Version 1 made three runs of these. Ids that are taken away afterwards leave the same records.
  await file.sink.write(
    batch(events.map((it, index) => ({ ...it, run_id: it.run_id ?? 'abbc'[index - 1] }))),
  );
  await file.runSql(`DELETE FROM observability_events WHERE run_id = 'expired'`);
  await file.runSql('UPDATE observability_events SET run_id = NULL');
  await file.runSql(
    `UPDATE hub_resources SET document = json_merge_patch(document, '{"anonymous": true, "lanes": {}}')`,
  );
  await file.runSql('UPDATE hub_version SET version = 1');
  await file.close();
  file = await hubFile(path);
  const { runs } = await file.get('/runs', { resource: 'sync/crm' });
  expect(runs.map((run) => [run.status, run.duration_ms])).toEqual([
    ['completed', 3 * MINUTE],
    ['completed', MINUTE],
    ['failed', null],
  ]);
});

test('an upgrade gives stored runs their tests, messages, outcomes and changes of columns', async () => {
  const path = newPath();
  let file = await hubFile(path);
  const at = (type, minutes, fields) =>
    event(type, { resource_type: 'sync', event_time: T0 + minutes * MINUTE, ...fields });
  await file.sink.write(
    batch([
      at('schema.changed', 0, { run_id: 'a', message: 'added email' }),
      at('sync.failed', 0, { run_id: 'a', message: 'No quota' }),
      at('sync.failed', 1, { run_id: 'b', destination_id: 'ads' }),
      at('sync.completed', 1, { run_id: 'b' }),
      at('test.failed', 2, { run_id: 'c' }),
    ]),
  );
  const shown = () => Promise.all(['/runs', '/resource'].map((it) => file.get(it, { resource: 'sync/crm' })));
  const before = await shown();
  expect(before[0].runs).toMatchObject([
    { kind: 'tests' },
    { status: 'failed' },
    { error: { message: 'No quota' }, schema_changes: [{ message: 'added email' }] },
  ]);
  // As version 2 stored them.
  for (const sql of [
    `UPDATE hub_runs SET document = json_merge_patch(document, '{"notes": [{}]}') WHERE run_id = 'a'`,
    `UPDATE hub_runs SET status = 'partial' WHERE run_id = 'b'`,
    `UPDATE hub_runs SET status_at = NULL, document = json_merge_patch(document, '{"tests": null}') WHERE run_id = 'c'`,
    'DROP TABLE hub_schema_changes',
    'UPDATE hub_version SET version = 2',
  ])
    await file.runSql(sql);
  await file.close();
  file = await hubFile(path);
  expect(await shown()).toEqual(before);
  expect(await file.runSql(`SELECT status FROM hub_runs WHERE run_id = 'b'`)).toEqual([['failed']]);
});

test('a flush that fails leaves nothing behind, in the file or in memory', async () => {
  const file = await hubFile(newPath());
  await file.sink.write(batch([event('sync.completed', { run_id: 'r1', event_time: T0 - HOUR })]));
  const look = async () => [
    await file.get('/health'),
    await file.get('/events'),
    await file.sink.positions(0),
  ];
  const before = await look();
  const failing = batch(
    [event('sync.failed', { run_id: 'r2' }), event('sync.failed', { resource_id: 'new' })],
    0,
    { events: 3 },
  );
  // Positions are saved after the summaries, just before the commit.
  await file.runSql('ALTER TABLE pipewatch_positions RENAME TO away');
  await expect(file.sink.write(failing)).rejects.toThrow('pipewatch_positions');
  await file.runSql('ALTER TABLE away RENAME TO pipewatch_positions');
  expect(await look()).toEqual(before);
  await file.sink.write(failing);
  expect((await file.get('/health')).statuses.failed).toBe(2);
});

test('retention deletes what is old, but not what still describes the present', async () => {
  let now = T0;
  const file = await hubFile(newPath(), { retentionMs: 7 * DAY, now: () => now });
  const incident = (id, change) =>
    signal(`incident.${change}`, {
      resource_type: 'sync',
      resource_id: 'alerting',
      attributes: { incident_id: id },
    });
  await file.sink.write(
    batch([
      event('sync.completed', { resource_id: 'retired' }),
      ...['retired', 'alerting'].map((resource_id) => status([], { resource_id, has_completed: false })),
      status(['paused'], { resource_id: 'paused' }),
      status(['failed']),
      event('resource.paused', { resource_type: 'sync', resource_id: 'paused' }),
      ...['completed', 'failed', 'failed'].map((end, index) =>
        event(`sync.${end}`, { run_id: `r${index}`, event_time: T0 + index }),
      ),
      ...[incident('open', 'opened'), incident('past', 'opened'), incident('past', 'resolved')],
    ]),
  );
  now += 8 * DAY;
  await file.sink.write(batch([event('log.message', { resource_type: 'sync', event_time: now })]));
  const { resources } = await file.get('/health', { sort: 'id' });
  expect(resources.map((row) => `${row.resource_id} ${row.status}`)).toEqual([
    'alerting no_runs',
    'crm failed',
    'paused paused',
  ]);
  expect((await file.get('/runs', { resource: 'sync/crm' })).runs.map(({ run_id }) => run_id)).toEqual([
    'r2',
    'r0',
  ]);
  expect((await file.get('/incidents')).incidents).toMatchObject([{ incident_id: 'open' }]);
});

test("a warehouse's file, and one of a later version, are refused with the fix", async () => {
  const path = newPath();
  const warehouse = await ownDuckDb({ path });
  await warehouse.sink.write(batch([event('sync.completed')]));
  await warehouse.close();
  await expect(hubFile(path)).rejects.toThrow('Give the Hub a path of its own');
  const file = await hubFile(`${path}2`);
  await file.runSql('UPDATE hub_version SET version = 99');
  await file.close();
  await expect(hubFile(`${path}2`)).rejects.toThrow('a later version of the Hub');
});

describe('how current the Hub is', () => {
  const group = {
    group: 'hub',
    state: 'caught_up',
    currentAsOf: T0,
    lastContactAt: T0,
    batchWaitMs: 0,
    lagRecords: 0,
    openTransactions: [],
  };

  test.each([
    [{}, 15 * SECOND, 'current', null],
    [{}, 16 * SECOND, 'behind', 'The Hub is 16s behind'],
    [{ state: 'cut_off' }, MINUTE, 'cut_off', 'no answer from Kafka for 1m'],
    [{ state: 'standby' }, 0, 'cut_off', 'a group of its own'],
    [
      { openTransactions: [{ topic: 'events', partition: 2, offset: 7, since: T0 }] },
      6 * SECOND,
      'behind',
      'open for 6s on partition 2',
    ],
    [{ state: 'restoring' }, 0, 'behind', 'starting'],
    [{ currentAsOf: undefined }, 0, 'behind', 'starting'],
  ])('%j after %d ms is %s', (change, elapsed, state, reason) => {
    expect(lagOf({ ...group, ...change }, undefined, T0 + elapsed)).toMatchObject({
      state,
      reason: reason && expect.stringContaining(reason),
    });
  });

  test('it is not current while alerting is stopped or behind, but a restart of that is no news', () => {
    let now = T0;
    const watch = new AggregatorMonitor(() => now);
    const after = (ms, standing) => {
      now += ms;
      watch.note(standing);
      return lagOf({ ...group, currentAsOf: now }, watch.fault, now);
    };
    expect(after(MINUTE, { instances: 0, lagMs: 0 }).state).toBe('current');
    expect(after(1, { instances: 0, lagMs: 0 })).toMatchObject({
      as_of: T0,
      reason: expect.stringContaining('not running'),
    });
    expect(after(HOUR, { instances: 1, lagMs: 5 * MINUTE }).reason).toContain('5m behind');
    expect(after(HOUR, { instances: 1, lagMs: 0 }).state).toBe('current');
  });
});
