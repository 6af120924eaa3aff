import { expect, test } from '@jest/globals';
import { eventDecoder } from '../../src/stream/events.js';
import { GROUP_DEFAULTS } from '../../src/stream/topology.js';
import { ownDuckDb } from '../../src/warehouse/duckdb/owner.js';
import { DuckDbStore } from '../../src/warehouse/duckdb/store.js';
import { warehouseTopics, warehouseTopology } from '../../src/warehouse/topology.js';
import { rule, world } from '../incidents/world.js';
import { scratchPaths, select } from './support.js';

const newPath = scratchPaths();

const config = {
  resources: [
    { type: 'job', id: 'nightly', max_runtime: '1h' },
    { type: 'loader', id: 'orders', schedule: { cron: '0 7 * * *', grace: '30m' } },
    { type: 'prepared_table', id: 'revenue', inputs: ['loader/orders'], stale_after: '2h' },
  ],
  rules: ['failure', 'stalled', 'late', 'stale'].map((trigger) => rule(trigger)),
};

test('the views read the signals that the aggregator really sends', async () => {
  const w = await world(config);
  const owner = await ownDuckDb({ path: newPath() });
  const settings = { ...GROUP_DEFAULTS, group: 'warehouse', topics: warehouseTopics() };
  const service = await w.driver.start(warehouseTopology(eventDecoder(), owner.sink), settings);
  const reader = new DuckDbStore(await owner.instance.connect());
  const rows = async (sql) => (await select(reader, sql)).map(Object.values);
  const health = () => rows('SELECT resource_id, health, open_incidents FROM resources ORDER BY 1');
  const incidentOf = async (id) => (await w.incidents()).find(({ resource_id }) => resource_id === id);
  try {
    const error = { type: 'rate_limit', message: '429', stack: null };
    await w.runs('sync/crm', 'FFF', '05:00', { error });
    await w.command('05:10', await incidentOf('crm'), 'acknowledge');
    await w.send('06:00', 'job/nightly', 'started', { run_id: 'hangs' });
    await w.until('07:45');
    expect(await health()).toEqual([
      ['crm', 'failed', 1],
      ['nightly', 'stalled', 2],
      ['orders', 'late', 1],
      ['revenue', 'unknown', 0],
    ]);

    await w.runs('loader/orders', 'S', '08:00');
    await w.command('09:00', await incidentOf('crm'), 'resolve');
    await w.runs('sync/crm', 'S', '09:30');
    await w.until('11:00');
    expect(await health()).toEqual([
      ['crm', 'healthy', 0],
      ['nightly', 'stalled', 2],
      ['orders', 'healthy', 0],
      ['revenue', 'stale', 1],
    ]);

    await w.runs('prepared_table/revenue', 'S', '25h');
    await w.until('26h');
    expect(
      await rows(`SELECT resource_id, trigger_type, status, strftime(opened_at, '%H:%M'), resolution,
        minutes_to_recover, occurrences FROM incidents ORDER BY 1, 2`),
    ).toEqual([
      ['crm', 'failure', 'resolved', '05:00', 'manual', 240, 3],
      ['nightly', 'failure', 'open', '07:00', null, null, 1],
      ['nightly', 'stalled', 'open', '07:00', null, null, 1],
      ['orders', 'late', 'resolved', '07:30', 'recovered', 30, 1],
      ['revenue', 'stale', 'resolved', '10:00', 'recovered', 900, 1],
    ]);
    expect(
      await rows(`SELECT acknowledged_at, resolved_by, error_type FROM incidents WHERE resource_id = 'crm'`),
    ).toEqual([['2026-03-02T05:10:00', 'on-call', 'rate_limit']]);
    expect(
      await rows(`SELECT resource_id, day, completed, failed, stalled, missed, minutes_stale
        FROM daily_reliability ORDER BY 1, 2`),
    ).toEqual([
      ['crm', '2026-03-02', 1, 3, 0, 0, 0],
      ['nightly', '2026-03-02', 0, 0, 1, 0, 0],
      ['orders', '2026-03-02', 1, 0, 0, 1, 0],
      ['revenue', '2026-03-02', 0, 0, 0, 0, 840],
      ['revenue', '2026-03-03', 1, 0, 0, 0, 60],
    ]);
  } finally {
    await service.stop();
    await reader.close();
    await owner.close();
  }
});

test('a resource with a condition and no incident is not healthy', async () => {
  const w = await world({ resources: [{ scope: {}, sla: '15s' }] });
  const warehouse = await ownDuckDb({ path: newPath() });
  const settings = { ...GROUP_DEFAULTS, group: 'warehouse', topics: warehouseTopics() };
  const service = await w.driver.start(warehouseTopology(eventDecoder(), warehouse.sink), settings);
  const reader = new DuckDbStore(await warehouse.instance.connect());
  try {
    const runs = { empty: { rows_written: 0 }, fine: { rows_written: 1 }, slow: { duration_ms: 60_000 } };
    for (const [id, metrics] of Object.entries(runs))
      await w.send('05:00', `job/${id}`, 'completed', { metrics });
    await w.until('05:10');
    const rows = await select(reader, 'SELECT health FROM resources ORDER BY resource_id');
    expect(rows.map(({ health }) => health)).toEqual(['degraded', 'healthy', 'degraded']);
  } finally {
    await service.stop();
    await reader.close();
    await warehouse.close();
  }
});

test('an incident counts for its owner, under whichever name the label gives', async () => {
  const owners = [{ id: 'finance', aliases: ['cfo@example.com'], channels: ['ops'] }];
  const w = await world({ ...config, owners });
  const warehouse = await ownDuckDb({ path: newPath() });
  const settings = { ...GROUP_DEFAULTS, group: 'warehouse', topics: warehouseTopics() };
  const service = await w.driver.start(warehouseTopology(eventDecoder(), warehouse.sink), settings);
  const reader = new DuckDbStore(await warehouse.instance.connect());
  try {
    const labels = ['finance', 'CFO@example.com', 'stranger,Finance', 'finance, stranger'];
    for (const [n, owner] of labels.entries())
      await w.send('05:00', `job/j${n}`, 'failed', { labels: { owner } });
    await w.until('05:10');
    const rows = await select(reader, 'SELECT owner FROM incidents ORDER BY resource_id');
    expect(rows.map(({ owner }) => owner)).toEqual([
      'finance',
      'finance',
      'finance, stranger',
      'finance, stranger',
    ]);
  } finally {
    await service.stop();
    await reader.close();
    await warehouse.close();
  }
});
