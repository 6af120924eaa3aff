import { describe, expect, test } from '@jest/globals';
import { HOUR } from '../../src/model/time.js';
import { at, rule, world } from './world.js';

const failing = (more = {}) => ({ rules: [rule('failure', more)] });

describe('told once', () => {
  test('48 failures in a row are one message with a count of 48', async () => {
    const w = await world(failing());
    await w.runs('sync/a', 'F'.repeat(30));
    await w.driver.crash();
    await w.runs('sync/a', 'F'.repeat(18), '11:00');
    expect(w.told()).toEqual(['10:00 ops opened sync/a']);
    expect(await w.incidents()).toMatchObject([{ occurrences: 48, opened_at: at('10:00') }]);
    expect(w.concluded()).toEqual(['10:02 run.consecutive_failures sync/a']);
    expect(new Set(w.signals().map((signal) => signal.event_id)).size).toBe(49);
  });

  test('fail, succeed, fail is two incidents', async () => {
    const w = await world(failing());
    await w.runs('sync/a', 'FSF');
    expect(w.story()).toEqual(['10:00 opened failure', '10:01 recovered failure', '10:02 opened failure']);
    expect(new Set(w.notifications().map(({ incident }) => incident.incident_id)).size).toBe(2);
    expect(w.driver.records('incidents').map(({ value }) => value !== null)).toEqual([true, false, true]);
  });

  test('with recover_after 2, F S F S F S S is one opening and one recovery', async () => {
    const w = await world(failing({ recover_after: 2 }));
    await w.runs('sync/a', 'FSFSFSS');
    expect(w.told()).toEqual(['10:00 ops opened sync/a', '10:06 ops resolved sync/a']);
    expect(w.notifications()[1].incident.occurrences).toBe(3);
  });

  test('an incident outlasts the runs that opened it', async () => {
    const w = await world(failing());
    await w.runs('sync/a', `F${'K'.repeat(40)}S`);
    expect(w.story()).toEqual(['10:00 opened failure', '10:41 recovered failure']);
  });

  test.each([1, 2])(
    'with for 10m and recover_after %i, a retry within it tells nobody',
    async (recover_after) => {
      const w = await world(failing({ for: '10m', recover_after }));
      await w.send('10:00', 'sync/a', 'failed', { run_id: '1' });
      await w.send('10:05', 'sync/a', 'completed', { run_id: '2' });
      await w.send('11:00', 'sync/b', 'failed', { run_id: '1' });
      await w.until(at('11:10') - 1);
      expect(w.signals()).toEqual([]);
      await w.driver.crash();
      await w.driver.advance(1);
      expect(w.told()).toEqual(['11:10 ops opened sync/b']);
      expect(await w.incidents()).toMatchObject([{ since: at('11:00'), opened_at: at('11:10') }]);
    },
  );

  test('an incident says what broke, the error cut short, and where to look', async () => {
    const w = await world(failing({ severity: 'critical', runbook: 'https://wiki.example/sync' }));
    await w.send('10:00', 'sync/a', 'failed', {
      run_id: 'r7',
      resource_name: 'CRM accounts',
      labels: { team: 'sales' },
      url: 'https://app.example/r7',
      error: { type: 'rate_limit', message: 'é'.repeat(20_000), stack: 'at x' },
    });
    const [incident] = await w.incidents();
    expect(incident).toMatchObject({
      summary: 'CRM accounts failed',
      severity: 'critical',
      run_id: 'r7',
      error_type: 'rate_limit',
      url: 'https://app.example/r7',
      runbook: 'https://wiki.example/sync',
      labels: { team: 'sales' },
    });
    expect(Buffer.byteLength(incident.error_message)).toBeLessThanOrEqual(2048);
    const [{ attributes, metrics, labels }] = w.signals();
    const { incident_id } = incident;
    expect(attributes).toEqual({
      channels: '["ops"]',
      incident_id,
      rule_id: 'failure',
      severity: 'critical',
      trigger: 'failure',
      likely_cause: 'No evidence of a cause so far',
    });
    expect([metrics, labels]).toEqual([{ occurrences: 1 }, { team: 'sales' }]);
  });

  test.each([{ trigger: 'backfill' }, { historical: true }])(
    '%j neither opens nor resolves',
    async (kind) => {
      const w = await world({
        ...failing(),
        resources: [{ scope: { resource_ids: ['b'] }, schedule: { every: '1h' } }],
      });
      await w.runs('sync/a', 'F', '09:00');
      await w.runs('sync/a', 'S'.repeat(30), '10:00', kind);
      await w.runs('sync/b', 'F', '11:00', kind);
      await w.send('11:05', 'sync/b', 'started', kind);
      await w.until('72h');
      expect(w.story()).toEqual(['09:00 opened failure']);
      expect(w.concluded()).toEqual([]);
    },
  );

  test('a run is a backfill if any of its events says so', async () => {
    const w = await world(failing());
    await w.send('10:00', 'job/a', 'started', { run_id: '1', trigger: 'backfill' });
    await w.send('10:01', 'job/a', 'failed', { run_id: '1' });
    await w.send('10:02', 'job/a', 'failed', { run_id: '2' });
    await w.send('10:03', 'job/a', 'started', { run_id: '2', trigger: 'backfill', event_time: '10:00' });
    expect(w.story()).toEqual(['10:02 opened failure', '10:03 retracted failure']);
  });
});

