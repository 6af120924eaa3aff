import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { readOpenIncidents, readResources } from '../../src/incidents/inspect.js';
import { INCIDENTS_SETTINGS, incidentsTopology } from '../../src/incidents/topology.js';
import { parseConfigFile } from '../../src/model/config/file.js';
import { offlineRecords } from '../../src/model/config/offline.js';
import { draftEvent } from '../../src/model/event.js';
import { notificationCodec } from '../../src/avro/codecs.js';
import { eventDecoder, eventRecord } from '../../src/stream/events.js';
import { cli } from '../support/cli.js';
import { openDriver, testEnv } from '../support/kafka.js';
import { eventually } from '../support/wait.js';

const RULES = `
rules: [{id: broken, trigger: {type: failure}, channels: [ops]}]
resources: [{type: sync, id: a/b, schedule: {every: 6h}}]`;

test('an operator lists, mutes, resolves, pauses and deletes through the command line', async () => {
  const env = testEnv();
  const driver = await openDriver(env);
  const service = await driver.start(incidentsTopology(eventDecoder()), INCIDENTS_SETTINGS);
  const run = async (...args) => {
    const { status, stdout, stderr } = await cli(args, { env });
    expect([status, stderr]).toEqual([0, '']);
    return stdout;
  };
  const resource = async () => (await readResources(driver, 'incidents', () => true))[0];
  try {
    const config = offlineRecords([parseConfigFile(Buffer.from(RULES), 'team.yaml')]);
    await driver.append([...config].map(([key, { value }]) => ({ topic: 'config', key, value })));
    await driver.append([
      eventRecord(draftEvent({ event_type: 'sync.failed', resource_id: 'a/b', run_id: 'r1' })),
    ]);
    await eventually(async () => expect(await readOpenIncidents(driver)).toHaveLength(1));

    const id = /^(\w{8}) +default +broken +sync\/a\/b /m.exec(await run('incidents'))[1];
    await run('incidents', 'mute', id, '--for', '1d');
    await run('incidents', 'resolve', id, '--by', 'on-call', '--note', 'known');
    await run('resources', 'pause', 'sync/a/b');
    await eventually(async () =>
      expect(await resource()).toMatchObject({ conditions: ['failed', 'paused'], incidents: [] }),
    );
    expect(await run('resources', 'show', 'sync/a/b')).toMatch(
      /Schedule +every 6h[^]*Mutes +broken[^]*failed +\S+Z +The last run failed[^]*r1 +failed/,
    );

    await run('incidents', 'unmute', id);
    await eventually(async () => expect((await resource()).mutes).toEqual([]));
    await run('resources', 'flag-reset', 'sync/a/b', '--destination', 'ads', '--by', 'on-call');
    const events = [];
    for await (const record of driver.read('events')) events.push(eventDecoder()(record).input);
    expect(events.find(({ event_type }) => event_type === 'resource.reset_requested')).toMatchObject({
      destination_id: 'ads',
      actor: 'on-call',
    });
    expect(await run('resources', 'delete', 'sync/a/b')).toContain('The configuration still names it');
    await eventually(async () => expect(await resource()).toBeUndefined());

    const told = [];
    for await (const { value } of driver.read('notifications')) told.push(notificationCodec.decode(value));
    expect(told).toMatchObject([
      { change: 'opened' },
      { resolution: 'manual', actor: 'on-call', note: 'known' },
    ]);

    const draft = join(env.PIPEWATCH_DATA, 'draft.yaml');
    writeFileSync(draft, RULES.replace(', channels: [ops]', ''));
    const replayed = await cli(['replay', '--from-topic', '--since', '1h', '--config', draft], { env });
    expect([replayed.status, replayed.stderr]).toEqual([0, 'broken: 1 incident\n']);
  } finally {
    await service.stop();
    await driver.close();
  }
}, 300_000);
