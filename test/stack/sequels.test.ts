/** Recorded runs of the DAG, one after another or cut short, as the pager gets them. */
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { DAY, HOUR, MINUTE } from '../../src/model/time.js';
import { pipeline } from '../cause/support.js';
import { at } from '../incidents/world.js';
import { configFor } from './config.js';
import { readRecording, rerun } from './recording.js';

const SIX = at('06:00');
const run = (name, start) => rerun(readRecording(name), start);
const placeOf = (id, type) =>
  readRecording('healthy').findIndex((it) => it.resource_id === id && it.event_type === type);

/** `06:00 trigger loader/orders`, with the date on other days than the first. */
async function pagesOf(runs, until, more = {}) {
  const { rules, resources } = parse(configFor({}, 'http://127.0.0.1'));
  const config = { resources, rules: rules.map((it) => ({ ...it, channels: ['pager'] })), ...more };
  const w = await pipeline(config, { now: SIX - DAY - HOUR });
  for (const { time, record } of runs.flat()) await w.driver.appendAt(time, [record]);
  await w.until(until);
  return w.pages().map((page) => page.replace(/(\d\d:\d\d)\S*/, '$1'));
}

/** A healthy run that stands still before dbt. */
function slowRun(start, pauseMs) {
  const dbt = placeOf('airflow/shop_daily.dbt', 'job.started');
  const [early, late] = [start, start + pauseMs].map((from) =>
    rerun(readRecording('healthy'), from, 1, start),
  );
  return [...early.slice(0, dbt), ...late.slice(dbt)];
}

test('a DAG that is running again is not paged for the failure that was fixed', async () => {
  const runs = [run('loader-fails', SIX), slowRun(SIX + 2 * HOUR, 45 * MINUTE)];
  expect(await pagesOf(runs, SIX + 8 * HOUR)).toEqual([
    '06:00 trigger loader/orders',
    '08:00 resolve loader/orders',
  ]);
});

test('it is, if that run never ends', async () => {
  const hung = run('healthy', SIX + 2 * HOUR).slice(0, placeOf('airflow/shop_daily.dbt', 'job.started'));
  const pages = await pagesOf([run('loader-fails', SIX), hung], SIX + 8 * HOUR);
  expect(pages.slice(2)).toEqual(['10:00 trigger job/airflow/shop_daily']);
});

test('another fault on the next day is one more page', async () => {
  const runs = [
    run('loader-fails', SIX),
    run('column-renamed', SIX + DAY),
    run('column-renamed', SIX + 2 * DAY),
  ];
  expect(await pagesOf(runs, SIX + 2 * DAY + 2 * HOUR)).toEqual([
    '06:00 trigger loader/orders',
    '2026-03-03T06:00 resolve loader/orders',
    '2026-03-03T06:00 trigger prepared_table/shop.marts.orders',
  ]);
});

test('a destination stays broken through a day on which nothing reaches it', async () => {
  const days = ['healthy', 'token-expires', 'loader-fails', 'token-expires', 'healthy'];
  const runs = days.map((name, day) => run(name, SIX + (day - 1) * DAY));
  const pages = await pagesOf(runs, SIX + 3 * DAY + HOUR);
  expect(pages.filter((page) => !page.endsWith('loader/orders'))).toEqual([
    '06:00 trigger destination/crm',
    expect.stringMatching(/^2026-03-05T06:0\d resolve destination\/crm$/),
  ]);
});

test('a loader that hangs stalls its task and its DAG in one page', async () => {
  const hung = run('healthy', SIX).slice(0, placeOf('orders', 'loader.completed'));
  expect(await pagesOf([run('healthy', SIX - DAY), hung], SIX + DAY + HOUR)).toEqual([
    '06:45 trigger job/airflow/shop_daily',
    '2026-03-03T06:00 trigger job/airflow/shop_daily',
    '2026-03-03T06:00 trigger job/airflow/shop_daily', // The same alert, which now names the loader.
  ]);
});

test('a pipeline that is late because its DAG never started is no second page', async () => {
  const resources = ['loader/orders', 'prepared_table/shop.marts.revenue'];
  const pipelines = [{ id: 'morning', resources, schedule: { done_by: '0 7 * * *' } }];
  expect(await pagesOf([run('healthy', SIX - DAY)], SIX + 2 * HOUR, { pipelines })).toEqual([
    '06:45 trigger job/airflow/shop_daily',
  ]);
});

const daily = (names) => names.map((name, day) => run(name, SIX + day * DAY));
const tenGoodDays = Array(10).fill('healthy');
const schedulesOnly = { resources: [{ scope: {}, schedule: 'auto' }] };

test('a destination stays broken through a day without deliveries when every schedule has been learned', async () => {
  const runs = daily([...tenGoodDays, 'token-expires', 'loader-fails', 'token-expires']);
  expect(await pagesOf(runs, SIX + 12 * DAY + 12 * HOUR, schedulesOnly)).toEqual([
    '2026-03-12T06:00 trigger destination/crm',
    '2026-03-13T06:00 trigger loader/orders',
    '2026-03-14T06:00 resolve loader/orders',
  ]);
});

test('audiences that were sent empty and then cannot be refilled wait for their destination', async () => {
  const runs = daily(['healthy', 'healthy', 'healthy', 'no-rows', 'token-expires']);
  expect(await pagesOf(runs, SIX + 5 * DAY)).toEqual([
    '2026-03-05T06:00 trigger prepared_table/shop.raw.orders',
    '2026-03-05T06:00 trigger prepared_table/shop.raw.orders', // The same alert, with what was sent empty.
    '2026-03-06T06:00 resolve prepared_table/shop.raw.orders',
    '2026-03-06T06:00 trigger destination/crm',
  ]);
});

test('tasks that are late because their DAG still hangs are no further page', async () => {
  const hung = run('healthy', SIX + 10 * DAY).slice(0, placeOf('orders', 'loader.completed'));
  const pages = await pagesOf([...daily(tenGoodDays), hung], SIX + 12 * DAY, schedulesOnly);
  expect(pages).toEqual([
    '2026-03-12T06:45 trigger job/airflow/shop_daily',
    '2026-03-13T06:00 trigger job/airflow/shop_daily',
    '2026-03-13T06:00 trigger job/airflow/shop_daily',
  ]);
});
