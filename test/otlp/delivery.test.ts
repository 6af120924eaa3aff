import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { HOUR } from '../../src/model/time.js';
import { OtlpClient } from '../../src/otlp/target/client.js';
import { resolveTarget } from '../../src/otlp/target/resolve.js';
import { event, onCleanup, startBridge } from './harness.js';
import { startReceiver } from './receiver.js';

const note = (message) => event('log.message', '10:29', { message });
const notes = (count) => Array.from({ length: count }, (_, n) => note(`note ${n}`));
const ended = (clock, run_id) => event('sync.completed', clock, { run_id, metrics: { duration_ms: 1 } });
const dropped = (bridge, signal, reason) =>
  bridge.total('pipewatch.otlp.dropped', { 'pipewatch.signal': signal, 'pipewatch.reason': reason });
const onLogs = (answer) => (call) => (call.path === '/v1/logs' ? answer(call) : undefined);

test.each([429, 502, 503, 504, 'hang up', 'hang'])(
  'after %s the rest of the batch is sent, and nothing twice',
  async (fault) => {
    const bridge = await startBridge({ timeout: fault === 'hang' ? '3s' : '1m' });
    const answer = typeof fault === 'number' ? { status: fault } : fault;
    bridge.receiver.answer = () => (bridge.receiver.calls.length === 1 ? answer : undefined);
    await bridge.send(notes(1010));
    await bridge.driver.settle();
    expect(bridge.logs().map(({ body }) => body)).toEqual(notes(1010).map(({ message }) => message));
    expect(bridge.receiver.calls).toHaveLength(3);
  },
);

test('Retry-After reaches the runtime, as seconds or as a date', async () => {
  const receiver = await startReceiver();
  const client = new OtlpClient(
    resolveTarget({ endpoint: receiver.url, compression: 'none' }, {}).routes.logs,
  );
  onCleanup(() => (client.close(), receiver.close()));
  const wait = (value) => {
    receiver.answer = () => ({ status: 429, headers: { 'retry-after': value } });
    return client.post(Buffer.alloc(0), new AbortController().signal).catch((error) => error.retryAfterMs);
  };
  expect(await wait('7')).toBe(7000);
  expect(await wait(new Date(Date.now() + 24 * HOUR).toUTCString())).toBe(HOUR);
  expect(await wait('soon')).toBeUndefined();
});

test.each([401, 403, 404, 301])('a %s stalls loudly, shows no key and drops nothing', async (status) => {
  const bridge = await startBridge({ preset: 'new-relic', key: 'secret-key' });
  bridge.receiver.answer = ({ headers }) => ({ status, body: `bad key ${headers['api-key']}` });
  await bridge.send(note('kept'));
  expect(bridge.said[0]).toMatchObject({
    level: 50,
    msg: expect.stringContaining(`answered ${status} bad key REDACTED`),
  });
  expect(JSON.stringify(bridge.said)).not.toContain('secret-key');

  await bridge.driver.crash();
  bridge.receiver.answer = () => undefined;
  await bridge.driver.settle();
  expect(bridge.logs()).toMatchObject([{ body: 'kept' }]);
  expect(bridge.driver.records('dead-letters')).toEqual([]);
});

test('a password that begins with the user name is hidden whole', async () => {
  const receiver = await startReceiver();
  const endpoint = receiver.url.replace('://', '://admin:admin-s3cret@');
  const client = new OtlpClient(resolveTarget({ endpoint, compression: 'none' }, {}).routes.logs);
  onCleanup(() => (client.close(), receiver.close()));
  receiver.answer = () => ({ status: 401, body: 'bad password admin-s3cret for admin' });
  await expect(client.post(Buffer.alloc(0), new AbortController().signal)).rejects.toThrow(
    'answered 401 bad password REDACTED for REDACTED.',
  );
});

test('a 413 splits the request', async () => {
  const bridge = await startBridge({ compression: 'none' });
  bridge.receiver.answer = ({ size }) => (size > 10_000 ? { status: 413 } : undefined);
  await bridge.send(notes(100));
  expect(bridge.logs()).toHaveLength(100);
});

