import { describe, expect, test } from '@jest/globals';
import { at, rule, world } from './world.js';

/** One completed run a minute from 10:00, each with these metrics. */
async function measured(trigger, metrics) {
  const w = await world({ rules: [rule(trigger)] });
  for (const [index, one] of metrics.entries())
    await w.runs('sync/a', 'S', at('10:00') + index * 60_000, { metrics: one });
  return w;
}

const volumes = (...counts) => counts.map((count) => (count === undefined ? {} : { rows_written: count }));

describe('failure', () => {
  test('one destination fails and another completes later: the run is partial, and it opens', async () => {
    const w = await world({ rules: [rule('failure')] });
    await w.send('10:00', 'sync/a', 'failed', { run_id: '1', destination_id: 'crm' });
    await w.send('10:05', 'sync/a', 'completed', { run_id: '1', destination_id: 'ads' });
    await w.send('10:06', 'sync/a', 'completed', { run_id: '1' });
    expect(w.story()).toEqual(['10:00 opened failure']);
  });

  test('a failure past the limit on destinations still counts', async () => {
    const w = await world({ rules: [rule('failure')] });
    for (let index = 0; index < 150; index++) {
      await w.append('10:00', 'sync/a', 'completed', {
        run_id: '1',
        destination_id: `${index}`.padEnd(500, 'x'),
      });
    }
    await w.send('10:01', 'sync/a', 'failed', { run_id: '1', destination_id: 'last' });
    expect(await w.incidents()).toMatchObject([{ summary: 'sync/a partly failed at last' }]);
    expect(Math.max(...w.driver.records('incidents.state').map(({ value }) => value.length))).toBeLessThan(
      10_000,
    );
  });

  test('a failed task opens nothing, and a skipped run breaks no streak', async () => {
    const w = await world({ rules: [rule({ type: 'failure', consecutive: 3 })] });
    await w.runs('job/a', 'FFF', '09:00', { task: 'load' });
    await w.runs('job/a', 'FFSFFKFK');
    expect(w.story()).toEqual(['10:06 opened failure']);
    expect(await w.incidents()).toMatchObject([{ occurrences: 3, since: at('10:03') }]);
  });

  test('a producer may report the streak itself', async () => {
    const w = await world({ rules: [rule({ type: 'failure', consecutive: 3 })] });
    await w.send('10:00', 'sync/a', 'run.consecutive_failures');
    await w.runs('sync/a', 'S', '11:00');
    expect(w.story()).toEqual(['10:00 opened failure', '11:00 recovered failure']);
  });
});

