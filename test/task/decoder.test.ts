import { expect, test } from '@jest/globals';
import { BadInput } from '../../src/model/errors.js';
import { readState } from '../../src/stream/changelog.js';
import { deadLetterCodec } from '../../src/stream/dead-letters.js';
import { keyOn, record, watchdog, world } from './watchdog.js';

const key = keyOn(0);

/** Counts a key's inputs. At one with `reset` it forgets the key, and sends it a message. */
function counter(prefetched = []) {
  const decode = (record) => {
    const decoded = watchdog.decode(record);
    if (decoded.input.bad) throw new BadInput('malformed', 'It is bad.');
    if (decoded.input.poison) throw new TypeError('It is poison.');
    return decoded;
  };
  const onInput = (step, { reset }) => {
    if (reset) step.forget();
    else step.save((step.state ?? 0) + 1);
    if (reset) step.mail(step.key, {});
    step.memo = step.key;
    step.emit(`${step.state}`);
  };
  return { ...watchdog, decode, processor: { onInput, prefetch: (memos) => prefetched.push(...memos) } };
}

test('a record finds the state that its key has now, though it had another when the record was decoded', async () => {
  const { driver, start, send, barks } = world();
  const prefetched = [];
  await start(counter(prefetched), { maxRecords: 1 });
  await send(20_000, { key });
  await driver.settle();
  await send(21_000, { key, reset: true }, { key }, { key });
  await driver.settle();
  await send(22_000, { key });
  await driver.settle();
  expect(barks()).toEqual(['1', 'undefined', '1', '2', '3', '4']);
  expect((await readState(driver, 'test', watchdog.state)).get(key).state).toBe(4);
  expect(prefetched).toEqual([key, key]);
});

test('a bad record among good ones is dead-lettered once, in its turn', async () => {
  const { driver, start, send, barks } = world();
  await start(counter());
  await send(20_000, { key }, { key, bad: true }, { key }, { key, bad: true }, { key, bad: true }, { key });
  await driver.settle();
  expect(barks()).toEqual(['1', '2', '3']);
  const letters = driver.records('dead-letters').map(({ value }) => deadLetterCodec.decode(value));
  expect(letters.map(({ offset }) => offset)).toEqual([1, 3, 4]);
});

test('a record that breaks the decoder is named, and not the one before it', async () => {
  const { driver, start, send } = world();
  await start(counter());
  await send(20_000, { key }, { key }, { key, poison: true });
  await expect(driver.settle()).rejects.toThrow('cannot handle events/0/2');
});

test('each record is decoded once, though two topics take turns and some records are bad', async () => {
  const { driver, start, barks } = world();
  const topology = counter();
  let decoded = 0;
  const decode = (next) => {
    decoded++;
    return topology.decode(next);
  };
  for (let index = 0; index < 40; index++)
    await driver.appendAt(20_000 + index, [
      { ...record({ key, bad: index % 5 === 3 }), topic: index % 2 ? 'signals' : 'events' },
    ]);
  await start({ ...topology, decode }, { topics: ['events', 'signals'] });
  await driver.settle();
  expect(barks()).toHaveLength(32);
  expect(decoded).toBe(40);
});
