/** Which of a run's requests, stages and tasks an incident blames. */
import { describe, expect, test } from '@jest/globals';
import { error, pipeline } from './support.js';

const URL = 'https://crm.example/lists';
const request = (status, path = '', fields = {}) => [
  'log.request',
  { attributes: { method: 'GET', url: URL + path, status: String(status) }, ...fields },
];
const QUOTA = ['failed', error('quota is gone')];
const blames = (step) => [`The first to fail was the ${step}`];

async function evidenceAfter(...events) {
  const w = await pipeline({});
  for (const [index, [type, fields]] of events.entries())
    await w.send(`10:${10 + index}`, 'sync/a', type, { run_id: 'r', ...fields });
  return w.evidence('sync/a');
}

describe('an answer that a check for existence gets', () => {
  test.each([404, 409, 412])('%d is not blamed when the run gives another reason', async (status) => {
    expect(await evidenceAfter(request(status), ['stage.load'], QUOTA)).toEqual([]);
  });

  test('nor when it arrives after the failure', async () => {
    expect(await evidenceAfter(QUOTA, request(404, '', { event_time: '10:00' }))).toEqual([]);
  });

  test('nor when a stage gives the reason', async () => {
    expect(await evidenceAfter(request(404), ['stage.load', error('disk full')], ['failed'])).toEqual(
      blames('stage load: disk full'),
    );
  });

  test.each([[{}], [error('HTTP 404')], [error('List not found')], [error(`cannot read ${URL}`)]])(
    'is blamed when the run fails with %j',
    async (fields) => {
      expect(await evidenceAfter(request(404), ['failed', fields])).toEqual(
        blames(`request GET ${URL}: status 404`),
      );
    },
  );

  test('is blamed when its caller calls it an error', async () => {
    expect(await evidenceAfter(request(404, '', error('no list')), QUOTA)).toEqual(
      blames(`request GET ${URL}: no list`),
    );
  });

  test.each(['/0', '/rows'])('many of them leave room for a real failure of %s', async (path) => {
    const checks = [0, 1, 2, 3, 4, 5].map((n) => request(404, `/${n}`));
    expect(await evidenceAfter(...checks, request(503, path), QUOTA)).toEqual(
      blames(`request GET ${URL}${path}: status 503`),
    );
  });
});

describe('a retry that succeeds', () => {
  const busy = error('busy');
  test.each([
    ['request', request(503), request(200)],
    ['stage', ['stage.load', busy], ['stage.load']],
    ['delivery', ['stage.delivery_failed', busy], ['stage.delivered']],
    ['retrying delivery', ['stage.delivery_retrying', busy], ['stage.delivered']],
    ['task', ['failed', { task: 'load', ...busy }], ['completed', { task: 'load' }]],
  ])('clears a %s', async (_, failure, success) => {
    expect(await evidenceAfter(failure, failure, success, QUOTA)).toEqual([]);
  });

  const attempt = (number, status, event_time) => [
    'log.request',
    { event_time, attributes: { ...request(status)[1].attributes, attempt: String(number) } },
  ];

  test('clears a failure that arrives after it', async () => {
    expect(await evidenceAfter(attempt(2, 200, '10:01'), attempt(1, 503, '10:00'), QUOTA)).toEqual([]);
  });

  test('clears a failure that is sent again', async () => {
    const failure = ['stage.load', { event_time: '10:00', ...busy }];
    expect(await evidenceAfter(failure, ['stage.load'], failure, QUOTA)).toEqual([]);
  });

  test('does not clear a failure that happens after it', async () => {
    expect(await evidenceAfter(attempt(2, 200, '10:01'), attempt(1, 503, '10:02'), QUOTA)).toEqual(
      blames(`request GET ${URL}: status 503`),
    );
  });

  test('is not the first attempt of another batch at the same URL', async () => {
    expect(await evidenceAfter(attempt(1, 503, '10:00'), attempt(1, 200, '10:01'), QUOTA)).toEqual(
      blames(`request GET ${URL}: status 503`),
    );
  });

  test('clears nothing at another destination', async () => {
    const failure = ['stage.load', { destination_id: 'crm', ...busy }];
    expect(await evidenceAfter(failure, ['stage.load', { destination_id: 'ads' }], QUOTA)).toEqual(
      blames('stage load: busy'),
    );
  });
});