describe('stalled', () => {
  const config = { resources: [{ scope: {}, max_runtime: '1h' }], rules: [rule('failure'), rule('stalled')] };

  test('a lone start stalls once, counts as failed, and a completed run recovers both', async () => {
    const w = await world(config);
    await w.send('10:00', 'job/a', 'started', { run_id: '1', event_id: 's' });
    await w.send('10:30', 'job/a', 'started', { run_id: '1', event_id: 's', event_time: '10:00' });
    await w.runs('job/a', 'S', '20:00');
    expect(w.signals(/stalled/)).toMatchObject([{ run_id: '1', event_time: at('11:00') }]);
    expect(w.story()).toEqual([
      '11:00 opened failure',
      '11:00 opened stalled',
      '20:00 recovered failure',
      '20:00 recovered stalled',
    ]);
  });

  test.each([
    [['heartbeat', 'completed'], []],
    [['heartbeat', 'started', 'completed'], []],
    [['started', 'completed', 'heartbeat'], []],
    [['heartbeat'], ['11:00 opened stalled']],
  ])('without run ids, %j gives %j', async (types, story) => {
    const w = await world({ resources: [{ scope: {}, max_runtime: '1h' }], rules: [rule('stalled')] });
    for (const [second, type] of types.entries()) await w.send(`10:00:0${second}`, 'job/a', type);
    await w.until('12:00');
    expect(w.story()).toEqual(story);
    expect(w.concluded(/stalled/)).toHaveLength(story.length);
  });

  test('heartbeats hold it off, and the clock of the producer does not matter', async () => {
    const w = await world(config);
    await w.send('10:00', 'job/a', 'started', { run_id: '1', event_time: '2020-01-01T10:00Z' });
    for (const time of ['10:50', '11:40', '12:30']) {
      await w.send(time, 'job/a', 'heartbeat', { run_id: '1', event_time: `2020-01-01T${time}Z` });
    }
    await w.until('23:00');
    expect(w.concluded()).toEqual(['13:30 run.stalled job/a']);
  });

  test('the default is a day, and a shorter limit counts from its change', async () => {
    const w = await world();
    await w.send('00:00', 'job/a', 'started');
    await w.send('20:00', 'job/b', 'started');
    await w.until('30h');
    await w.apply({ resources: config.resources });
    await w.until('72h');
    expect(w.concluded()).toEqual([
      '2026-03-03T00:00 run.stalled job/a',
      '2026-03-03T07:00 run.stalled job/b',
    ]);
  });

  test('a producer may report it', async () => {
    const w = await world(config);
    await w.send('10:00', 'job/a', 'started', { run_id: '1' });
    await w.send('10:10', 'job/a', 'run.stalled', { run_id: '1' });
    await w.until('23:00');
    expect([w.story(), w.concluded()]).toEqual([['10:10 opened failure', '10:10 opened stalled'], []]);
  });
});

test('slow opens while the run goes on, by the sla or its own limit, and a run within it recovers', async () => {
  const rules = [rule('slow'), rule({ type: 'slow', over: '45m' }, { id: 'very' })];
  const w = await world({ resources: [{ scope: {}, sla: '20m' }], rules });
  await w.send('09:00', 'job/a', 'started', { run_id: '0' });
  await w.send('09:20', 'job/a', 'completed', { run_id: '0' });
  await w.send('10:00', 'job/a', 'started', { run_id: '1' });
  await w.send('10:15', 'job/a', 'heartbeat', { run_id: '1' });
  await w.send('11:00', 'job/a', 'completed', { run_id: '1' });
  await w.send('12:00', 'job/a', 'completed', { run_id: 'of unknown length' });
  await w.send('13:00', 'job/a', 'completed', { run_id: '3', metrics: { duration_ms: 1_800_000 } });
  await w.send('14:00', 'job/a', 'completed', { run_id: '4', started_at: '13:55' });
  expect(w.story()).toEqual([
    '10:20 opened slow',
    '10:45 opened very',
    '13:00 recovered very',
    '14:00 recovered slow',
  ]);
});

