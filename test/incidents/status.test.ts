import fc from 'fast-check';
import { AvroCodec } from '../../src/avro/codec.js';
import { resourceCodec } from '../../src/avro/codecs.js';
import { TrackedRun } from '../../src/incidents/runs/run.js';
import { RunTable } from '../../src/incidents/runs/table.js';
import { stateCodecs } from '../../src/incidents/state-codecs.js';
import { at, clock, rule, world } from './world.js';

const records = (w, path) =>
  w.driver
    .records('resources')
    .filter(({ key }) => String(key) === `default/${path}`)
    .map(({ value }) => value && resourceCodec.decode(value));
const spell = ({ type, destination_id }) => (destination_id ? `${type} at ${destination_id}` : type);
const conditions = (w, path) => records(w, path).at(-1).conditions.map(spell);

describe('the resources topic', () => {
  test('is written when something changes, and not for each run or restart', async () => {
    const w = await world();
    await w.runs('sync/a', 'SSSFFSS', '10:00', { error: { type: null, message: 'no token', stack: null } });
    await w.stop();
    await w.start();
    await w.runs('sync/a', 'SS', '11:00');
    const said = (it) => it.conditions.map(({ reason, since }) => `${reason} since ${clock(since)}`);
    const failed = ['The last run failed: no token since 10:03'];
    expect(records(w, 'sync/a').map((it) => [clock(it.updated_at), said(it)])).toEqual([
      ['10:00', []],
      ['10:03', failed],
      ['10:04', failed],
      ['10:05', []],
    ]);
  });

  test('has the latest labels, when earlier ones come back', async () => {
    const w = await world();
    for (const [index, team] of ['a', 'a', 'a', 'b', 'a'].entries())
      await w.runs('sync/a', 'S', `10:0${index}`, { labels: { team } });
    expect(records(w, 'sync/a').map(({ labels }) => labels.team)).toEqual(['a', 'b', 'a']);
  });

  test('takes no label from a late event, though the later ones only repeated theirs', async () => {
    const w = await world();
    await w.runs('sync/a', 'SSSS', '10:00', { labels: { team: 'a' } });
    await w.runs('sync/a', 'S', '10:10', { labels: { team: 'b' }, event_time: '10:02' });
    expect(records(w, 'sync/a').at(-1).labels).toEqual({ team: 'a' });
  });

  test('has settings, lineage, owner and mutes, and a tombstone for a deleted resource', async () => {
    const named = {
      type: 'job',
      id: 'a',
      labels: { owner: 'finance' },
      sla: '1h',
      schedule: { every: '1d', grace: '1h' },
    };
    const w = await world({ rules: [rule('failure')], resources: [named] });
    expect(records(w, 'job/a')).toMatchObject([{ owner: 'finance', has_completed: false }]);
    await w.send('10:00', 'job/a', 'completed', { inputs: ['loader/x'], outputs: ['prepared_table/y'] });
    await w.send('10:01', 'job/a', 'failed');
    await w.command('10:02', (await w.incidents())[0], 'mute');
    expect(records(w, 'job/a').at(-1)).toMatchObject({
      has_completed: true,
      inputs: ['loader/x'],
      outputs: ['prepared_table/y'],
      mutes: [{ rule_id: 'failure', actor: 'on-call', until: null }],
      settings: { sla_ms: 3_600_000, schedules: [{ every_ms: 86_400_000, grace_ms: 3_600_000 }] },
    });
    await w.send('10:03', 'job/a', 'resource.deleted');
    expect(records(w, 'job/a').at(-1)).toBeNull();
  });

  test('times an SLA from the arrival of the start, with no rule', async () => {
    const w = await world({ resources: [{ type: 'job', id: 'a', sla: '10m' }] });
    await w.send('10:00', 'job/a', 'started', { run_id: 'r', event_time: '09:55' });
    await w.until(at('10:10') - 1);
    expect(conditions(w, 'job/a')).toEqual([]);
    await w.until('10:11');
    expect(conditions(w, 'job/a')).toEqual(['slow']);
  });

  test("a destination's failure outlasts the runs of other destinations", async () => {
    const w = await world();
    await w.send('09:00', 'sync/a', 'failed', { run_id: 'r', destination_id: 'ads' });
    await w.runs('sync/a', 'S'.repeat(30), '10:00', { destination_id: 'crm' });
    expect(conditions(w, 'sync/a')).toEqual(['destination_failed', 'failed at ads']);
    await w.runs('sync/a', 'S', '11:00', { destination_id: 'ads', metrics: { rows_written: 0 } });
    expect(conditions(w, 'sync/a')).toEqual(['empty', 'empty at ads']);
  });
});

test('an incident that opens again in the same instant, on the same run, has a new id', async () => {
  const w = await world({ rules: [rule('failure')] });
  const send = (type, fields) => w.append('10:00', 'sync/a', type, { run_id: 'next', ...fields });
  await send('failed', { run_id: 'first', event_time: '09:59' });
  await send('completed', { destination_id: 'crm' });
  await send('started', { destination_id: 'ads' });
  await w.until('10:01');
  const ids = w.signals(/opened/).map(({ attributes }) => attributes.incident_id);
  expect([ids.length, new Set(ids).size]).toEqual([2, 2]);
});

describe('a run is restored as it was stored', () => {
  const runType = AvroCodec.load('resource-entry').type.field('run').type.types[1];
  const stored = (run) => Object.fromEntries(runType.fields.map(({ name }) => [name, run[name]]));
  const ordinary = (fields) => Object.assign(new TrackedRun('r', 1000), { slot: 3, time: 900 }, fields);

  function restored(run) {
    const table = new RunTable();
    // Over another run's row, of which nothing may be left.
    table.write(ordinary({ stalled: true }));
    table.write(ordinary({ run_id: 'other', event_id: 'other' }));
    table.write(run);
    const bytes = stateCodecs.entry.encode(run);
    new RunTable().write(ordinary());
    return [table.read(3), stateCodecs.entry.decode(bytes)].map(stored);
  }

  test('whichever field of the schema is unusual', () => {
    const unusual = (type) => {
      const [kind] = type.typeName.split(':');
      if (kind === 'union') return unusual(type.types[1]);
      if (kind === 'array') return [unusual(type.itemsType)];
      if (kind === 'record') return Object.fromEntries(type.fields.map((it) => [it.name, unusual(it.type)]));
      return { boolean: true, string: 'x', double: 7.5, enum: type.symbols?.at(-1) }[kind] ?? 7;
    };
    for (const { name, type } of runType.fields) {
      const run = ordinary({ [name]: unusual(type) });
      expect(restored(run)).toEqual([stored(run), stored(run)]);
    }
  });

  test('in its short form, with any ids', () => {
    const id = fc.oneof(
      fc.uuid(),
      fc.uuid().map((it) => it.toUpperCase()),
      fc
        .tuple(fc.uuid(), fc.nat(35), fc.constantFrom('g', '-', '0', 'é'))
        .map(([it, at, char]) => it.slice(0, at) + char + it.slice(at + 1)),
      fc.string({ minLength: 36, maxLength: 36 }),
      fc.string(),
    );
    const statuses = fc.constantFrom(...runType.field('status').type.symbols);
    const property = fc.property(
      id,
      id,
      statuses,
      fc.option(fc.nat()),
      (run_id, event_id, status, volume) => {
        const run = ordinary({ run_id, event_id, status, volume, started_at: 500, labelled_at: 950 });
        const expected = stored(run);
        expect(new RunTable().write(run)).toBe('row');
        expect(restored(run)).toEqual([expected, expected]);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
