import { pino } from 'pino';
import { expect, test } from '@jest/globals';
import { redrive } from '../../src/admin/redrive.js';
import { skipInput } from '../../src/admin/skip.js';
import { KafkaDriver } from '../../src/stream/kafka/driver.js';
import { kafkaSettings } from '../../src/stream/kafka/settings.js';
import { counter, eventsOf, openCluster } from '../stream/cluster.js';
import { atEnd } from '../stream/support.js';
import { eventually } from '../support/wait.js';
import { cli } from '../support/cli.js';

const text = { encode: (value) => Buffer.from(value), decode: String };

/** Counts, and calls `onPoison` for that input. It passes `via X` on to another key as X. */
function poisonable(onPoison) {
  function onInput(step, input) {
    if (input === 'poison') onPoison();
    if (input.startsWith('via ')) step.mail('other', input.slice(4));
    else counter.processor.onInput(step, input);
  }
  return { ...counter, processor: { onInput }, mail: { topic: 'mail', codec: text } };
}

const throwing = poisonable(() => {
  throw new Error('a bug');
});
const failureOf = async (starting) => (await starting).done.catch((error) => error.message);
const commandIn = (message) => message.split('run: pipewatch ')[1].split(' ');

test('a record that throws is named, dead-lettered by the command in the error, and redriven later', async () => {
  const { driver, env, start, signals, deadLetters } = await openCluster({
    topics: ['events', 'signals', 'dead-letters'],
  });
  await driver.append(eventsOf('a', 'poison', 'b'));
  const message = await failureOf(start(throwing));
  expect(message).toContain('cannot handle events/0/1: "a bug"');
  await expect(skipInput(driver, 'g', 'events/0/3')).rejects.toThrow('There is no record at events/0/3');
  await expect(skipInput(driver, 'g', 'events/1/0')).rejects.toThrow('no input in partition 1');
  await expect(skipInput(driver, 'h', 'events/0/1')).rejects.toThrow('The groups are: g');
  expect(await cli(commandIn(message), { env })).toMatchObject({ status: 0, stderr: '' });

  const group = await start(throwing);
  expect(await signals(2)).toEqual(['a#1', 'b#2']);
  expect(await deadLetters(1)).toMatchObject([{ code: 'skipped', offset: 1, value: Buffer.from('poison') }]);
  await group.stop();
  await redrive(driver, {});
  await start(poisonable(() => undefined));
  expect(await signals(3)).toEqual(['a#1', 'b#2', 'poison#3']);
});

test('a message between keys that throws can be skipped too', async () => {
  const { driver, start, signals, deadLetters } = await openCluster({
    topics: ['events', 'signals', 'dead-letters'],
  });
  await driver.append(eventsOf('via poison', 'b'));
  const position = commandIn(await failureOf(start(throwing))).at(-1);
  expect(position).toMatch(/^message\/0\//);
  await skipInput(driver, 'g', position);
  await start(throwing);
  expect(await signals(1)).toEqual(['b#1']);
  expect(await deadLetters(1)).toMatchObject([
    { code: 'skipped', topic: 'mail', value: Buffer.from('poison') },
  ]);
});

test('after two starts without progress, the last line before a record is handled names it', async () => {
  const { driver, env, start } = await openCluster();
  const lines = [];
  const logger = pino({}, { write: (line) => lines.push(JSON.parse(line).msg) });
  const logging = new KafkaDriver(kafkaSettings(env), logger);
  atEnd(() => logging.close());
  const lastWords = [];
  const dying = poisonable(() => {
    lastWords.push(lines.at(-1));
    throw new Error('stands for a death');
  });
  await driver.append(eventsOf('a', 'poison', 'b'));
  for (let life = 0; life < 3; life++) await failureOf(start(dying, {}, logging));
  expect(lastWords).toEqual(['Task restored.', 'Task restored.', 'Handling events/0/1']);
});

test('starts that had nothing to do, and were stopped, are not taken for crashes', async () => {
  const { driver, env, start, signals } = await openCluster();
  const lines = [];
  const logger = pino({}, { write: (line) => lines.push(JSON.parse(line).msg) });
  const logging = new KafkaDriver(kafkaSettings(env), logger);
  atEnd(() => logging.close());
  await driver.append(eventsOf('a'));
  const life = async (positions) => {
    lines.length = 0;
    const group = await start({ ...throwing, sink: { write: async () => [], positions } }, {}, logging);
    await signals(1);
    await eventually(() => {
      const { tasks } = group.status();
      return tasks.length > 0 && tasks.every(({ lagRecords }) => lagRecords.events === 0);
    });
    await group.stop();
  };
  for (let count = 0; count < 3; count++) await life(undefined);
  // A sink that has lost its rows, so that the record is read again.
  await life(async () => ({}));
  expect(lines.filter((line) => line.startsWith('Handling'))).toEqual([]);
});