describe('rows', () => {
  test('below: a missing count is unknown, not zero', async () => {
    const w = await measured({ type: 'rows', below: 10 }, volumes(undefined, 10, 9, undefined, 10));
    expect(w.story()).toEqual(['10:02 opened rows', '10:04 recovered rows']);
  });

  test('drop_percent: against the median of at least three earlier runs', async () => {
    const w = await measured(
      { type: 'rows', drop_percent: 50 },
      volumes(1000, 100, 1000, 9000, 501, 400, 900),
    );
    expect(w.story()).toEqual(['10:05 opened rows', '10:06 recovered rows']);
    expect(w.notifications()[0].incident.summary).toBe(
      'sync/a wrote 400 rows, 60% fewer than its usual 1000',
    );
  });

  test.each([50, 100])('drop_percent %d: a load that stays empty stays open', async (drop_percent) => {
    const counts = [...Array(14).fill(100), ...Array(40).fill(0), 100];
    const w = await measured({ type: 'rows', drop_percent }, volumes(...counts));
    expect(w.story()).toEqual(['10:14 opened rows', '10:54 recovered rows']);
    expect(w.notifications()[1].incident.summary).toBe('sync/a wrote 0 rows, 100% fewer than its usual 100');
  });

  test('drop_percent: a source that is mostly empty is not faulty', async () => {
    const w = await measured({ type: 'rows', drop_percent: 100 }, volumes(0, 0, 0, 100, 0, 0, 100, 0));
    expect(w.story()).toEqual([]);
  });

  test('drop_percent: what stays empty at one destination stays open, though another gets rows', async () => {
    const w = await world({ rules: [rule({ type: 'rows', drop_percent: 100 })] });
    const send = (hour, destination_id, rows_written) =>
      w.runs('sync/a', 'S', `${hour}h`, { destination_id, metrics: { rows_written } });
    for (let hour = 10; hour < 50; hour += 2) {
      await send(hour, 'crm', hour < 20 ? 100 : 0);
      await send(hour + 1, 'ads', 100);
    }
    await send(50, 'crm', 100);
    expect(w.story()).toEqual(['20:00 opened rows', '2026-03-04T02:00 recovered rows']);
  });

  test('drop_percent: a lasting drop is accepted, not recovered', async () => {
    const counts = [...Array(14).fill(100), ...Array(10).fill(10)];
    const w = await measured({ type: 'rows', drop_percent: 50 }, volumes(...counts));
    expect(w.story()).toEqual(['10:14 opened rows', '10:22 accepted rows']);
  });

  test.each([
    [{ drop_percent: 100 }, '2026-03-04T10:00'],
    [{ drop_percent: 100, below: 1 }, '2026-03-03T10:00'],
  ])('with %j, empty runs on a holiday and the day after open at %s', async (limits, opened) => {
    const w = await world({
      calendars: [{ id: 'closed', dates: ['2026-03-03'] }],
      resources: [{ scope: {}, calendar: 'closed' }],
      rules: [rule({ type: 'rows', ...limits })],
    });
    await w.runs('job/a', 'SSS', '09:00', { metrics: { rows_written: 100 } });
    for (const time of ['34h', '58h'])
      await w.send(time, 'job/a', 'completed', { run_id: time, metrics: { rows_written: 0 } });
    expect(w.story()).toEqual([`${opened} opened rows`]);
  });

  test('historical runs fill the baseline, and a heartbeat gives the count that the end lacks', async () => {
    const w = await world({ rules: [rule({ type: 'rows', drop_percent: 50 })] });
    await w.runs('job/a', 'SSS', '09:00', { historical: true, metrics: { rows_written: 100 } });
    await w.send('10:00', 'job/a', 'heartbeat', { run_id: '1', metrics: { rows_written: 5 } });
    await w.send('10:01', 'job/a', 'completed', { run_id: '1' });
    expect(w.story()).toEqual(['10:01 opened rows']);
  });
});

test.each([{ above: 20 }, { above_percent: 20 }])('rejected_rows %j', async (limit) => {
  const runs = [20, 21, undefined, 0].map((count) => ({
    rows_written: 80,
    ...(count !== undefined && { rows_rejected: count }),
  }));
  const w = await measured({ type: 'rejected_rows', ...limit }, runs);
  expect(w.story()).toEqual(['10:01 opened rejected_rows', '10:03 recovered rejected_rows']);
});

