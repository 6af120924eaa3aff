import { describe, expect, test } from '@jest/globals';
import { draftEvent } from '../../src/model/event.js';
import { unexplained } from '../../src/model/explanation.js';
import { eventRecord } from '../../src/stream/events.js';
import { at, CHANNELS, rule } from '../incidents/world.js';
import { change, closeReceivers, idsOf, notifier, receiver } from '../notify/support.js';
import { error, failures, pipeline, reading, RUN } from './support.js';

const resources = reading({ b: ['a'], c: ['b'] });
const only = (...resource_ids) => ({ scope: { resource_ids } });

async function broken(config = {}) {
  const w = await pipeline({ resources, ...config });
  for (const id of 'abc') await w.send('10:00', `job/${id}`, 'failed', error(`${id} broke`));
  return w;
}

test.each(['abc', 'acb', 'bac', 'bca', 'cab', 'cba'])(
  'arriving as %s, a chain is one message',
  async (order) => {
    const w = await pipeline({ resources });
    for (const [n, id] of [...order].entries()) {
      await w.send(at('10:00') + n * 3000, `job/${id}`, 'failed');
      await w.driver.crash();
    }
    await w.until('12:00');
    expect(w.pages()).toEqual([expect.stringMatching(/trigger job\/a$/)]);
    expect(w.slack().map(({ text }) => text)).toEqual(['Critical: job/a failed']);
    expect(JSON.stringify(w.slack())).toContain('Incidents folded into this one (2): job/b, job/c');
  },
);

describe('after the cause recovers', () => {
  test('a child that recovers in the grace is never heard of', async () => {
    const w = await broken();
    await w.send('11:00', 'job/a', 'completed');
    await w.send('11:05', 'job/b', 'completed');
    await w.send('11:09:59', 'job/c', 'completed');
    await w.until('13:00');
    expect(w.pages()).toEqual(['10:00 trigger job/a', '11:00 resolve job/a']);
    expect(w.slack()).toHaveLength(2);
  });

  test('one that is still broken is announced with its latest error, over a restart, and leads the rest', async () => {
    const w = await broken();
    await w.send('11:00', 'job/a', 'completed');
    await w.send('11:01', 'job/b', 'failed', error('a fault of its own'));
    await w.driver.crash();
    await w.until('11:09:59.999');
    expect(w.pages()).toHaveLength(2);
    await w.until('13:00');
    expect(w.pages().slice(2)).toEqual(['11:10 trigger job/b']);
    expect(JSON.stringify(w.slack().at(-1))).toMatch(
      /a fault of its own.*folded into this one \(1\): job\/c/,
    );
  });

  test('an acknowledgement follows the opening, and a mute holds it back', async () => {
    const w = await broken({ resources: reading({ b: ['a'], c: ['a'] }) });
    await w.command('10:10', await w.incident('job/b'), 'acknowledge');
    await w.command('10:10', await w.incident('job/c'), 'mute', { duration_ms: 7_200_000 });
    await w.send('11:00', 'job/a', 'completed');
    await w.send('11:05', 'job/c', 'failed');
    await w.until('13:00');
    expect(w.pages().slice(2)).toEqual([
      '11:10 trigger job/b',
      '11:10 acknowledge job/b',
      '12:10:10 trigger job/c',
    ]);
  });
});

