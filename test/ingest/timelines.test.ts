/** From what the tools send to what the person on call is told, on the real aggregator. */
import { describe, expect, test } from '@jest/globals';
import { FORMATS } from '../../src/ingest/formats.js';
import { withNamespaces } from '../../src/ingest/namespaces.js';
import { resourcePath } from '../../src/model/resource.js';
import { at, clock, rule, world } from '../incidents/world.js';
import { edited, fixture } from './support.js';

const RULES = ['failure', 'stalled', 'stale', 'late', 'tests_failed'].map((type) => rule(type));
const STALE_AFTER_AN_HOUR = [{ scope: { resource_type: 'prepared_table' }, stale_after: '1h' }];

/** A document arrives at the latest of its own times and those of the documents before it. */
async function play(documents, until, { format = 'openlineage', separate = '', ...config } = {}) {
  const reader = withNamespaces(FORMATS[format], separate);
  const batches = documents.map((document) => reader.translate(document));
  expect(batches.flatMap(({ problems }) => problems)).toEqual([]);
  const timeOf = ({ events }) => Math.max(0, ...events.map(({ event_time }) => event_time));
  let now = timeOf(batches[0]);
  const w = await world({ rules: RULES, ...config }, { now });
  for (const batch of batches) {
    now = Math.max(now, timeOf(batch));
    for (const event of batch.events) await w.append(now, resourcePath(event), event.event_type, event);
    await w.driver.settle();
  }
  await w.until(until);
  return w;
}

/** `00:02 opened failure tides`, with the last word of the resource's id. */
const storyOf = (w) =>
  w
    .signals(/^incident\.(opened|resolved)/)
    .map(({ event_time, attributes: { resolution = 'opened', rule_id }, resource_id }) =>
      [clock(event_time), resolution, rule_id, resource_id.split(/[./]/).at(-1)].join(' '),
    )
    .sort();
const story = async (...args) => storyOf(await play(...args));