test('a 400 dead-letters only the event that caused it', async () => {
  const bridge = await startBridge();
  bridge.receiver.answer = onLogs(({ bytes }) =>
    bytes.includes('poison') ? { status: 400, body: 'no thanks' } : undefined,
  );
  await bridge.send(notes(30), note('poison'), notes(30));
  expect(bridge.logs()).toHaveLength(60);
  const letters = bridge.driver.records('dead-letters').map(({ value }) => String(value));
  expect(letters).toEqual([expect.stringMatching(/poison/)]);
  expect(letters[0]).toContain('answered 400 no thanks');
  expect(dropped(bridge, 'logs', 'refused')).toBe(1);
});

test.each([
  [500, 1],
  [400, 65],
])(
  'a target that answers only %s gets %s requests, and the events are dead-lettered',
  async (status, requests) => {
    const bridge = await startBridge({ signals: ['logs'] });
    bridge.receiver.answer = () => ({ status });
    await bridge.send(notes(200));
    expect(bridge.receiver.calls).toHaveLength(requests);
    expect(bridge.driver.records('dead-letters')).toHaveLength(200);
  },
);

test.each([
  ['http/json', JSON.stringify({ partialSuccess: { rejectedLogRecords: '2', errorMessage: 'quota' } })],
  ['http/protobuf', Buffer.from('\x0a\x09\x08\x02\x12\x05quota', 'latin1')],
])('a partial success in %s is shown and not retried', async (protocol, body) => {
  const bridge = await startBridge({ protocol });
  bridge.receiver.answer = onLogs(() => ({ status: 200, body }));
  await bridge.send(notes(5));
  expect(bridge.receiver.calls.map(({ path }) => path)).toEqual(['/v1/logs', '/v1/metrics']);
  expect(bridge.receiver.calls[1].bytes.includes('pipewatch.otlp.dropped')).toBe(true);
  expect(bridge.said).toMatchObject([
    { reason: 'rejected', count: 2, msg: expect.stringContaining('quota') },
  ]);
});

test("New Relic's limits are kept: request size, value length and the age of spans", async () => {
  const bridge = await startBridge({ preset: 'new-relic', key: 'k' });
  const large = () =>
    event('log.message', '10:29', {
      message: randomBytes(45_000).toString('base64'),
      attributes: { sql: 'é'.repeat(9000) },
    });
  await bridge.send(Array.from({ length: 40 }, large), ended('10:09', 'old'), ended('10:11', 'new'));

  expect(bridge.logs()).toHaveLength(42);
  expect(Math.max(...bridge.receiver.calls.map(({ size }) => size))).toBeLessThanOrEqual(1_000_000);
  expect(Buffer.byteLength(bridge.logs()[0].attributes['pipewatch.attribute.sql'])).toBe(4095);
  expect(bridge.spans()).toMatchObject([{ attributes: { 'pipewatch.run.id': 'new' } }]);
  expect(dropped(bridge, 'traces', 'too_old')).toBe(1);
  expect(bridge.total('pipewatch.runs')).toBe(2);
});

test('counts that waited past the age that Datadog takes are sent as of now', async () => {
  const bridge = await startBridge({ preset: 'datadog', key: 'k' });
  bridge.receiver.answer = ({ path }) => (path === '/v1/metrics' ? { status: 503 } : undefined);
  await bridge.send(ended('10:29', 'a'));
  bridge.driver.now = Date.now() + 2 * HOUR;
  bridge.receiver.answer = () => undefined;
  await bridge.driver.settle();
  expect(bridge.points('pipewatch.runs')).toMatchObject([{ value: 1, time: bridge.driver.now }]);
});

test('TLS checks the server, and presents a client certificate', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'pipewatch-tls-'));
  onCleanup(() => rmSync(folder, { recursive: true }));
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folder, name));
  const request =
    'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const tls = { cert: readFileSync(cert), key: readFileSync(key), ca: readFileSync(cert), requestCert: true };

  const delivered = async (files) => {
    const bridge = await startBridge({ tls: files }, { tls });
    await bridge.send(note('private'));
    return bridge.logs().length;
  };
  expect(await delivered({ ca: cert, cert, key })).toBe(1);
  expect(await delivered({ cert, key })).toBe(0);
  expect(await delivered({ ca: cert })).toBe(0);
});