describe('tests_failed', () => {
  const table = 'prepared_table/t';

  test.each([
    ['before', ['prepared_table.tests_failed', 'completed']],
    ['after', ['completed', 'prepared_table.tests_failed']],
  ])('%s the green build of its run is recovered only by a later run', async (_, [first, second]) => {
    const w = await world({ rules: [rule('tests_failed'), rule('failure')] });
    await w.send('10:00', table, first, { run_id: '1' });
    await w.send('10:01', table, second, { run_id: '1' });
    await w.send('10:30', table, 'skipped', { run_id: '2' });
    expect(await w.open()).toEqual([`tests_failed ${table}`]);
    await w.send('11:00', table, 'completed', { run_id: '3' });
    expect(w.story().slice(1)).toEqual(['11:00 recovered tests_failed']);
  });

  test('tests that run apart from the build must themselves pass', async () => {
    const w = await world({ rules: [rule('tests_failed')] });
    for (const hour of ['10', '11']) {
      await w.send(`${hour}:00`, table, 'completed', { run_id: `build${hour}` });
      await w.send(`${hour}:05`, table, 'prepared_table.tests_failed', { run_id: hour });
      await w.send(`${hour}:05`, table, 'test.failed', { run_id: hour, attributes: { test: 'unique' } });
      await w.send(`${hour}:06`, table, 'test.passed', {
        run_id: `other${hour}`,
        attributes: { test: 'not_null' },
      });
    }
    await w.send('12:05', table, 'test.passed', { run_id: '12', attributes: { test: 'unique' } });
    await w.until('72h');
    expect([w.story(), w.concluded()]).toEqual([
      ['10:05 opened tests_failed', '12:05 recovered tests_failed'],
      [],
    ]);
  });
});

test.each([
  ['drift', 'prepared_table.drift_detected', 'prepared_table.reconciled', 'green'],
  ['contract', 'contract.violated', 'contract.passed', 'green'],
  ['auto_paused', 'resource.auto_paused', 'resource.resumed', 'green'],
  ['stale', 'prepared_table.stale', 'prepared_table.fresh', 'skipped'],
])(
  '%s opens on %s and recovers on %s, not on a %s build or a late copy',
  async (trigger, opens, closes, build) => {
    const w = await world({ rules: [rule(trigger)] });
    const table = 'prepared_table/t';
    await w.send('10:00', table, opens, { event_id: 'first' });
    await w.send('10:01', table, opens, { event_id: 'first', event_time: '10:00' });
    await w.send('10:02', table, opens);
    await w.send('10:03', table, closes, { event_time: '09:00' });
    await w.runs(table, build === 'green' ? 'S' : 'K', '10:10');
    expect(await w.incidents()).toMatchObject([{ occurrences: 2 }]);
    await w.send('11:00', table, closes);
    await w.send('11:01', table, opens, { event_time: '10:30' });
    expect(w.story()).toEqual([`10:00 opened ${trigger}`, `11:00 recovered ${trigger}`]);
  },
);

describe('tests_warned', () => {
  const table = 'prepared_table/t';
  const result = (name, more = {}) => ({ attributes: { test: name }, ...more });

  test('names the tests, and recovers once each has passed, in any order of arrival', async () => {
    const w = await world({ rules: [rule('tests_warned'), rule('tests_failed')] });
    await w.send('10:00', table, 'test.warned', result('a', { metrics: { failures: 2 } }));
    await w.send('10:01', table, 'test.warned', result('b', { message: 'too few' }));
    await w.driver.crash();
    await w.runs(table, 'S', '10:02');
    expect(await w.incidents()).toMatchObject([{ error_message: 'a (2 bad rows), b: too few' }]);
    await w.send('10:03', table, 'test.passed', result('a'));
    await w.send('10:04', table, 'test.passed', result('b', { event_time: '09:00' }));
    await w.send('11:00', table, 'test.passed', result('b'));
    await w.send('11:01', table, 'test.warned', result('b', { event_time: '10:30' }));
    expect(w.story()).toEqual(['10:00 opened tests_warned', '11:00 recovered tests_warned']);
  });

  test("follows dbt's checks of freshness, which pass as prepared_table.fresh", async () => {
    const w = await world({ rules: [rule('tests_warned')] });
    await w.send('10:00', table, 'test.warned', result('freshness'));
    await w.send('10:00', table, 'prepared_table.fresh', result('freshness'));
    await w.send('11:00', table, 'prepared_table.fresh', result('freshness'));
    expect(w.story()).toEqual(['10:00 opened tests_warned', '11:00 recovered tests_warned']);
  });
});

