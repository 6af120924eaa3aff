import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DAY, HOUR, LATEST_TIME } from '../../src/model/time.js';
import { Unavailable } from '../../src/stream/faults.js';
import { BigQueryStore } from '../../src/warehouse/bigquery/store.js';
import { COLUMNS } from '../../src/warehouse/columns.js';
import { daysToCheck } from '../../src/warehouse/days.js';
import { DIALECTS } from '../../src/warehouse/dialect.js';
import { SCHEMA_VERSION, schemaStatements } from '../../src/warehouse/schema.js';
import { WarehouseSink } from '../../src/warehouse/sink.js';
import { SnowflakeStore } from '../../src/warehouse/snowflake/store.js';
import { TARGETS } from '../../src/warehouse/targets.js';
import { at, batch, event, T0 } from './support.js';

const named = (...ids) => ids.map((event_id) => event('sync.started', { event_id }));

/** A store that records what it is asked, and fails where `fault` says. */
function fakeStore({ fault = () => undefined, version = SCHEMA_VERSION, rows = 100 } = {}) {
  const calls = [];
  const call = (what) => {
    calls.push(what);
    const error = fault(what);
    if (error) throw new Error(error);
  };
  return {
    calls,
    dialect: TARGETS.duckdb.dialect(),
    limits: { rows, bytes: 1e6 },
    async query(sql) {
      if (sql.includes('column_name')) return COLUMNS.map(({ name }) => ({ column_name: name }));
      if (sql.startsWith('SELECT MAX')) return [{ found: version }];
      call(/VIEW|DELETE|$/.exec(sql)[0] || 'DDL');
      return [];
    },
    insert: async (inserted) => call(inserted.map(({ key }) => key.at(-1)).join('')),
    isRefusal: (error) => error.message.startsWith('bad row'),
    close: async () => undefined,
  };
}

