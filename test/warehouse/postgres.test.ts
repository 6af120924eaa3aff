import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { DAY } from '../../src/model/time.js';
import { Unavailable } from '../../src/stream/faults.js';
import { ddlScript } from '../../src/warehouse/schema.js';
import { WarehouseSink } from '../../src/warehouse/sink.js';
import { remoteStore } from '../../src/warehouse/targets.js';
import { describeWith } from '../support/needs.js';
import { prerequisite, startPostgres } from '../support/servers/postgres.js';
import { warehouseContract } from './contract.js';
import { remotePlace } from './places.js';
import { batch, event, select, status, T0 } from './support.js';

describeWith(prerequisite, 'PostgreSQL', () => {
  let server;
  const stores = [];
  beforeAll(async () => (server = await startPostgres()));
  afterAll(async () => {
    for (const store of stores) await store.close();
    await server?.stop();
  });

  async function open() {
    const { settings, connect } = await remotePlace(server.sink);
    const store = await connect();
    stores.push(store);
    return { settings, store, sink: new WarehouseSink(store) };
  }
  const ids = async (store) =>
    (await select(store, 'SELECT event_id FROM {observability_events} ORDER BY 1')).map(
      (row) => row.event_id,
    );

  describe('contract', () => warehouseContract(() => remotePlace(server.sink), { concurrent: true }));

  // PostgreSQL replaces a view only if its columns keep their names, order, types and collations.
  test('upgrades the tables and views of version 0.1.0 in place', async () => {
    const { settings, store } = await open();
    const released = readFileSync(new URL('postgres-0.1.0.sql', import.meta.url), 'utf8');
    await store.query(`SET search_path = ${settings.schema};\n${released}`);
    await store.query(`INSERT INTO ${store.dialect.table('observability_events')}
      (workspace_id, event_id, event_type, event_time, received_at, order_time, resource_type, resource_id,
        is_signal, historical, run_id, run_action)
      VALUES ('default', 'e', 'sync.failed', now(), now(), now(), 'sync', 'crm', false, false, 'old', 'failed')`);
    const warnings = [];
    await new WarehouseSink(store, { logger: { warn: (it) => warnings.push(it) } }).write(
      batch([status(['paused'])]),
    );
    expect(warnings).toEqual([]);
    expect(await select(store, 'SELECT health, last_run_id FROM {resources}')).toEqual([
      { health: 'paused', last_run_id: 'old' },
    ]);
  });

  test('keeps an event that holds U+0000, which it cannot store', async () => {
    const { store, sink } = await open();
    const text = 'a\0b \\u0000 \\\0';
    expect(await sink.write(batch([event('log.message', { message: text, attributes: { text } })]))).toEqual(
      [],
    );
    const kept = 'a\uFFFDb \\u0000 \\\uFFFD';
    expect(await select(store, 'SELECT message, attributes FROM {observability_events}')).toEqual([
      { message: kept, attributes: { text: kept } },
    ]);
  });

  test('waits out an outage, and refuses nothing for it', async () => {
    const { store, sink } = await open();
    await sink.write(batch([event('sync.started', { event_id: 'before' })]));
    await server.shutDown();
    const during = batch([event('sync.started', { event_id: 'during' })]);
    const failure = await sink.write(during).catch((error) => error);
    await server.start();
    expect(failure).toBeInstanceOf(Unavailable);
    expect(await sink.write(during)).toEqual([]);
    expect(await ids(store)).toEqual(['before', 'during']);
  });

  test('makes its table again after someone dropped it', async () => {
    const { store, sink } = await open();
    await sink.prepare();
    await store.query(`DROP TABLE ${store.dialect.table('observability_events')} CASCADE`);
    const rows = batch([event('sync.started', { event_id: 'a' })]);
    await expect(sink.write(rows)).rejects.toThrow(/does not exist/);
    await sink.write(rows);
    expect(await select(store, 'SELECT run_id FROM {runs}')).toEqual([{ run_id: 'a' }]);
  });

  test('works with no more than the grants that the script lists', async () => {
    const { settings, store } = await open();
    const script = ddlScript(store.dialect);
    const grants = script.match(/GRANT .*;/g).join('\n');
    await store.query(
      `${script}\n${script}\nCREATE ROLE pipewatch LOGIN;\nCREATE ROLE analyst LOGIN;\n${grants}`,
    );
    expect(script).toContain('-- The schema must exist first');
    const limited = await remoteStore({ ...settings, url: settings.url.replace('postgres@', 'pipewatch@') });
    stores.push(limited);
    const sink = new WarehouseSink(limited, { retentionMs: DAY, now: () => T0 });
    await sink.write(
      batch([
        event('sync.started', { event_id: 'new' }),
        event('sync.started', { event_time: T0 - 2 * DAY }),
      ]),
    );
    expect(await ids(store)).toEqual(['new']);
    const analyst = await remoteStore({ ...settings, url: settings.url.replace('postgres@', 'analyst@') });
    stores.push(analyst);
    expect(await select(analyst, 'SELECT resource_id FROM {resources}')).toEqual([{ resource_id: 'crm' }]);
    await expect(select(analyst, 'DELETE FROM {observability_events}')).rejects.toThrow(/permission denied/);
  });
});
