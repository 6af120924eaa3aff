import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readResources } from '../../src/incidents/inspect.js';
import { INCIDENTS_SETTINGS, incidentsTopology } from '../../src/incidents/topology.js';
import { draftEvent } from '../../src/model/event.js';
import { MINUTE, SECOND } from '../../src/model/time.js';
import { eventDecoder, eventRecord } from '../../src/stream/events.js';
import { MemoryDriver } from '../../src/stream/memory/driver.js';
import { GROUP_DEFAULTS } from '../../src/stream/topology.js';
import { ownDuckDb } from '../../src/warehouse/duckdb/owner.js';
import { warehouseTopics, warehouseTopology } from '../../src/warehouse/topology.js';
import { scratchPaths, T0 } from './support.js';

const newPath = scratchPaths();

// Few distinct times, so that ties are common.
const time = fc.integer({ min: 0, max: 6 }).map((minutes) => T0 - minutes * MINUTE);
const seldom = (value) =>
  fc.oneof({ arbitrary: fc.constant(null), weight: 4 }, { arbitrary: value, weight: 1 });
// The aggregator does not fold tasks. The Hub's store test holds the view to the fold for those.
const runEvent = fc.record({
  action: fc.constantFrom(
    'started',
    'started',
    'started',
    'completed',
    'completed',
    'failed',
    'cancelled',
    'skipped',
  ),
  event_time: time,
  run_id: fc.constantFrom('a', 'b', 'c'),
  hasId: fc.boolean(),
  final: seldom(fc.constant('true')),
  started_at: seldom(time),
  destination_id: fc.constantFrom(null, null, 'meta', 'google'),
  metrics: fc.dictionary(
    fc.constantFrom('duration_ms', 'rows_written', 'audience_size', 'rows_rejected'),
    fc.integer({ min: -9, max: 99 }),
  ),
});

const history = fc.record({
  ids: fc.constantFrom('all', 'some', 'none'),
  events: fc.array(runEvent, { minLength: 1, maxLength: 10, size: 'max' }),
  picks: fc.array(fc.nat(), { minLength: 1, maxLength: 14, size: 'max' }),
});

/**
 * One resource's events as they arrive, some never and some twice. With ids they come in any order. Without, they
 * come in the order of their times, because the aggregator pairs an event once, when it arrives. Starts of
 * one millisecond come in the order of their ids, which is all that the aggregator keeps to tell them apart.
 */
function arrivals({ ids, events, picks }, resource) {
  const picked = picks.map((pick) => {
    const index = pick % events.length;
    const { action, metrics, hasId, run_id, final, ...fields } = events[index];
    return draftEvent({
      ...fields,
      event_type: `sync.${action}`,
      event_id: `r${resource}-${'aB_9zZ.0mM'[index]}`,
      resource_id: `r${resource}`,
      run_id: ids === 'all' || (ids === 'some' && hasId) ? run_id : null,
      metrics: { ...metrics },
      // The view does not pair events without ids exactly on a resource whose other runs have final ends.
      attributes: final && ids !== 'some' ? { final } : {},
    });
  });
  if (ids === 'all') return picked;
  const isStart = ({ event_type }) => event_type === 'sync.started';
  const starts = picked
    .filter(isStart)
    .sort((a, b) => a.event_time - b.event_time || (a.event_id < b.event_id ? -1 : 1));
  return picked.sort((a, b) => a.event_time - b.event_time).map((it) => (isStart(it) ? starts.shift() : it));
}

/** Each resource's runs, as the real aggregator and as the view have them. */
async function play(histories) {
  const driver = new MemoryDriver({ partitions: 2, now: T0 });
  await driver.start(incidentsTopology(eventDecoder()), INCIDENTS_SETTINGS);
  for (let position = 0; position < 14; position++) {
    const records = histories.flatMap((events) => events[position] ?? []).map((event) => eventRecord(event));
    // Four at a time, as the events of one batch have one append time.
    await driver.appendAt(T0 + (position >> 2) * SECOND, records);
  }
  const owner = await ownDuckDb({ path: newPath() });
  const settings = { ...GROUP_DEFAULTS, group: 'warehouse', topics: warehouseTopics() };
  const service = await driver.start(warehouseTopology(eventDecoder(), owner.sink), settings);
  await driver.settle();
  await service.stop();
  const connection = await owner.instance.connect();
  const reader = await connection.runAndReadAll(`
    SELECT resource_id, status, epoch_ms(started_at)::DOUBLE, duration_ms, volume, rows_rejected FROM runs`);
  connection.closeSync();
  await owner.close();

  const rows = reader.getRows();
  const resources = await readResources(driver, 'incidents', () => true);
  const figuresOf = (run) => [run.status, run.started_at, run.duration_ms, run.rows, run.rows_rejected];
  const sorted = (runs) => runs.map((figures) => JSON.stringify(figures)).sort();
  return histories.map(([{ resource_id }]) => ({
    aggregator: sorted(resources.find((it) => it.resource_id === resource_id).runs.map(figuresOf)),
    view: sorted(rows.filter(([id]) => id === resource_id).map(([, ...figures]) => figures)),
  }));
}

test('the runs view agrees with the real aggregator, with ids and without', async () => {
  const overlapping = ['started', 'started', 'completed', 'completed'].map((action, index) =>
    draftEvent({
      event_type: `sync.${action}`,
      resource_id: 'overlap',
      event_id: `o${index}`,
      event_time: index,
    }),
  );
  const histories = [overlapping, ...fc.sample(history, { seed: 7, numRuns: 1000 }).map(arrivals)];
  const results = await play(histories);
  expect(results[0].view).toEqual(['["completed",0,3,null,null]', '["completed",1,1,null,null]']);
  for (const [index, { aggregator, view }] of results.entries()) {
    const events = histories[index].map((it) =>
      [it.event_id, it.event_type, it.event_time, it.run_id, it.destination_id].join(),
    );
    expect({ events, runs: view }).toEqual({ events, runs: aggregator });
  }
  expect(new Set(results.flatMap(({ view }) => view.map((run) => JSON.parse(run)[0]))).size).toBe(6);
});