describe('forty dependants that have not run since their loader was mended', () => {
  const ids = Array.from({ length: 40 }, (_, n) => `d${n}`);
  const actions = (w) => w.pages().map((page) => page.split(' ', 2).join(' '));

  async function mended() {
    const w = await pipeline({ resources: reading(Object.fromEntries(ids.map((id) => [id, ['a']]))) });
    for (const id of ['a', ...ids]) await w.append('10:00', `job/${id}`, 'failed');
    await w.send('11:00', 'job/a', 'completed');
    await w.driver.crash();
    await w.until('11:30');
    const speaker = w.pages().at(-1).split('/').at(-1);
    return { w, speaker, others: ids.filter((id) => id !== speaker) };
  }

  test('are one page that says so, and one more when they have run', async () => {
    const { w } = await mended();
    expect(JSON.stringify(w.slack().at(-1))).toMatch(
      /It began while job\/a was in trouble upstream. That has passed.*Also left open by the same cause \(39\)/,
    );
    for (const id of ids) await w.append('12:00', `job/${id}`, 'completed');
    await w.until('14:00');
    expect(actions(w)).toEqual(['10:00 trigger', '11:00 resolve', '11:10 trigger', '12:00 resolve']);
    expect(w.slack()).toHaveLength(4);
  });

  test('do not hide one that then fails by itself', async () => {
    const { w, others } = await mended();
    await w.driver.crash();
    await w.send('12:00', `job/${others[5]}`, 'failed');
    await w.until('14:00');
    expect(w.pages().slice(3)).toEqual([`12:00:10 trigger job/${others[5]}`]);
  });

  test('are announced again, as one, if only the first of them recovers', async () => {
    const { w, speaker } = await mended();
    await w.send('12:00', `job/${speaker}`, 'completed');
    await w.until('14:00');
    expect(actions(w).slice(3)).toEqual(['12:00 resolve', '12:10 trigger']);
    expect(JSON.stringify(w.slack().at(-1))).toContain('Also left open by the same cause (38)');
  });
});

test.each([
  [
    { fold_wait: '1m', fold_grace: '2h' },
    ['10:00:30 trigger job/a', '11:00 resolve job/a', '13:00 trigger job/b'],
  ],
  [{ fold_wait: '0' }, ['10:00 trigger job/b', '10:00:30 trigger job/a', '11:00 resolve job/a']],
  [
    { fold_wait: '1m', fold_grace: '0' },
    ['10:00:30 trigger job/a', '11:00 resolve job/a', '11:00 trigger job/b'],
  ],
])('a channel holds and waits as it is told: %j', async (settings, pages) => {
  const channels = CHANNELS.map((channel) =>
    channel.id === 'pager' ? { ...channel, ...settings } : channel,
  );
  const w = await pipeline({ resources, channels });
  await w.send('10:00', 'job/b', 'failed');
  await w.send('10:00:30', 'job/a', 'failed');
  await w.send('11:00', 'job/a', 'completed');
  await w.until('14:00');
  expect(w.pages()).toEqual(pages);
});

test('six syncs that are held for their inputs are still one digest, and a later one does not delay it', async () => {
  const w = await pipeline({});
  for (const [n, afterMs] of [0, 600, 1200, 1800, 2400, 3000, 12_000].entries())
    await w.send(at('10:00') + afterMs, `sync/s${n}`, 'failed', { inputs: [`loader/l${n}`] });
  await w.driver.crash();
  await w.until('10:00:13');
  expect(w.slack().map((body) => new Set(JSON.stringify(body).match(/sync\/s\d/g)).size)).toEqual([6]);
  await w.until('10:01');
  expect(w.slack()).toHaveLength(2);
});