test('changed columns reach the resource and its dependants, and a later clean run recovers', async () => {
  const w = await world({ rules: [rule('schema_changed')] });
  const columns = (...specs) =>
    specs.map((spec) => ({ name: spec.split(' ')[0], type: spec.split(' ')[1] ?? null }));
  await w.runs('prepared_table/t', 'S', '08:00', { inputs: ['loader/l'] });
  await w.runs('loader/l', 'S', '09:00', { columns: columns('id int', 'name text') });
  await w.runs('loader/l', 'S', '09:30', { columns: columns('name', 'id INT') });
  await w.send('09:55', 'prepared_table/t', 'started', { run_id: 'began before' });
  await w.runs('loader/l', 'S', '10:00', { columns: columns('id text', 'email text') });
  await w.runs('loader/l', 'S', '10:01', { columns: columns('id int'), event_time: '09:45' });
  await w.send('10:05', 'prepared_table/t', 'completed', { run_id: 'began before' });
  expect(w.signals(/^(schema|prepared_table)/).map(({ message }) => message)).toEqual([
    'The columns of loader/l changed: removed name, id from int to text, added email',
    'The columns of loader/l, an input of prepared_table/t, changed: removed name, id from int to text, added email',
  ]);
  expect(await w.open()).toEqual(['schema_changed loader/l', 'schema_changed prepared_table/t']);
  await w.runs('prepared_table/t', 'S', '11:00');
  expect(await w.open()).toEqual(['schema_changed loader/l']);
});

describe('out_of_sequence', () => {
  const config = {
    resources: [{ type: 'sync', id: 's', after: ['loader/a', 'loader/b'] }],
    rules: [rule('out_of_sequence')],
  };

  test('opens when one of `after` is running or has failed, and the next run in order recovers', async () => {
    const w = await world(config);
    await w.send('10:00', 'loader/b', 'started', { run_id: '1' });
    await w.send('10:05', 'sync/s', 'started', { run_id: '1' });
    await w.send('10:10', 'loader/b', 'failed', { run_id: '1' });
    await w.send('10:15', 'sync/s', 'started', { run_id: '2' });
    await w.send('10:20', 'loader/b', 'completed', { run_id: '2' });
    await w.send('10:25', 'sync/s', 'started', { run_id: '3' });
    expect(w.signals(/sequence/).map(({ message }) => message)).toEqual([
      'sync/s started while loader/b was still running',
      'sync/s started while the last run of loader/b had failed',
    ]);
    expect(w.story()).toEqual(['10:05 opened out_of_sequence', '10:25 recovered out_of_sequence']);
  });

  test.each(['loader/a', 'loader/b'])(
    'a start in the instant in which %s ends is in order',
    async (loader) => {
      const w = await world(config);
      await w.send('10:00', loader, 'started', { run_id: '1' });
      await w.append('10:05', 'sync/s', 'started', { run_id: '1' });
      await w.send('10:05', loader, 'completed', { run_id: '1' });
      expect(w.signals()).toEqual([]);
    },
  );
});