describe('people', () => {
  test('resolved by hand, then a clean run: one recovery in all', async () => {
    const w = await world(failing({ recover_after: 2 }));
    await w.runs('sync/a', 'F');
    const [incident] = await w.incidents();
    await w.command('10:10', incident, 'resolve', { note: 'fixed upstream' });
    await w.command('10:11', incident, 'resolve');
    await w.runs('sync/a', 'KSS', '10:20');
    expect(w.story()).toEqual(['10:00 opened failure', '10:10 manual failure']);
    expect(w.notifications().slice(1)).toMatchObject([
      { resolution: 'manual', actor: 'on-call', note: 'fixed upstream' },
    ]);
    expect(w.signals().at(-1)).toMatchObject({ actor: 'on-call', message: 'fixed upstream' });
  });

  test('after that, a new failure opens a new incident, which the old command leaves alone', async () => {
    const w = await world(failing());
    await w.runs('sync/a', 'FF');
    const [incident] = await w.incidents();
    await w.command('10:10', incident, 'resolve');
    await w.runs('sync/a', 'F', '10:20');
    await w.command('10:30', incident, 'resolve');
    expect(await w.incidents()).toMatchObject([{ occurrences: 1, opened_at: at('10:20') }]);
  });

  test('whoever heard the opening hears the recovery, muted or not', async () => {
    const w = await world(failing());
    await w.runs('sync/a', 'F');
    await w.command('10:05', (await w.incidents())[0], 'mute', { duration_ms: HOUR });
    expect(await w.incidents()).toMatchObject([{ muted: true, muted_until: at('11:05') }]);
    await w.runs('sync/a', 'SFSF', '10:10');
    await w.until('12:00');
    expect(w.told()).toEqual([
      '10:00 ops opened sync/a',
      '10:10 ops resolved sync/a',
      '11:05 ops opened sync/a',
    ]);
    expect(w.concluded(/muted/)).toEqual(['10:05 incident.muted sync/a', '11:05 incident.unmuted sync/a']);
  });

  test('an indefinite mute lasts until it is lifted', async () => {
    const w = await world(failing());
    await w.runs('sync/a', 'F');
    const [incident] = await w.incidents();
    await w.command('10:05', incident, 'mute');
    await w.runs('sync/a', 'SF', '10:10');
    await w.command('2026-06-01', incident, 'unmute');
    expect(w.told().slice(2)).toEqual(['2026-06-01T00:00 ops opened sync/a']);
  });

  test('an acknowledgement goes to PagerDuty, once', async () => {
    const w = await world(failing({ channels: ['ops', 'pager'] }));
    await w.runs('sync/a', 'F');
    const [incident] = await w.incidents();
    await w.command('10:05', incident, 'acknowledge');
    await w.command('10:06', incident, 'acknowledge', { actor: 'second' });
    expect(w.told().filter((line) => line.includes('ack'))).toEqual(['10:05 pager acknowledged sync/a']);
    expect(await w.incidents()).toMatchObject([{ acknowledged_by: 'on-call' }]);
  });

  test.each([
    { start: '2026-03-02T09:00:00Z', end: '2026-03-02T11:00:00Z' },
    { cron: '0 9 * * 1', duration: '2h' },
  ])('A and B fail in the window %j and B recovers: A is announced at its end', async (window) => {
    const w = await world({ ...failing(), maintenance: [{ id: 'upgrade', ...window }] });
    await w.runs('sync/c', 'F', '08:00');
    await w.runs('sync/a', 'F');
    await w.runs('sync/b', 'FS', '10:10');
    await w.runs('sync/c', 'S', '10:30');
    await w.driver.crash();
    await w.until('12:00');
    expect(w.told()).toEqual([
      '08:00 ops opened sync/c',
      '10:30 ops resolved sync/c',
      '11:00 ops opened sync/a',
    ]);
  });

  test('removing a window announces what it held', async () => {
    const w = await world({ ...failing(), maintenance: [{ id: 'w', start: '2026-03-02', duration: '7d' }] });
    await w.runs('sync/a', 'F');
    await w.until('10:30');
    await w.apply(failing());
    expect(w.told()).toEqual(['10:30 ops opened sync/a']);
  });
});