describe('the sink', () => {
  test('gives the partitions one flush between them, and none to a batch without rows', async () => {
    const store = fakeStore();
    const sink = new WarehouseSink(store, { lingerMs: 200 });
    await sink.write(batch([], 0, { events: 7 }));
    const first = sink.write(batch(named('a'), 0));
    await new Promise(setImmediate);
    await Promise.all([first, sink.write(batch(named('b'), 1))]);
    expect(store.calls).toEqual(['ab']);
  });

  test('begins another flush once one holds enough rows', async () => {
    const store = fakeStore();
    const sink = new WarehouseSink(store, { lingerRows: 3 });
    const batches = ['ab', 'cd', 'e', 'f'].map((ids, partition) => batch(named(...ids), partition));
    await Promise.all(batches.map((each) => sink.write(each)));
    expect(store.calls).toEqual(['abcd', 'ef']);
  });

  test('tells each partition which of its rows were refused, repeats included', async () => {
    const store = fakeStore({ rows: 4, fault: (ids) => /[bf]/.test(ids) && 'bad row' });
    const sink = new WarehouseSink(store);
    const refusals = await Promise.all([
      sink.write(batch(named('a', 'b', 'c', 'b'), 0)),
      sink.write(batch(named('d', 'e', 'f'), 1)),
    ]);
    expect(refusals.map((list) => list.map(({ index }) => index))).toEqual([[1, 3], [2]]);
    expect(store.calls).toEqual(['abcd', 'ab', 'a', 'b', 'cd', 'ef', 'e', 'f']);
  });

  test('refuses nothing when an outage begins while it looks for a bad row', async () => {
    const sink = new WarehouseSink(fakeStore({ fault: (ids) => (ids === 'ab' ? 'bad row' : 'timed out') }));
    await expect(sink.write(batch(named('a', 'b')))).rejects.toBeInstanceOf(Unavailable);
  });

  describe('when every row fails alike', () => {
    const many = (count, last = 'x') =>
      named(...Array.from({ length: count }, (_, index) => `${index}${last}`));

    test('takes it for an outage after a few statements, and loses no row', async () => {
      let queries = 0;
      let isDown = true;
      const store = fakeStore({
        rows: 1000,
        fault: () => isDown && `bad row 'v${queries}' in query ${++queries}`,
      });
      const [sink, rows] = [new WarehouseSink(store), batch(many(1000))];
      for (let tries = 0; tries < 2; tries++) {
        await expect(sink.write(rows)).rejects.toThrow('refuses every row alike');
        expect(store.calls.splice(0).length).toBeLessThan(20);
      }
      isDown = false;
      expect(await sink.write(rows)).toEqual([]);
    });

    test('holds rows that come one at a time, from the second on', async () => {
      const sink = new WarehouseSink(fakeStore({ fault: () => 'bad row' }));
      expect(await sink.write(batch(named('a')))).toHaveLength(1);
      expect(await sink.write(batch(named('a')))).toHaveLength(1);
      await expect(sink.write(batch(named('b')))).rejects.toBeInstanceOf(Unavailable);
    });

    test("refuses them once another partition's row has gone in", async () => {
      const sink = new WarehouseSink(fakeStore({ fault: (ids) => ids.includes('x') && 'bad row' }));
      const bad = batch(many(3));
      await expect(sink.write(bad)).rejects.toBeInstanceOf(Unavailable);
      await sink.write(batch(named('a'), 1));
      expect(await sink.write(bad)).toHaveLength(3);
    });

    test('but one, a retry finds that one and refuses the rest', async () => {
      const sink = new WarehouseSink(fakeStore({ fault: (ids) => ids.includes('x') && 'bad row' }));
      const rows = batch([...many(30), ...named('a')]);
      let refusals;
      for (let tries = 0; tries < 5 && !refusals; tries++)
        refusals = await sink.write(rows).catch(() => undefined);
      expect(refusals).toHaveLength(30);
    });
  });

  test('backs off to the flush period in a lasting fault, and starts afresh after it', async () => {
    let [now, isDown] = [T0, true];
    const periodMs = HOUR / 4;
    const sink = new WarehouseSink(fakeStore({ fault: () => isDown && 'denied' }), {
      periodMs,
      now: () => now,
    });
    const waitMs = () => sink.write(batch(named('a'))).catch((error) => error.retryAfterMs);
    const tries = [];
    while (now < T0 + DAY) tries.push((now += await waitMs()));
    expect(tries[0] - T0).toBeLessThan(1000);
    expect(tries.filter((time) => time > T0 + HOUR).map((time) => time % periodMs)).toEqual(
      Array(92).fill(0),
    );
    isDown = false;
    await waitMs();
    isDown = true;
    expect(await waitMs()).toBeLessThan(1000);
  });

  test('goes on writing while views and retention fail, and tries each again an hour later', async () => {
    let now = T0;
    const warnings = [];
    const store = fakeStore({
      version: 0,
      fault: (what) => now === T0 && /VIEW|DELETE/.test(what) && 'denied',
    });
    const logger = { warn: (_, message) => warnings.push(message) };
    const sink = new WarehouseSink(store, { retentionMs: DAY, now: () => now, logger });
    const flushAt = async (time) => {
      now = time;
      await sink.write(batch(named('a')));
      return [...new Set(store.calls.splice(0))].filter((what) => what !== 'DDL');
    };
    expect(await flushAt(T0)).toEqual(['VIEW', 'a', 'DELETE']);
    expect(await flushAt(T0 + HOUR - 1)).toEqual(['a']);
    expect(await flushAt(T0 + HOUR)).toEqual(['a', 'VIEW', 'DELETE']);
    expect(await flushAt(T0 + DAY)).toEqual(['a']);
    expect(await flushAt(T0 + DAY + HOUR)).toEqual(['a', 'DELETE']);
    expect(warnings).toHaveLength(2);
  });

  test('leaves a newer schema alone', async () => {
    const store = fakeStore({ version: SCHEMA_VERSION + 1 });
    await new WarehouseSink(store).write(batch(named('a')));
    expect(store.calls).toEqual(['a']);
  });
});

describe('the days that a flush checks', () => {
  const days = (...times) => daysToCheck(times.map((eventTime) => ({ eventTime })));

  test('are its own and one either side, also when one row is years off', () => {
    expect(days(T0, T0 + HOUR, at('2099-06-02T23:59:59'))).toEqual([
      { from: at('2026-03-01T00:00:00'), to: at('2026-03-04T00:00:00') },
      { from: at('2099-06-01T00:00:00'), to: at('2099-06-04T00:00:00') },
    ]);
  });

  test('always cover a day either side of each row, in few ranges that do not overlap', () => {
    const times = fc.array(fc.integer({ min: DAY, max: LATEST_TIME }), {
      minLength: 1,
      maxLength: 60,
      size: 'max',
    });
    const holds = (list) => {
      const ranges = days(...list);
      expect(ranges.length).toBeLessThanOrEqual(16);
      for (const time of list) {
        expect(ranges.filter(({ from, to }) => from <= time - DAY && time + DAY < to)).toHaveLength(1);
      }
    };
    fc.assert(fc.property(times, holds), { seed: 1, numRuns: 100 });
  });
});