describe('no page is lost', () => {
  test('when the cause goes to another channel', async () => {
    const w = await broken({
      rules: [failures(only('b', 'c')), rule('failure', { id: 'own', channels: ['data'] })],
    });
    await w.until('10:01');
    expect(w.pages()).toEqual(['10:00:10 trigger job/b']);
    expect(JSON.stringify(w.slack())).toContain('Likely cause: job/a, upstream, is failing: a broke');
  });

  test('when the cause is only a warning', async () => {
    const w = await broken({
      rules: [failures({ id: 'mild', severity: 'warning', ...only('a', 'b') }), failures(only('c'))],
    });
    await w.until('10:01');
    expect(w.pages()).toEqual(['10:00 trigger job/a', '10:00:10 trigger job/c']);
  });

  test('when a folded warning becomes critical', async () => {
    const rules = (severity) => [
      failures({ id: 'mild', severity: 'warning', ...only('a') }),
      failures({ severity, ...only('b') }),
    ];
    const w = await broken({ rules: rules('warning') });
    await w.until('10:30');
    await w.apply({ resources, rules: rules('critical') });
    await w.until('11:00');
    expect(w.pages()).toEqual(['10:00 trigger job/a', '10:30:10 trigger job/b']);
  });

  test("when a table fails in a run whose other table's tests were paged long before", async () => {
    const w = await pipeline({
      rules: [failures(), rule('tests_failed', { severity: 'critical', channels: ['pager'] })],
    });
    await w.send('10:00', 'prepared_table/x', 'prepared_table.tests_failed', { run_id: RUN });
    await w.send('10:01', 'job/dbt', 'failed', { run_id: RUN });
    await w.send('10:03', 'prepared_table/y', 'failed', { run_id: RUN });
    await w.until('11:00');
    expect(w.pages()).toEqual(['10:00:10 trigger prepared_table/x', '10:03:10 trigger prepared_table/y']);
  });

  test('when it recovers within the hold', async () => {
    const w = await pipeline({ resources });
    await w.send('10:00', 'job/b', 'failed');
    await w.send('10:00:05', 'job/b', 'completed');
    expect(w.pages()).toEqual(['10:00:05 trigger job/b', '10:00:05 resolve job/b']);
  });

  test.each([0, 1000])('in a cycle whose members fail %d ms apart', async (gapMs) => {
    const w = await pipeline({ resources: reading({ a: ['c'], b: ['a'], c: ['b'] }) });
    for (const [n, id] of [...'abc'].entries())
      await w.append(at('10:00') + n * gapMs, `job/${id}`, 'failed');
    await w.until('11:00');
    expect(w.pages()).toHaveLength(1);
    const root = w.pages()[0].split(' ').at(-1);
    const named = (await w.incidents()).flatMap(({ explanation }) => explanation.causes);
    expect(named.map(({ resource }) => resource)).toEqual([root, root]);
  });

  test("when the channel refuses the cause's message", async () => {
    const hook = await receiver(({ body }) => [body.data.incident_id === 'i-a' ? 400 : 200]);
    const { driver, send } = await notifier([{ type: 'webhook', url: hook.url }]);
    const explanation = { ...unexplained(), upstream: ['sync/a'], may_have_cause: true };
    await send([...[...'bcd'].map((name) => change('opened', name, { explanation })), change('opened', 'a')]);
    await driver.advance(10_000);
    closeReceivers();
    expect(idsOf(hook)).toEqual(['i-a-opened', 'i-b-opened', 'i-a-opened', 'i-c-opened', 'i-a-opened']);
    expect(hook.requests[3].body.data.folded).toEqual([{ incident_id: 'i-d', resource: 'sync/d' }]);
  });
});

test.each([
  [
    '12 that all read each other',
    12,
    (n) => Array.from({ length: 12 }, (_, other) => `n${other}`).toSpliced(n, 1),
  ],
  ['a chain of 70', 70, (n) => (n > 0 ? [`n${n - 1}`] : [])],
])('%s are one page', async (_, length, inputsOf) => {
  const ids = Array.from({ length }, (_, n) => `n${n}`);
  const w = await pipeline({ resources: reading(Object.fromEntries(ids.map((id, n) => [id, inputsOf(n)]))) });
  for (const id of ids) await w.append('10:00', `job/${id}`, 'failed');
  await w.until('10:30');
  for (const id of ids) await w.append('11:00', `job/${id}`, 'completed');
  await w.until('12:00');
  expect(w.pages().map((page) => page.split(' ')[1])).toEqual(['trigger', 'resolve']);
});