describe('editing a rule', () => {
  const edited = async (rules) => {
    const w = await world(failing());
    await w.runs('sync/a', 'FF');
    await w.until('11:00');
    await w.apply({ rules });
    return w;
  };

  test('that is not this one changes nothing', async () => {
    const w = await edited([rule('failure'), rule('drift')]);
    expect(w.concluded(/./)).toEqual(['10:00 incident.opened sync/a', '10:01 incident.updated sync/a']);
  });

  test.each([
    ['removed', []],
    ['out of scope', [rule('failure', { scope: { resource_type: 'job' } })]],
    ['no longer met', [rule({ type: 'failure', consecutive: 3 })]],
    ['of another type', [rule('drift', { id: 'failure' })]],
  ])('so that it is %s resolves its incident', async (_, rules) => {
    const w = await edited(rules);
    expect(w.story()).toEqual(['10:00 opened failure', '11:00 rule_changed failure']);
    expect(w.told()).toEqual(['10:00 ops opened sync/a', '11:00 ops resolved sync/a']);
  });

  test('so that it still holds keeps the incident and pages nobody', async () => {
    const w = await edited([rule({ type: 'failure', consecutive: 2 }, { severity: 'critical' })]);
    expect(await w.incidents()).toMatchObject([{ severity: 'critical', opened_at: at('10:00') }]);
    expect(w.told()).toHaveLength(1);
  });

  test('to other channels tells the new ones, and all hear the recovery', async () => {
    const w = await edited([rule('failure', { channels: ['data'] })]);
    await w.runs('sync/a', 'S', '12:00');
    expect(w.told().sort()).toEqual([
      '10:00 ops opened sync/a',
      '11:00 data opened sync/a',
      '12:00 data resolved sync/a',
      '12:00 ops resolved sync/a',
    ]);
  });

  test('a new one opens on what is broken now, and not on what is mending', async () => {
    const w = await world();
    await w.runs('sync/broken', 'F');
    await w.runs('sync/mending', 'FS', '10:10');
    await w.until('11:00');
    await w.apply(failing({ recover_after: 3 }));
    await w.runs('sync/mending', 'S', '12:00');
    expect(w.told()).toEqual(['11:00 ops opened sync/broken']);
  });
});

