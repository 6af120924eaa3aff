import type { Command } from 'commander';
import { readAliasHints } from '../../admin/alias-hints.js';
import type { ResourceSummary } from '../../incidents/inspect.js';
import type { Config } from '../../model/config/config.js';
import { BadInput } from '../../model/errors.js';
import { parseResourcePath, resourcePath } from '../../model/resource.js';
import { formatDuration, formatTime } from '../../model/time.js';
import { describeTiming } from '../../model/timing.js';
import { readConfigRecords } from '../../stream/config-table.js';
import type { Log } from '../../stream/log.js';
import { markResource, type Mark, groupOption } from '../alerting/actions.js';
import { actorOf, asDestination, signed, withIsoTimes, type Signature } from '../alerting/options.js';
import { withLog } from '../connect.js';
import { printable, printHints, printJson } from '../output.js';
import { printTable } from '../table.js';

interface Options extends Signature {
  workspace?: string;
  json?: boolean;
  group: string;
  destination?: string;
}

const CHANGES = [
  ['pause', 'paused', 'stop expecting its scheduled runs'],
  ['resume', 'resumed', 'expect its scheduled runs again, from now'],
  ['delete', 'deleted', 'resolve its incidents and forget it; the warehouse keeps its events'],
] as const;

const STILL_NAMED =
  'The configuration still names it. It is not watched, and cannot be late, until it reports again.';

export function register(program: Command): void {
  const resources = program.command('resources');
  const command = (name: string, description: string) =>
    resources
      .command(name, { isDefault: name === 'list' })
      .description(description)
      .option('--workspace <id>', 'only this workspace')
      .addOption(groupOption());
  command('list', 'list the resources that the aggregator knows').option('--json', 'print JSON').action(list);
  command('show', 'show its state and its last runs')
    .argument('<resource>', 'type/id')
    .option('--json', 'print JSON')
    .action(show);
  for (const [name, done, description] of CHANGES) {
    signed(command(name, description))
      .argument('<resource>', 'type/id')
      .action((path: string, options: Options) => change(done, path, options));
  }
  signed(command('flag-reset', "flag a destination's drift for reset, as an event that a rule can route"))
    .argument('<resource>', 'type/id')
    .option('--destination <id>', 'the destination that has drifted', asDestination)
    .action((path: string, options: Options) => change('reset_requested', path, options));
}

async function list({ workspace, group, json }: Options): Promise<void> {
  const wanted = (key: string) => workspace === undefined || key.startsWith(`${workspace}/`);
  const [resources, hints] = await withLog((log) =>
    Promise.all([readResources(log, group, wanted), json ? [] : readAliasHints(log, workspace)]),
  );
  if (json) {
    printJson(withIsoTimes(resources.map((it) => ({ ...it, runs: it.runs.slice(0, 1) }))));
    return;
  }
  if (resources.length === 0) {
    console.log('No resource has reported or been configured yet.');
    return;
  }
  printTable(
    ['WORKSPACE', 'RESOURCE', 'LAST RUN', 'AT', 'STATE', 'INCIDENTS', 'REASON'],
    resources.map(({ runs: [last], ...resource }) => [
      resource.workspace_id,
      resourcePath(resource),
      last?.status ?? 'none',
      last ? formatTime(last.time) : '',
      [...resource.conditions, ...(resource.mutes.length > 0 ? ['muted'] : [])].join(', '),
      resource.incidents.map(({ rule_id }) => rule_id).join(', '),
      resource.reasons[0]?.reason ?? '',
    ]),
  );
  printHints(hints);
}