describe('expression', () => {
  test('"late, or under 90% of its usual rows"', async () => {
    const when =
      'event.event_type == "schedule.missed" || event.metrics.rows_written < 0.9 * history.usual_rows';
    const w = await world(
      {
        resources: [{ type: 'sync', id: 'a', schedule: { every: '1h', grace: '10m' } }],
        rules: [rule({ type: 'expression', when })],
      },
      { now: '09:30' },
    );
    const runs = { '10:00': 100, '11:00': 95, '12:00': 80, '13:00': 100, '15:00': 100 };
    for (const [time, rows_written] of Object.entries(runs))
      await w.runs('sync/a', 'S', time, { metrics: { rows_written } });
    expect(w.story()).toEqual([
      '12:00 opened expression',
      '13:00 recovered expression',
      '14:10 opened expression',
      '15:00 recovered expression',
    ]);
  });

  test('a run in which it held does not recover it', async () => {
    const w = await world({ rules: [rule({ type: 'expression', when: 'event.level == "error"' })] });
    await w.send('10:00', 'job/a', 'log.message', { run_id: '1', level: 'error' });
    await w.send('10:01', 'job/a', 'completed', { run_id: '1' });
    await w.send('11:00', 'job/a', 'completed', { run_id: '2' });
    expect(w.story()).toEqual(['10:00 opened expression', '11:00 recovered expression']);
    expect(JSON.stringify(w.signals(/opened/))).toContain('log.message matched rule expression');
  });

  test('with clear_when only that recovers, on types that Pipewatch does not know; an edit starts afresh', async () => {
    const trigger = {
      type: 'expression',
      when: 'event.event_type == "disk.full"',
      clear_when: 'event.event_type == "disk.freed"',
    };
    const w = await world({ rules: [rule(trigger)] });
    await w.send('10:00', 'job/a', 'disk.full');
    await w.runs('job/a', 'S', '10:30');
    await w.send('11:00', 'job/a', 'disk.freed');
    await w.send('12:00', 'job/a', 'disk.full');
    await w.apply({ rules: [rule({ ...trigger, when: 'event.level == "error"' })] });
    expect(w.story()).toEqual([
      '10:00 opened expression',
      '11:00 recovered expression',
      '12:00 opened expression',
      '12:00 rule_changed expression',
    ]);
  });
});

test('two streaks that one run gives within a millisecond are two signals', async () => {
  const w = await world({});
  await w.runs('job/a', 'FF', '10:00');
  await w.send('11:00', 'job/a', 'failed', { run_id: 'r', event_time: '10:10' });
  await w.send('11:00', 'job/a', 'completed', { run_id: 'r', event_time: '10:20' });
  await w.send('11:00', 'job/a', 'failed', { run_id: 'r', event_time: '10:30' });
  expect(new Set(w.signals(/consecutive/).map(({ event_id }) => event_id)).size).toBe(2);
});

describe('where each destination has runs of its own', () => {
  const good = { rows_written: 100, rows_rejected: 0, duration_ms: 1000 };
  const to = (destination_id, metrics = {}) => ({ destination_id, metrics: { ...good, ...metrics } });

  test.each([
    [{ type: 'rows', below: 1 }, { rows_written: 0 }],
    [{ type: 'rejected_rows', above: 5 }, { rows_rejected: 50 }],
    [{ type: 'slow', over: '1m' }, { duration_ms: 120_000 }],
  ])('%j recovers only by a run to the same destination', async (trigger, bad) => {
    const w = await world({ rules: [rule(trigger)] });
    await w.runs('sync/a', 'S', '10:00', to('crm', bad));
    await w.runs('sync/a', 'SSS', '11:00', to('ads'));
    await w.runs('sync/a', 'S', '12:00', to('crm'));
    await w.runs('sync/a', 'S', '13:00', to('ads'));
    expect(w.story()).toEqual([`10:00 opened ${trigger.type}`, `12:00 recovered ${trigger.type}`]);
  });

  test('so does a stall', async () => {
    const w = await world({ resources: [{ scope: {}, max_runtime: '1h' }], rules: [rule('stalled')] });
    await w.send('09:00', 'sync/a', 'started', { run_id: '1', destination_id: 'crm' });
    await w.runs('sync/a', 'S', '11:00', to('ads'));
    await w.runs('sync/a', 'S', '12:00', to('crm'));
    expect(w.story()).toEqual(['10:00 opened stalled', '12:00 recovered stalled']);
  });

  test('each has its own usual volume', async () => {
    const w = await world({ rules: [rule({ type: 'rows', drop_percent: 50 })] });
    await w.runs('sync/a', 'SSSSSS', '10:00', to('crm', { rows_written: 5000 }));
    await w.runs('sync/a', 'SSS', '11:00', to('ads'));
    await w.runs('sync/a', 'S', '12:00', to('ads', { rows_written: 10 }));
    expect(await w.incidents()).toMatchObject([
      { occurrences: 1, summary: 'sync/a wrote 10 rows, 90% fewer than its usual 100' },
    ]);
  });
});