describe('labels', () => {
  const sales = failing({ scope: { labels: { team: 'sales' } } });

  test('stick, and a late event does not take one back', async () => {
    const w = await world(sales);
    await w.send('10:00', 'sync/a', 'started', { run_id: '1', labels: { team: 'sales' } });
    await w.send('10:01', 'sync/a', 'log.message', {
      event_time: '09:00',
      labels: { team: 'old', tier: '1' },
    });
    await w.send('10:02', 'sync/a', 'failed', { run_id: '1' });
    expect(await w.incidents()).toMatchObject([{ labels: { team: 'sales', tier: '1' } }]);
  });

  test('that come with the mending run page nobody for the old failure', async () => {
    const w = await world(sales);
    await w.runs('sync/a', 'F');
    await w.runs('sync/a', 'S', '11:00', { labels: { team: 'sales' } });
    expect(w.story()).toEqual([]);
  });

  test('from configuration are announced at first sight and when they change', async () => {
    const labelled = (team) => ({ resources: [{ scope: { resource_type: 'sync' }, labels: { team } }] });
    const w = await world(labelled('sales'));
    await w.runs('sync/a', 'SS', '10:00', { labels: { tier: '1' } });
    await w.apply({ ...labelled('sales'), ...failing() });
    await w.apply(labelled('growth'));
    expect(w.signals().map(({ event_type, labels }) => [event_type, labels])).toEqual([
      ['resource.changed', { tier: '1', team: 'sales' }],
      ['resource.changed', { tier: '1', team: 'growth' }],
    ]);
  });
});

test('a deleted resource resolves its incidents and frees its state', async () => {
  const w = await world(failing());
  await w.runs('sync/a', 'F'.repeat(30), '10:00', { message: 'no', inputs: ['loader/l'] });
  await w.send('11:00', 'sync/a', 'completed', { run_id: 'x', event_time: '10:20', inputs: ['loader/l'] });
  // The resource, its input, and the key of its error.
  expect((await w.state()).size).toBe(3);
  await w.send('12:00', 'sync/a', 'resource.deleted');
  expect(w.story()).toEqual(['10:00 opened failure', '12:00 resource_deleted failure']);
  expect((await w.state()).size).toBe(0);
});

test('state does not grow with use', async () => {
  const w = await world(failing());
  const size = () => w.driver.records('incidents.state').reduce((sum, { value }) => sum + value.length, 0);
  const fields = {
    error: { type: 'x', message: 'm'.repeat(500), stack: null },
    outputs: ['prepared_table/t'],
  };
  await w.runs('job/a', 'FS'.repeat(30), '10:00', fields);
  const early = size();
  await w.runs('job/a', 'FS'.repeat(150), '12:00', fields);
  expect(size()).toBeLessThan(early * 1.1);
});

describe('a stream that crashes four times in ten minutes, and then stays up', () => {
  async function storyOf(more) {
    const w = await world(failing(more));
    for (let start = 0; start < 5; start++) {
      const fields = { run_id: `r${start}`, attributes: { streaming: 'true' } };
      const send = (minute, type) =>
        w.send(at('10:00') + (3 * start + minute) * 60_000, 'job/a', type, fields);
      await send(0, 'started');
      await send(1, 'heartbeat');
      if (start < 4) await send(2, 'failed');
      else for (const minute of [30, 60, 90]) await send(minute, 'heartbeat');
    }
    return w.story();
  }

  test('recovers from the first crash at once, and from the rest after an hour', async () => {
    expect(await storyOf({})).toEqual([
      '10:02 opened failure',
      '10:04 recovered failure',
      '10:05 opened failure',
      '11:12 recovered failure',
    ]);
  });

  test('is one incident with recover_after', async () => {
    expect(await storyOf({ recover_after: 5 })).toEqual(['10:02 opened failure', '11:12 recovered failure']);
  });
});