async function show(path: string, options: Options): Promise<void> {
  const { resource } = await withLog((log) => find(log, path, options));
  if (options.json) {
    printJson(withIsoTimes(resource));
    return;
  }
  const facts = {
    Name: [resource.resource_name ?? []].flat(),
    Labels: Object.entries(resource.labels).map(([key, value]) => `${key}=${value}`),
    State: resource.conditions,
    Schedule: [resource.auto_schedule ?? [], resource.schedules].flat(),
    'Next run due': resource.next_run_due_at === null ? [] : [formatTime(resource.next_run_due_at)],
    Watches: resource.watches,
    Dependants: resource.dependants,
    Incidents: resource.incidents.map(({ rule_id, incident_id }) => `${rule_id} (${incident_id})`),
    Mutes: resource.mutes.map(
      ({ rule_id, incident_id, actor, until }) =>
        `${rule_id} (${incident_id}) by ${actor} until ${until === null ? 'unmuted' : formatTime(until)}`,
    ),
  };
  const known = Object.entries(facts).filter(([, values]) => values.length > 0);
  printTable(
    [resource.workspace_id, resourcePath(resource)],
    known.map(([name, values]) => [name, values.join(', ')]),
  );
  console.log();
  if (resource.reasons.length > 0) {
    printTable(
      ['CONDITION', 'DESTINATION', 'SINCE', 'REASON'],
      resource.reasons.map((it) => [it.type, it.destination_id ?? '', formatTime(it.since), it.reason]),
    );
    console.log();
  }
  printTable(
    ['RUN', 'STATUS', 'AT', 'DURATION', 'ROWS'],
    resource.runs.map((run) => [
      run.run_id ?? '',
      run.tests_failed ? `${run.status} (tests failed)` : run.status,
      formatTime(run.time),
      run.duration_ms === null ? '' : formatDuration(run.duration_ms),
      String(run.rows ?? ''),
    ]),
  );
}

async function change(mark: Mark, path: string, options: Options): Promise<void> {
  await withLog(async (log) => {
    const { resource, named } = await find(log, path, options);
    const { note, destination } = options;
    await markResource(log, resource, mark, { actor: actorOf(options), note, destination });
    const done = mark === 'reset_requested' ? 'flagged for reset' : mark;
    console.log(printable(`Marked ${resourcePath(resource)} as ${done}.`));
    if (mark === 'deleted' && named) console.log(STILL_NAMED);
  });
}

async function find(
  log: Log,
  path: string,
  { workspace, group }: Options,
): Promise<{ resource: ResourceSummary & { schedules: string[] }; named: boolean }> {
  const parsed = parseResourcePath(path);
  if (!parsed) throw new BadInput('usage', `"${path}" must be type/id, such as loader/crm-accounts.`);
  const { buildConfig } = await import('../../model/config/config.js');
  const config = buildConfig(await readConfigRecords(log));
  const wanted = (key: string) => {
    const within = workspace ?? key.slice(0, key.indexOf('/'));
    return key === `${within}/${config.aliases(within).resolve(resourcePath(parsed))}`;
  };
  const found = await readResources(log, group, wanted);
  const [resource, another] = found;
  if (!resource)
    throw new BadInput('not_found', `There is no resource ${path}. See "pipewatch resources list".`);
  const { named } = config.settingsFor(resource, resource.labels);
  if (!another) return { resource: { ...resource, schedules: schedulesOf(resource, config) }, named };
  const workspaces = found.map(({ workspace_id }) => workspace_id).join(', ');
  throw new BadInput(
    'ambiguous',
    `${path} is in several workspaces (${workspaces}). Choose one with --workspace.`,
  );
}

/** Those that are configured, in words: its own, then its destinations'. */
function schedulesOf(resource: ResourceSummary, config: Config): string[] {
  const { schedule, destinations } = config.settingsFor(resource, resource.labels);
  const ofDestinations = Array.from(destinations, ([id, timing]) => `${describeTiming(timing)} to ${id}`);
  return schedule ? [describeTiming(schedule), ...ofDestinations] : ofDestinations;
}

/** Loads the aggregator's code on first use, so that help and usage errors do not wait for it. */
async function readResources(
  log: Log,
  group: string,
  wanted: (key: string) => boolean,
): Promise<ResourceSummary[]> {
  return (await import('../../incidents/inspect.js')).readResources(log, group, wanted);
}
