/** Faults that lie near one another, in the lineage or in a run, and still need a page each. */
import { randomUUID } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { rule } from '../incidents/world.js';
import { error, failures, pipeline, reading, RUN } from './support.js';

const paging = (trigger) => rule(trigger, { channels: ['pager'] });

describe('a source that stays empty', () => {
  async function afterEmptyDays(days) {
    const rules = [paging({ type: 'rows', below: 1 }), paging('failure')];
    const w = await pipeline({ rules, resources: reading({ b: ['a'], c: ['b'] }) });
    for (let day = 0; day <= days; day++) {
      await w.send(`${24 * day + 10}h`, 'job/a', 'completed', { metrics: { rows_written: 0 } });
      for (const job of ['job/b', 'job/c'])
        await w.send(`${24 * day + 11}h`, job, day < days ? 'completed' : 'failed');
    }
    await w.until(`${24 * days + 12}h`);
    return w;
  }

  test('explains what fails on the same day', async () => {
    expect((await afterEmptyDays(0)).pages()).toEqual(['10:00 trigger job/a']);
  });

  test('does not explain the failure of what has been built from it since', async () => {
    const w = await afterEmptyDays(3);
    expect(w.pages()).toEqual(['10:00 trigger job/a', '2026-03-05T11:00:10 trigger job/b']);
    expect(await w.evidence('job/c')).toEqual([expect.stringMatching(/^job\/b, upstream, is failing/)]);
  });
});

test('a source that stays empty explains rows that go missing downstream a day later', async () => {
  const w = await pipeline({ rules: [paging({ type: 'rows', below: 1 })], resources: reading({ b: ['a'] }) });
  for (const [day, rows_written] of [100, 0].entries()) {
    await w.send(`${24 * day + 10}h`, 'job/a', 'completed', { metrics: { rows_written: 0 } });
    await w.send(`${24 * day + 11}h`, 'job/b', 'completed', { metrics: { rows_written } });
  }
  await w.until('2d');
  expect(w.pages()).toEqual(['10:00 trigger job/a']);
});

test('an outage does not hide that another destination was sent nothing', async () => {
  const w = await pipeline({ rules: [failures(), paging({ type: 'rows', below: 1 })] });
  const deliver = (time, path, action, fields) =>
    w.send(time, path, action, { run_id: randomUUID(), ...fields });
  for (const path of ['audience/x', 'audience/y'])
    await deliver('10:00', path, 'failed', { destination_id: 'crm' });
  await deliver('11:00', 'audience/x', 'completed', { destination_id: 'ads', metrics: { rows_written: 0 } });
  await deliver('11:00:02', 'audience/x', 'failed', { destination_id: 'crm' });
  await w.until('12:00');
  expect(w.pages()).toEqual(['10:00:10 trigger destination/crm', '11:00:10 trigger audience/x']);
});

describe('a task that hangs', () => {
  const task = (run_id) => ({ run_id, parent_run_id: RUN, attributes: { attempt: '1' } });
  async function hung() {
    const w = await pipeline({
      resources: [
        { scope: {}, max_runtime: '2h' },
        { type: 'job', id: 'af/dag', max_runtime: '1h' },
      ],
    });
    const run_id = randomUUID();
    await w.send('10:00', 'job/af/dag', 'started', { run_id: RUN });
    await w.send('10:01', 'job/af/dag.load', 'started', task(run_id));
    const attributes = { root_run_id: RUN, parent_resource: 'job/af/dag.load' };
    await w.send('10:02', 'loader/orders', 'started', {
      run_id: randomUUID(),
      parent_run_id: run_id,
      attributes,
    });
    return { w, run_id };
  }

  test('is not hidden by the failure of a task beside it', async () => {
    const { w } = await hung();
    await w.send('10:05', 'job/af/dag.other', 'failed', { ...task(randomUUID()), ...error('No such file') });
    await w.until('14:00');
    // The last message adds the loader to the alert of its task.
    expect(w.pages()).toEqual([
      '10:05:10 trigger job/af/dag.other',
      '12:01:10 trigger job/af/dag.load',
      '12:02:10 trigger job/af/dag.load',
    ]);
  });

  test('is one page with the loader in it, once it is timed out', async () => {
    const { w, run_id } = await hung();
    await w.send('10:30', 'job/af/dag.load', 'failed', { ...task(run_id), ...error('Timeout') });
    await w.send('10:30', 'job/af/dag', 'failed', { run_id: RUN });
    await w.until('14:00');
    expect(new Set(w.messages.map(({ body }) => body.dedup_key).filter(Boolean)).size).toBe(1);
    expect(w.pages()[0]).toBe('10:30:10 trigger job/af/dag.load');
  });

  test('is one page with its loader and the task beside it, when their worker dies', async () => {
    const { w, run_id } = await hung();
    await w.send('10:15', 'job/af/dag.other', 'failed', { ...task(randomUUID()), ...error('Worker lost') });
    await w.send('10:16', 'job/af/dag.load', 'failed', { ...task(run_id), ...error('Worker lost') });
    await w.send('10:16', 'job/af/dag', 'failed', { run_id: RUN });
    await w.until('14:00');
    expect(w.pages()).toEqual(['10:15:10 trigger job/af/dag.other']);
  });

  test('stays open when it then fails with a retry left', async () => {
    const w = await pipeline({ resources: [{ scope: {}, max_runtime: '10m' }] });
    const [first, second] = ['1', '2'].map((attempt) => ({ ...task(randomUUID()), attributes: { attempt } }));
    await w.send('10:00', 'job/af/dag.load', 'started', first);
    await w.send('10:25', 'job/af/dag.load', 'failed', {
      ...first,
      attributes: { attempt: '1', retry_within: '1h' },
    });
    await w.send('10:30', 'job/af/dag.load', 'started', second);
    await w.send('10:35', 'job/af/dag.load', 'completed', second);
    expect(w.pages()).toEqual(['10:10:10 trigger job/af/dag.load', '10:35 resolve job/af/dag.load']);
  });

  test('is added to the page of its DAG, which stalled first', async () => {
    const { w } = await hung();
    await w.until('14:00');
    expect(new Set(w.pages().map((page) => page.split(' ').at(-1)))).toEqual(new Set(['job/af/dag']));
    const { payload } = w.messages.findLast(({ channel }) => channel === 'pager').body;
    expect(String(payload.custom_details.explanation)).toContain('loader/orders');
  });
});

test('a long rerun of one dependant does not put off the page of another', async () => {
  const w = await pipeline({ rules: [failures()], resources: reading({ b: ['a'], c: ['a'] }) });
  for (const job of ['job/a', 'job/b', 'job/c']) await w.send('10:00', job, 'failed', { run_id: 'r1' });
  await w.send('11:00', 'job/a', 'completed', { run_id: 'r2' });
  await w.send('11:01', 'job/b', 'started', { run_id: 'r2' });
  await w.until('12:00');
  expect(w.pages()).toEqual(['10:00 trigger job/a', '11:00 resolve job/a', '11:10 trigger job/c']);
});