// The emulators have no sessions that expire and no transactions that conflict.
describe('Snowflake', () => {
  function withSessions(fault) {
    const log = [];
    const store = new SnowflakeStore(async () => {
      log.push('login');
      return {
        async run(sql, bound = '') {
          const verb = sql.trim().split(' ')[0];
          log.push(verb);
          expect(Buffer.byteLength(JSON.stringify([sql, bound]))).toBeLessThan(1_000_000);
          const error = fault(verb, log);
          if (error) throw Object.assign(new Error('failed'), error);
          return [];
        },
        end: () => log.push('logout'),
      };
    });
    return { store, log };
  }
  const flush = 'CREATE INSERT BEGIN UPDATE MERGE COMMIT';

  test.each(['390104', '390111', '390114', 407002])('logs in again after error %s', async (code) => {
    const { store, log } = withSessions(
      (verb, seen) => verb === 'MERGE' && !seen.includes('logout') && { code },
    );
    await store.insert(batch(named('a')).outputs);
    expect(log.join(' ')).toBe(`login CREATE INSERT BEGIN UPDATE MERGE logout login ${flush}`);
  });

  test('holds no lock after a failure, and takes a missing grant for no fault of the rows', async () => {
    const { store, log } = withSessions((verb) => verb === 'MERGE' && { code: '003001', sqlState: '42501' });
    const error = await store.insert(batch(named('a')).outputs).catch((thrown) => thrown);
    expect(store.isRefusal(error)).toBe(false);
    expect(log.at(-1)).toBe('logout');
  });

  test.each([
    ['090073', '22000', false],
    ['002023', '22000', false],
    ['100072', '22000', true],
    ['100069', '22P02', true],
  ])('error %s (%s) blames the rows: %s', (code, sqlState, isRefusal) => {
    expect(withSessions(() => undefined).store.isRefusal({ code, sqlState })).toBe(isRefusal);
  });

  test('uploads in requests of under 1 MB, and merges once', async () => {
    const { store, log } = withSessions(() => undefined);
    await store.insert(
      batch([1, 2, 3].map(() => event('log.message', { message: '"'.repeat(200_000) }))).outputs,
    );
    expect(log.join(' ')).toBe('login CREATE INSERT INSERT INSERT BEGIN UPDATE MERGE COMMIT');
  });
});

describe('BigQuery', () => {
  test('updates the ledger in the transaction of its rows, and tries again when that conflicts', async () => {
    const scripts = [];
    const store = new BigQueryStore(async (sql) => {
      if (scripts.push(sql) > 1) return [];
      throw new Error('Transaction is aborted due to concurrent update against table pipewatch_ledger');
    }, 'ops');
    await store.insert(batch(named('a')).outputs);
    expect(scripts).toHaveLength(2);
    expect(scripts[1]).toMatch(
      /^\s*BEGIN TRANSACTION;\s*UPDATE `ops.pipewatch_ledger`.*MERGE.*COMMIT TRANSACTION;$/s,
    );
    expect(scripts[1]).toContain(
      "kept.event_time >= TIMESTAMP '2026-03-01 00:00:00.000+00' AND kept.event_time < TIMESTAMP '2026-03-04",
    );
  });

  test.each([
    ['Required field run_id cannot be null', true],
    ['Too many partitions produced by query, allowed 4000, query produces at least 4001 partitions', true],
    ['Access Denied: Table ops.observability_events', false],
    ['Not found: Dataset ops', false],
    ['Exceeded rate limits: too many table update operations for this table', false],
  ])('"%s" blames the rows: %s', (message, isRefusal) => {
    expect(new BigQueryStore(async () => [], 'ops').isRefusal(new Error(message))).toBe(isRefusal);
  });
});

test('a change to the tables or views comes with a new SCHEMA_VERSION, or no warehouse would get it', () => {
  const statements = DIALECTS.flatMap((name) => schemaStatements(TARGETS[name].dialect()));
  const digest = createHash('sha256')
    .update(statements.join().replace(/\s+/g, ' '))
    .digest('hex')
    .slice(0, 12);
  expect({ SCHEMA_VERSION, digest }).toEqual({ SCHEMA_VERSION: 4, digest: '220ff16e21cb' });
});