describe('one run', () => {
  test.each([
    ['first', ['job', 'model']],
    ['last', ['model', 'job']],
  ])('is one message about the model, with the job arriving %s', async (_, order) => {
    const w = await pipeline({});
    const fields = {
      job: { run_id: RUN },
      model: { parent_run_id: RUN, inputs: ['job/raw'], ...error('no column') },
    };
    for (const id of order) await w.send('10:00', `job/${id}`, 'failed', fields[id]);
    await w.until('11:00');
    expect(w.slack().map(({ text }) => text)).toEqual(['Critical: job/model failed']);
    expect(JSON.stringify(w.slack())).toContain('In the same run: job/job failed');
    expect(w.pages()).toHaveLength(1);
  });

  test('does not delay an incident that is alone in it, or fold two rules of one resource', async () => {
    const w = await pipeline({ rules: [failures(), failures({ id: 'again' })] });
    await w.send('10:00', 'job/a', 'failed', { run_id: RUN });
    expect(w.pages()).toEqual(['10:00 trigger job/a', '10:00 trigger job/a']);
  });

  test('with a small id folds only the outputs that it failed', async () => {
    const w = await pipeline({});
    await w.send('10:00', 'job/a', 'failed', {
      run_id: 'r7',
      outputs: ['prepared_table/x', 'prepared_table/y'],
    });
    await w.send('10:00', 'job/b', 'failed', { run_id: 'r7' });
    await w.until('11:00');
    expect(w.pages()).toEqual(['10:00 trigger job/a', '10:00 trigger job/b']);
  });
});

test('one input with 5,000 dependants is one message, and one more when they are mended', async () => {
  const w = await pipeline({ rules: [failures({ channels: ['ops'] })] });
  const each = async (time, type) => {
    await w.append(time, 'loader/crm', type);
    const event = (n) =>
      draftEvent({ event_type: `job.${type}`, resource_id: `d${n}`, inputs: ['loader/crm'] });
    await w.driver.appendAt(
      at(time),
      Array.from({ length: 5000 }, (_, n) => eventRecord(event(n))),
    );
  };
  await each('10:00', 'failed');
  await w.until('10:30');
  await w.driver.crash();
  await each('11:00', 'completed');
  await w.until('12:00');
  expect(w.slack().map(({ text }) => text)).toEqual([
    'Critical: loader/crm failed',
    'Recovered: loader/crm, rule failure',
  ]);
  expect(JSON.stringify(w.slack()[0])).toMatch(/Affected downstream \(5000\).*folded into this one \(5000\)/);
  expect(w.signals(/updated/).filter(({ resource_id }) => resource_id === 'crm').length).toBeLessThan(5);
});

test('a recovery tells apart what is still open on its own resource', async () => {
  const resources = [{ type: 'job', id: 'a', schedule: { done_by: '0 11 * * *' } }];
  const w = await pipeline({ resources, rules: [failures(), rule('late')] });
  await w.runs('job/a', 'F');
  await w.until('11:30');
  const failure = (await w.incidents()).find(({ trigger }) => trigger === 'failure');
  await w.command('11:30', failure, 'resolve');
  await w.until('11:31');
  expect(JSON.stringify(w.slack().at(-1))).toContain('unless they recover soon (1): job/a (rule late)');
});

test('a job that is late because a table failed in its run folds into that table', async () => {
  const w = await pipeline({
    resources: [{ type: 'job', id: 'dbt', schedule: { cron: '0 10 * * *', grace: '4h' } }],
    rules: [failures({ scope: { resource_type: 'prepared_table' } }), rule('late', { channels: ['pager'] })],
  });
  await w.send('10:00', 'prepared_table/orders', 'failed', { run_id: RUN });
  await w.send('10:00:01', 'job/dbt', 'failed', { run_id: RUN });
  await w.until('15:00');
  expect(await w.open()).toEqual(['failure prepared_table/orders', 'late job/dbt']);
  expect(w.pages()).toEqual(['10:00:10 trigger prepared_table/orders']);
});
