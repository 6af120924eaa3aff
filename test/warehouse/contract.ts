import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { DAY, HOUR, LATEST_TIME, MINUTE } from '../../src/model/time.js';
import { ADDED_STATUS_COLUMNS, STATUS_COLUMNS, COLUMNS } from '../../src/warehouse/columns.js';
import { ddlScript, SCHEMA_VERSION } from '../../src/warehouse/schema.js';
import { WarehouseSink } from '../../src/warehouse/sink.js';
import { pipelinesContract } from './contract-pipelines.js';
import { reportsContract } from './contract-reports.js';
import { viewsContract } from './contract-views.js';
import { at, batch, event, select, signal, status, T0 } from './support.js';

function failOnWarning({ reason }) {
  throw new Error(reason);
}

/**
 * What every warehouse must do. `newPlace()` makes an empty schema and gives `{ connect(), drop() }`, where
 * `connect` opens a store on it. `concurrent` says that the server can show writers that overlap.
 */
export function warehouseContract(newPlace, { concurrent = false } = {}) {
  const cleanUps = [];
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  async function open(options = {}, place = undefined) {
    if (!place) cleanUps.push((place = await newPlace()).drop);
    const store = await place.connect();
    const sink = new WarehouseSink(store, { logger: { warn: failOnWarning }, ...options });
    cleanUps.push(() => sink.close());
    const sql = (text) => select(store, text);
    const ids = async (workspace) =>
      (await sql(`SELECT event_id FROM {observability_events} WHERE workspace_id = '${workspace}'`))
        .map((row) => row.event_id)
        .sort();
    return { place, store, sink, sql, ids, write: (...events) => sink.write(batch(events)) };
  }

  let warehouse;
  beforeAll(async () => {
    warehouse = await open();
    await warehouse.sink.prepare();
  });

  describe('the event table', () => {
    test('keeps every field, in native types, and text as text', async () => {
      const text = `O'Brien "said" \\ \\u0041 ?; DROP TABLE x; -- $1 @batch :x\n\t日本語 😀 \u2028`;
      const fields = {
        workspace_id: 'fields',
        event_id: `id ${text}`,
        resource_type: 'sync',
        resource_id: 'a/b',
        resource_name: 'Accounts',
        run_id: 'r',
        parent_run_id: 'p',
        task: 't',
        destination_id: 'd',
        trigger: 'manual',
        historical: true,
        level: 'error',
        message: text,
        metrics: {
          duration_ms: 1.5,
          rows_read: 4,
          rows_written: 3,
          rows_rejected: 1,
          audience_size: 0,
          big: 1e300,
        },
        attributes: { 'a.b': text, empty: '' },
        labels: { team: 'sales' },
        inputs: ['loader/x'],
        outputs: [],
        covers: ['y'],
        columns: [{ name: 'id', type: null }],
        url: 'https://example.com/r',
        source: '',
        actor: 'deploy',
        component: 'worker',
        traceparent: 'tp',
        topic_offset: 2 ** 40,
      };
      const error = { type: 'rate_limit', message: 'null', stack: 'at x' };
      await warehouse.write(
        event('sync.failed', {
          ...fields,
          error,
          event_time: T0 + 123,
          started_at: T0 - 1,
          received_at: T0 + HOUR,
        }),
      );
      expect(
        await warehouse.sql(`SELECT * FROM {observability_events} WHERE workspace_id = 'fields'`),
      ).toEqual([
        {
          ...fields,
          event_type: 'sync.failed',
          run_action: 'failed',
          is_signal: false,
          event_time: '2026-03-02T10:00:00.123',
          order_time: '2026-03-02T10:00:00.123',
          received_at: '2026-03-02T11:00:00',
          started_at: '2026-03-02T09:59:59.999',
          error_type: 'rate_limit',
          error_message: 'null',
          error_stack: 'at x',
          duration_ms: 1.5,
          rows_read: 4,
          rows_written: 3,
          rows_rejected: 1,
          audience_size: 0,
        },
      ]);
    });

    test('leaves what an event did not say as SQL null', async () => {
      await warehouse.write(event('log.message', { workspace_id: 'nulls' }));
      const unset = COLUMNS.filter(({ required }) => !required).map(
        ({ name }) => `${warehouse.store.dialect.column(name)} IS NULL`,
      );
      expect(
        await warehouse.sql(
          `SELECT COUNT(*) AS n FROM {observability_events} WHERE workspace_id = 'nulls' AND ${unset.join(' AND ')}`,
        ),
      ).toEqual([{ n: 1 }]);
    });

    test('holds one row per workspace and id, the first copy, whatever its clock said', async () => {
      const copy = (event_id, event_time, received_at, message) =>
        event('sync.failed', { workspace_id: 'once', event_id, event_time, received_at, message });
      const copies = (received, message) => [
        copy('plain', T0, received, message),
        copy('undated', received, received, message),
        copy('future', at('2099-01-01T00:00:00'), received, message),
        copy('first-day', 0, received, message),
        copy('last-day', LATEST_TIME, received, message),
      ];
      const { sink, write, sql, ids } = warehouse;
      await Promise.all([
        sink.write(batch(copies(T0 + 5, 'other partition'), 1)),
        sink.write(batch([...copies(T0, 'first'), ...copies(T0, 'same batch')], 0)),
      ]);
      await write(...copies(T0 + DAY, 'next day'), { ...copy('plain', T0, T0), workspace_id: 'twice' });
      expect(
        await sql(
          `SELECT event_id, message, order_time FROM {observability_events} WHERE workspace_id = 'once' ORDER BY event_id`,
        ),
      ).toEqual([
        { event_id: 'first-day', message: 'first', order_time: '1970-01-01T00:00:00' },
        { event_id: 'future', message: 'first', order_time: '2026-03-02T10:00:00' },
        { event_id: 'last-day', message: 'first', order_time: '2026-03-02T10:00:00' },
        { event_id: 'plain', message: 'first', order_time: '2026-03-02T10:00:00' },
        { event_id: 'undated', message: 'first', order_time: '2026-03-02T10:00:00' },
      ]);
      expect(await ids('twice')).toEqual(['plain']);
    });

    test('gains nothing from a former owner that writes its batch late', async () => {
      const events = ['a', 'b', 'c'].map((event_id) =>
        event('sync.started', { workspace_id: 'owners', event_id }),
      );
      const former = await open({}, warehouse.place);
      await former.sink.prepare();
      await warehouse.write(events[1], events[2]);
      await former.write(events[0], events[1]);
      expect(await warehouse.ids('owners')).toEqual(['a', 'b', 'c']);
    });

    if (concurrent) {
      test('gains nothing from owners that write at the same moment', async () => {
        const events = Array.from({ length: 2000 }, () => event('sync.started', { workspace_id: 'race' }));
        const owners = await Promise.all([1, 2, 3].map(() => open({}, warehouse.place)));
        await Promise.all(
          owners.map((owner, index) => owner.write(...(index % 2 ? events.toReversed() : events))),
        );
        expect(await warehouse.ids('race')).toHaveLength(2000);
      });
    }

    test('takes more than one statement can carry', async () => {
      const message = '"'.repeat(150_000);
      await warehouse.write(...[1, 2, 3].map(() => event('log.message', { workspace_id: 'large', message })));
      expect(
        await warehouse.sql(
          `SELECT LENGTH(message) AS n FROM {observability_events} WHERE workspace_id = 'large'`,
        ),
      ).toEqual([{ n: 150_000 }, { n: 150_000 }, { n: 150_000 }]);
    });

    test('isolates a row that it refuses, and takes the rest', async () => {
      const rows = batch(
        ['a', 'b', 'c'].map((event_id) => event('sync.started', { workspace_id: 'refusal', event_id })),
      );
      rows.outputs[1].json = JSON.stringify({ ...JSON.parse(rows.outputs[1].json), resource_id: undefined });
      expect(await warehouse.sink.write(rows)).toEqual([
        { index: 1, reason: expect.stringMatching(/resource_id/i) },
      ]);
      expect(await warehouse.ids('refusal')).toEqual(['a', 'c']);
    });

    test('refuses none of a batch whose rows all fail alike', async () => {
      const rows = batch(['x', 'y', 'z'].map((event_id) => event('sync.started', { event_id })));
      for (const row of rows.outputs)
        row.json = JSON.stringify({ ...JSON.parse(row.json), resource_id: undefined });
      await expect(warehouse.sink.write(rows)).rejects.toThrow(/refuses every row alike.*resource_id/is);
    });
  });

  test('the table of statuses keeps every record, and text as text', async () => {
    const reason = `O'Brien "said" \\ ?; -- $1 @batch\n日本語`;
    const place = { workspace_id: 'statuses', labels: { team: reason } };
    await warehouse.write(
      status([{ type: 'stale', reason, since: T0 - 1 }], { ...place, offset: 1 }),
      status(null, { ...place, offset: 2 ** 40 }),
    );
    expect(
      await warehouse.sql(`SELECT written_at, topic_offset, is_deleted, health, reason, stale_since, labels, conditions
        FROM {resource_statuses} WHERE workspace_id = 'statuses' ORDER BY topic_offset`),
    ).toMatchObject([
      {
        ...{
          written_at: '2026-03-02T10:00:00',
          is_deleted: false,
          health: 'stale',
          reason,
          labels: place.labels,
        },
        stale_since: '2026-03-02T09:59:59.999',
        conditions: [{ type: 'stale', reason }],
      },
      { topic_offset: 2 ** 40, is_deleted: true, health: null, labels: null, conditions: null },
    ]);
  });

  describe('the views', () => {
    viewsContract(() => warehouse);
    reportsContract(() => warehouse);
    pipelinesContract(() => warehouse);
  });

  describe('the schema', () => {
    let own;

    test('can be made by the printed script, after which the sink changes none of it', async () => {
      own = await open();
      const script = ddlScript(own.store.dialect).replace(/^--.*\n/gm, '');
      for (const statement of script.split(';\n').filter((text) => text.trim()))
        await own.store.query(statement);
      const statements = [];
      const query = own.store.query.bind(own.store);
      own.store.query = (sql, ...more) => (statements.push(sql), query(sql, ...more));
      await own.sink.prepare();
      expect(statements.map((sql) => sql.split(' ')[0])).toEqual(['SELECT', 'SELECT']);
      await own.write(event('sync.started', { event_id: 'old' }));
      expect(await own.ids('default')).toEqual(['old']);
    });

    test('is upgraded in place', async () => {
      const upgraded = await open();
      const { dialect } = upgraded.store;
      const former = COLUMNS.filter(({ name }) => name !== 'traceparent');
      const definitionsOf = (columns) =>
        columns.map(({ name, type }) => `${dialect.column(name)} ${dialect.types[type]}`).join(', ');
      for (const statement of dialect.createEvents(definitionsOf(former)))
        await upgraded.store.query(statement);
      await upgraded.sql(
        `INSERT INTO {observability_events} (workspace_id, event_id) VALUES ('default', 'old')`,
      );
      const formerStatus = STATUS_COLUMNS.filter((column) => !ADDED_STATUS_COLUMNS.includes(column));
      await upgraded.sql(`CREATE TABLE {resource_statuses} (${definitionsOf(formerStatus)})`);
      await upgraded.write(
        event('log.request', { event_id: 'new', traceparent: 'tp' }),
        status([], { owners: ['finance'] }),
      );
      expect(await upgraded.sql('SELECT owners FROM {resource_statuses}')).toEqual([{ owners: 'finance' }]);
      expect(
        await upgraded.sql('SELECT event_id, traceparent FROM {observability_events} ORDER BY event_id'),
      ).toEqual([
        { event_id: 'new', traceparent: 'tp' },
        { event_id: 'old', traceparent: null },
      ]);
      expect(await upgraded.sql('SELECT event_id FROM {requests}')).toEqual([{ event_id: 'new' }]);
      expect(await upgraded.sql('SELECT schema_version FROM {pipewatch_ledger}')).toEqual([
        { schema_version: SCHEMA_VERSION },
      ]);
    });

    test('loses old events to retention, but not those that describe the present', async () => {
      const now = T0 + 40 * DAY;
      const { write, ids, sql } = await open({ retentionMs: 30 * DAY, now: () => now }, own.place);
      const old = (type, event_id, fields = {}) =>
        signal(type, { workspace_id: 'aged', resource_type: 'sync', event_id, ...fields });
      await write(
        old('sync.completed', 'expired', { event_time: now - 30 * DAY - 1 }),
        old('sync.completed', 'kept-young', { event_time: now - 30 * DAY }),
        old('sync.completed', 'dated-2099', { event_time: at('2099-01-01T00:00:00'), received_at: T0 }),
        old('incident.opened', 'kept-open', { attributes: { incident_id: 'i1' } }),
        old('incident.opened', 'closed', { attributes: { incident_id: 'i2' } }),
        old('incident.resolved', 'closing', { attributes: { incident_id: 'i2' } }),
        old('prepared_table.stale', 'kept-stale', { resource_id: 'other' }),
        old('prepared_table.stale', 'was-stale'),
        old('prepared_table.fresh', 'fresh', { event_time: T0 + MINUTE }),
        status(['failed'], { workspace_id: 'aged' }),
        status(['paused'], { workspace_id: 'aged', time: T0 + 1 }),
        status(['late'], { workspace_id: 'aged', time: now - DAY }),
      );
      // The settings of the oldest events that are left stay too.
      expect(await sql('SELECT health FROM {resource_statuses} ORDER BY 1')).toEqual([
        { health: 'late' },
        { health: 'paused' },
      ]);
      expect(await ids('aged')).toEqual(['kept-open', 'kept-stale', 'kept-young']);
    });
  });
}