const orders = (items) =>
  items.length <= 1
    ? [items]
    : items.flatMap((item, index) => orders(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
const dated = (document, time, changes = {}) =>
  edited(document, { eventTime: new Date(at(time)).toISOString(), ...changes });
const table = (name) => ({ namespace: 'postgres://db', name: `db.${name}` });

describe("Spark's COMPLETE after FAIL", () => {
  const events = fixture('spark-fail-then-complete');

  test('closes nothing, and is no write', async () => {
    const resources = [
      { type: 'prepared_table', id: 'chart', inputs: ['prepared_table/coast.tides'], stale_after: '1h' },
    ];
    expect(await story(events, '02:00', { resources })).toEqual([
      '00:02 opened failure coast_tides',
      '00:02 opened failure tides',
    ]);
  });

  test('is not closed by the statement that wraps it, in either order', async () => {
    const outer = { 'job.name': 'tide_app.create_table_as_select', 'run.runId': 'outer' };
    const [start, , fail, complete] = events;
    const ends = [fail, edited(complete, outer)];
    for (const order of orders(ends)) {
      const w = await play([edited(start, outer), start, ...order], '02:00');
      expect(await w.open()).toContain('failure prepared_table/coast.tides');
      expect(storyOf(w)).toHaveLength(2);
    }
  });

  test('leaves the job and its table failed in any order', async () => {
    for (const order of orders(events)) expect(await (await play(order, '02:00')).open()).toHaveLength(2);
  });
});

describe("Airflow's mapped task", () => {
  const events = fixture('airflow-mapped-siblings');
  const TASK = 'run.facets.airflow';
  const instance = (time, eventType, index, changes = {}) =>
    dated(events[0], time, { eventType, [`${TASK}.taskInstance.map_index`]: index, ...changes });
  const nextDay = { [`${TASK}.dagRun.run_id`]: 'next', 'run.facets.parent.run.runId': 'next' };

  test('stays failed when its siblings succeed, in any order', async () => {
    expect(await story(events, '02:00')).toEqual(['00:02 opened failure load_shop']);
    for (const ends of orders(events.slice(3))) expect(await story(ends, '02:00')).toHaveLength(1);
  });

  test('stays failed behind more siblings than a run keeps', async () => {
    const siblings = Array.from({ length: 120 }, (_, index) => instance('00:05', 'COMPLETE', index + 3));
    expect(await story([...events, ...siblings], '02:00')).toEqual(['00:02 opened failure load_shop']);
  });

  test('recovers when that instance is run again', async () => {
    const again = [instance('01:00', 'START', 0), instance('01:01', 'COMPLETE', 0)];
    expect(await story([...events, ...again], '02:00')).toEqual([
      '00:02 opened failure load_shop',
      '01:01 recovered failure load_shop',
    ]);
  });

  test("is not recovered by a sibling that goes first in the DAG's next run", async () => {
    const next = [instance('01:00', 'COMPLETE', 1, nextDay), instance('01:01', 'COMPLETE', 0, nextDay)];
    expect(await story([...events, ...next], '02:00')).toEqual([
      '00:02 opened failure load_shop',
      '01:01 recovered failure load_shop',
    ]);
  });

  test('recovers a little after a next run that no longer has that instance', async () => {
    expect(await story([...events, instance('01:00', 'COMPLETE', 1, nextDay)], '02:00')).toEqual([
      '00:02 opened failure load_shop',
      '01:10 recovered failure load_shop',
    ]);
  });

  test('fails only the table of the instance that failed', async () => {
    const loads = events.map((event, index) => ({
      ...event,
      outputs: index < 3 ? [table(`shop${index}`)] : [],
    }));
    expect(await (await play(loads, '02:00')).open()).toEqual([
      'failure job/sched/stock.load_shop',
      'failure prepared_table/db.shop0',
    ]);
  });

  test.each([
    ['comes', [instance('00:07', 'START', 0), instance('00:08', 'COMPLETE', 0)], []],
    ['never comes', [], ['01:12 opened failure load_shop']],
  ])("waits for an instance's retry, which %s", async (_, retry, expected) => {
    const retried = events.map((event) => edited(event, { [`${TASK}.task.retries`]: 1 }));
    expect(await story([...retried, ...retry], '02:00')).toEqual(expected);
  });
});

describe("Airflow's retry", () => {
  const [, start, fail, again, success] = ['00:00', '00:00', '00:01', '00:06', '00:07'].map((time, index) =>
    dated(fixture('airflow-retry')[index], time),
  );
  const dagEnd = (time, state) =>
    dated(fixture('airflow-skipped').at(-1), time, {
      'run.runId': start.run.facets.parent.run.runId,
      'run.facets.airflowState.tasksState': { load: state },
    });
  const failedAt = (time) => [`${time} opened failure load`, `${time} opened failure orders`];

  test('opens nothing in any order', async () => {
    for (const order of orders([start, fail, again, success]))
      expect(await story(order, '09:00')).toEqual([]);
  });

  test('that never comes is a failure, though another run of the DAG has begun', async () => {
    expect(await story([start, fail], '01:10:59')).toEqual([]);
    const other = edited(again, { 'run.facets.parent.run.runId': 'other' });
    expect(await story([start, fail, other], '02:00')).toEqual(failedAt('01:11'));
  });

  test('is still awaited after a restart', async () => {
    const w = await play([start, fail], '01:10:59');
    await w.stop();
    await w.start();
    await w.until('02:00');
    expect(storyOf(w)).toEqual(failedAt('01:11'));
  });

  test('that fails too is one failure', async () => {
    const w = await play([start, fail, again, { ...success, eventType: 'FAIL' }], '09:00');
    expect(storyOf(w)).toEqual(failedAt('00:07'));
    expect((await w.incidents()).map(({ occurrences }) => occurrences)).toEqual([1, 1]);
  });

  test("is given up when the DAG's end says that the task failed, in any order", async () => {
    for (const order of orders([start, fail, dagEnd('00:02', 'failed')])) {
      expect(await story(order, '09:00')).toEqual(failedAt('00:02'));
    }
  });

  const succeeded = edited(dagEnd('00:30', 'success'), {
    'run.facets.airflowState.tasksDuration': { load: 45 },
  });
  const endsOf = (w) => w.signals(/^job\.completed/).map(({ event_time }) => clock(event_time));

  test("whose COMPLETE is lost ends with the DAG's end, after its own duration", async () => {
    for (const order of orders([again, succeeded])) {
      const w = await play([start, fail, ...order], '48h');
      expect([storyOf(w), endsOf(w)]).toEqual([[], ['00:06:45']]);
    }
  });

  test("whose COMPLETE comes after the DAG's end needs no correction", async () => {
    const w = await play([start, fail, again, succeeded, success], '48h');
    expect([storyOf(w), endsOf(w)]).toEqual([[], []]);
  });

  test("that was killed without a word fails at the DAG's end", async () => {
    expect(await story([start, fail, again, dagEnd('00:09', 'failed')], '48h')).toEqual(failedAt('00:09'));
  });
});

describe("Airflow's skipped task", () => {
  const [, start, complete, dagEnd] = ['04:48', '04:48', '04:49', '04:50'].map((time, index) =>
    dated(fixture('airflow-skipped')[index], time),
  );
  const schedule = { cron: '49 4 * * *', grace: '1h' };
  const resources = [
    { type: 'prepared_table', id: 'shop.raw.orders', schedule },
    { type: 'prepared_table', id: 'revenue', inputs: ['prepared_table/shop.raw.orders'], stale_after: '1h' },
  ];
  const earlier = fixture('airflow-skipped')
    .slice(0, 1)
    .map((dagStart) => dated(dagStart, '04:00'));

  test('meets no schedule and makes nothing stale, in any order', async () => {
    for (const order of orders([start, complete, dagEnd])) {
      expect(await story([...earlier, ...order], '08:00', { resources })).toEqual([
        '05:49 opened late orders',
      ]);
    }
  });

  test('is late at once if the DAG ends after the deadline', async () => {
    const events = [...earlier, start, complete, dated(dagEnd, '05:55')];
    expect(await (await play(events, '05:55', { resources })).open()).toEqual([
      'late prepared_table/shop.raw.orders',
    ]);
  });

  test('opens a new incident in place of the one that it resolved, and reports the miss once', async () => {
    const late = [dated(start, '06:00'), dated(complete, '06:01'), dated(dagEnd, '06:05')];
    const w = await play([...earlier, ...late], '07:00', { resources });
    expect(w.story()).toEqual(['05:49 opened late', '06:01 recovered late', '06:05 opened late']);
    expect(new Set(w.signals(/incident.opened/).map((it) => it.attributes.incident_id)).size).toBe(2);
    expect(w.concluded(/missed/)).toHaveLength(1);
  });

  test('is published as skipped, with its own run id', async () => {
    const w = await play([start, complete, dagEnd], '08:00');
    expect(
      w
        .signals(/skipped/)
        .map((it) => [it.event_type, it.run_id])
        .sort(),
    ).toEqual([
      ['job.skipped', start.run.runId],
      ['prepared_build.skipped', start.run.runId],
    ]);
  });
});

describe('a stream', () => {
  const events = fixture('stream-never-recovers');
  const running = events[3];

  test('recovers when a new run is alive, so that its next crash is heard', async () => {
    expect(await story(events, '50h')).toEqual(
      ['00:10 opened', '00:20 recovered', '2026-03-04T00:00 opened'].flatMap((change) => [
        `${change} failure click_filter`,
        `${change} failure clicks-clean`,
      ]),
    );
  });

  test('stays recovered when it is stopped, and counts a crash after days as the first', async () => {
    const stopped = dated(running, '00:30', { eventType: 'ABORT' });
    expect(await (await play([...events.slice(0, 4), stopped], '01:00')).open()).toEqual([]);
    const w = await play(events, '50h');
    expect((await w.incidents()).map(({ occurrences }) => occurrences)).toEqual([1, 1]);
  });

  test('recovers from each stall with a heartbeat', async () => {
    const config = {
      resources: [{ scope: { resource_type: 'job' }, max_runtime: '1h' }],
      rules: [rule('stalled')],
    };
    expect(await story([running, dated(running, '02:00')], '04:00', config)).toEqual([
      '01:20 opened stalled click_filter',
      '02:00 recovered stalled click_filter',
      '03:00 opened stalled click_filter',
    ]);
  });

  test('is not revived by a late heartbeat of the run that crashed, nor is a batch job by any', async () => {
    const batch = events
      .slice(0, 4)
      .map((event) => edited(event, { 'job.facets.jobType.processingType': 'BATCH' }));
    const late = [...events.slice(0, 2), edited(running, { run: events[0].run })];
    for (const input of [batch, late]) expect(await (await play(input, '01:00')).open()).toHaveLength(2);
  });
});

describe('Flink 2, which gives its type and datasets only at the start', () => {
  const job = { namespace: 'flink', name: 'filter' };
  const facets = { jobType: { integration: 'FLINK', processingType: 'STREAMING' } };
  const link = { namespace: 'flink://local', name: 'default_catalog.default_database.sink', type: 'TABLE' };
  const topic = {
    namespace: 'kafka://b:9092',
    name: 'clicks',
    facets: { symlinks: { identifiers: [link] } },
  };
  const event = (time, eventType, runId, checkpoints = undefined) =>
    dated({ eventType, job, run: { runId, facets: { checkpoints } } }, time);
  const start = (time, runId) => ({
    ...event(time, 'START', runId),
    job: { ...job, facets },
    outputs: [topic],
  });

  test('recovers with its topic at a completed checkpoint, and not at a change of status', async () => {
    const events = [
      start('00:00', 'a'),
      event('00:10', 'FAIL', 'a'),
      start('00:20', 'b'),
      event('00:21', 'RUNNING', 'b'),
      event('00:22', 'RUNNING', 'b', { completed: 0, failed: 1 }),
      event('00:23', 'RUNNING', 'b', { completed: 1, failed: 1 }),
      event('00:40', 'FAIL', 'b'),
    ];
    expect(await story(events, '01:00')).toEqual(
      ['00:10 opened', '00:23 recovered', '00:40 opened'].flatMap((change) => [
        `${change} failure clicks`,
        `${change} failure filter`,
      ]),
    );
  });
});

describe("Spark's streams, in which each batch is a run", () => {
  const batch = (minute, end) =>
    ['START', 'RUNNING', ...end].map((eventType, second) => {
      const exception = eventType === 'FAIL' ? { message: 'Bad record', stackTrace: 'at Parse' } : undefined;
      const facets = { jobType: { integration: 'SPARK', processingType: 'STREAMING' } };
      const run = { runId: minute, facets: { 'spark.exception': exception } };
      const job = { namespace: 'etl', name: 'append', facets };
      return dated({ eventType, job, run, outputs: [table('clicks')] }, `${minute}:0${second}`);
    });
  const crashes = ['00:00', '00:10', '00:20'].flatMap((minute) => batch(minute, ['FAIL', 'COMPLETE']));

  test('page once for a batch that fails at each restart, and recover when one completes', async () => {
    expect(await story([...crashes, ...batch('00:30', ['COMPLETE'])], '01:00')).toEqual(
      ['00:00:02 opened', '00:30:02 recovered'].flatMap((change) => [
        `${change} failure append`,
        `${change} failure clicks`,
      ]),
    );
  });

  test('give the error from the facet of their own', async () => {
    const incidents = await (await play(crashes, '01:00')).incidents();
    expect(incidents.map(({ error_message }) => error_message)).toEqual(['Bad record', 'Bad record']);
  });
});

describe('suites of tests', () => {
  test("Great Expectations' failure is cleared only by its own suite", async () => {
    const [failed] = fixture('great-expectations-ignored');
    const passed = (time, name) =>
      dated(failed, time, {
        'job.name': name,
        'run.runId': time,
        'inputs.0.inputFacets.greatExpectations_assertions.assertions.0.success': true,
      });
    expect(
      await story([failed, passed('00:10', 'other'), passed('00:20', failed.job.name)], '01:00'),
    ).toEqual(['00:00 opened tests_failed books', '00:20 recovered tests_failed books']);
  });

  test("TestGen's failures stay open when another suite passes", async () => {
    const w = await play(fixture('testgen-two-suites'), '2026-12-01T07:00Z', {
      format: 'datakitchen-test-outcomes',
    });
    expect(await w.open()).toEqual([
      'tests_failed prepared_table/orders',
      'tests_failed prepared_table/refunds',
    ]);
  });
});

describe('dbt', () => {
  const format = 'dbt';

  test('a model that was reused is on time, and has caught up with its input', async () => {
    const resources = [
      {
        type: 'prepared_table',
        id: 'mint.core.coins',
        schedule: { cron: '0 * * * *' },
        inputs: ['loader/ore'],
        stale_after: '1h',
      },
      { type: 'prepared_table', id: 'purse', inputs: ['prepared_table/mint.core.coins'], stale_after: '30m' },
    ];
    const [built, reused] = fixture('dbt-reused-is-late');
    const w = await play([built], '00:10', { format, resources });
    await w.send('00:10', 'prepared_table/purse', 'completed');
    await w.send('00:20', 'loader/ore', 'completed');
    const [event] = FORMATS.dbt.translate(reused).events;
    await w.send('01:05', resourcePath(event), event.event_type, event);
    await w.until('02:40');
    expect(storyOf(w)).toEqual(['02:30 opened late coins']);
  });

  test('a clone that did nothing recovers nothing', async () => {
    expect(await story(fixture('dbt-success-that-built-nothing'), '02:00', { format })).toEqual([
      '00:10 opened failure glazes',
    ]);
  });

  test('a warning ends the episode that an error began', async () => {
    expect(await story(fixture('freshness-error-warn-error'), '42h', { format })).toEqual([
      '2026-03-03T01:00 recovered stale gauges',
      '2026-03-03T16:00 opened stale gauges',
      '20:00 opened stale gauges',
    ]);
  });

  test('freshness.json makes a model stale until its next build', async () => {
    const w = await play(fixture('dbt-freshness-json'), '15:10', { format });
    await w.send('15:10', 'prepared_table/weir.core.flow', 'completed', { event_time: '14:00' });
    await w.send('15:20', 'prepared_table/weir.core.flow', 'completed');
    expect(storyOf(w)).toEqual(['15:00 opened stale flow', '15:20 recovered stale flow']);
  });

  test('a load time ahead of UTC is one write, also once the clock has passed it', async () => {
    const documents = fixture('load-time-ahead');
    const later = edited(documents[2], { 'sources.results.0.snapshotted_at': '2026-03-02T11:00:00Z' });
    expect(await story([...documents, later], '14:00', { format, resources: STALE_AFTER_AN_HOUR })).toEqual(
      [],
    );
  });

  test("Snowflake's status row is no drop", async () => {
    const rules = [rule({ type: 'rows', drop_percent: 50 })];
    expect(await story(fixture('snowflake-one-row'), '05:00', { format, rules })).toEqual([]);
  });
});

test("Airbyte's queued sync opens nothing", async () => {
  expect(await story(fixture('airbyte-sync-queued'), '2026-12-01T07:00Z', { format: 'airbyte' })).toEqual([]);
});

test("Trino's failed query is recovered by the next that writes its table", async () => {
  expect(await story(fixture('trino-job-per-query'), '50h')).toEqual([
    '00:01 opened failure yields',
    '00:10 recovered failure yields',
  ]);
});

test('a new partition is a write to its folder', async () => {
  expect(await story(fixture('partition-paths'), '05:00', { resources: STALE_AFTER_AN_HOUR })).toEqual([
    '02:00 opened stale trips',
  ]);
});

test('tables of one name on two servers can be kept apart', async () => {
  const rules = [rule('failure'), rule('schema_changed')];
  expect(await story(fixture('same-name-other-server'), '02:00', { separate: 'mysql://*', rules })).toEqual([
    '01:00 opened failure load_north',
    '01:00 opened failure sales',
  ]);
});
