/** The catalogue of event types. It is open: a type that is not here is still logged, exported and matchable. */

export const RUN_FAMILIES = [
  'sync',
  'journey',
  'loader',
  'store_feed',
  'audience_snapshot',
  'identity_graph',
  'trait',
  'event_delivery',
  'prepared_build',
  'job',
  'pipeline',
] as const;

export const RUN_ACTIONS = ['started', 'heartbeat', 'completed', 'failed', 'cancelled', 'skipped'] as const;
export type RunAction = (typeof RUN_ACTIONS)[number];

/** Families whose `.failed` or `.completed` says nothing of how the run ended. */
export const NON_RUN_FAMILIES: readonly string[] = [
  'log',
  'metric',
  'test',
  'schema',
  'stage',
  'dataset',
  'contract',
  'resource',
  'schedule',
  'anomaly',
  'incident',
  'notification',
];

/** The least severe first. */
export const LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type Level = (typeof LEVELS)[number];

/** How producers spell each level. */
export const LEVEL_SPELLINGS: ReadonlyMap<string, Level> = new Map([
  ...LEVELS.map((level) => [level, level] as const),
  ['trace', 'debug'],
  ['warning', 'warn'],
  ['critical', 'error'],
  ['fatal', 'error'],
]);

export interface EventTypeInfo {
  /** The level of an event that states none. `severity` is `error` for a critical incident, else `warn`. */
  level: Level | 'severity';
  /** Only Pipewatch may send it. It is refused on the events topic, so that nobody can forge one. */
  reserved?: true;
  /** Its resource is a channel or a configuration entry, not part of a pipeline. */
  internal?: true;
}

const RUN_EVENTS: Readonly<Record<RunAction, EventTypeInfo>> = {
  started: { level: 'info' },
  heartbeat: { level: 'debug' },
  completed: { level: 'info' },
  failed: { level: 'error' },
  cancelled: { level: 'warn' },
  skipped: { level: 'info' },
};

/** Every known type but those of runs and stages. `KnownEventType` derives from it, so none can lack a line. */
const OTHER_EVENTS = {
  /** Data tests of this run failed, so it counts as no build. */
  'prepared_table.tests_failed': { level: 'error' },
  /** The table, or its copy at `destination_id`, no longer matches its source. */
  'prepared_table.drift_detected': { level: 'warn' },
  /** It matches again. */
  'prepared_table.reconciled': { level: 'info' },
  /** The columns of `attributes.input` changed. Each direct dependant gets one. */
  'prepared_table.input_schema_changed': { level: 'warn' },
  /**
   * A write to `attributes.input`, at `attributes.written_at`, has waited too long. One that a producer sent also
   * ends with the table's next build.
   */
  'prepared_table.stale': { level: 'warn' },
  /** It is no longer stale. */
  'prepared_table.fresh': { level: 'info' },
  /** Its lineage passed the limit in `attributes.limit`. The message gives the fix. */
  'resource.limit_exceeded': { level: 'warn' },
  /** A line of a run's log. */
  'log.message': { level: 'info' },
  /** A request that a run made, with the attributes `method`, `url`, `status` and `attempt`. */
  'log.request': { level: 'info' },
  /** A statement that a run ran. */
  'log.query': { level: 'info' },
  /** Measurements or columns, with no change of status. */
  'metric.recorded': { level: 'info' },
  /** The data test in `attributes.test` passed. */
  'test.passed': { level: 'info' },
  /** It warned. */
  'test.warned': { level: 'warn' },
  /** It failed, with `metrics.failures` bad rows. */
  'test.failed': { level: 'error' },
  /**
   * A column was added, removed or retyped; their order does not count. As a signal it has the attributes
   * `old_columns`, `new_columns` and `changed_at`.
   */
  'schema.changed': { level: 'warn' },
  /** It was read. */
  'dataset.read': { level: 'info' },
  /** It was written, perhaps with `metrics.rows_written`. */
  'dataset.written': { level: 'info' },
  /** It broke its data contract. */
  'contract.violated': { level: 'error' },
  /** It meets the contract again. */
  'contract.passed': { level: 'info' },
  /** No scheduled run is expected. It can still stall or go stale. */
  'resource.paused': { level: 'info' },
  /** Runs are expected again, from now. */
  'resource.resumed': { level: 'info' },
  /** Its producer paused it, as after too many failures. */
  'resource.auto_paused': { level: 'error' },
  /** Gives a resource that never runs, such as a dashboard, its name, labels, url and inputs. */
  'resource.declared': { level: 'debug' },
  /** Its definition or its labels changed. That can be the likely cause of a later fault. */
  'resource.changed': { level: 'info' },
  /** Its incidents resolve and it is forgotten, until its next event. */
  'resource.deleted': { level: 'info' },
  /** Someone asks for the copy at `destination_id` to be reset. */
  'resource.reset_requested': { level: 'info' },
  /** A run has had no end and no heartbeat for `metrics.max_runtime_ms`. */
  'run.stalled': { level: 'error' },
  /**
   * The parent run corrects its last attempt to `attributes.outcome`. `skipped` takes back a completion with its
   * writes; `failed` ends a wait for a retry; `completed` ends an attempt whose own end has not come 5 minutes later.
   */
  'run.settled': { level: 'info' },
  /** The third failure in a row, once for each streak. */
  'run.consecutive_failures': { level: 'error' },
  /** No run completed for `attributes.expected_at`, perhaps at one `destination_id`. */
  'schedule.missed': { level: 'error' },
  /**
   * `attributes.metric` (`volume`, `duration` or `failure_rate`) shows a `change` (`drop`, `spike` or `burst`). The
   * metrics are `observed`, `expected`, `expected_low` and `expected_high`.
   */
  'anomaly.detected': { level: 'warn' },
  /** Its `change` is `recovered`, `accepted` as the new normal, or `withdrawn` by a change of settings. */
  'anomaly.resolved': { level: 'info' },
  /** A run met a deadline of a written schedule. `metrics.spare_ms` is the time that was left. */
  'schedule.met': { level: 'debug' },
  /** A scheduled run started `metrics.drift_ms` late, which is more than `drift_tolerance`. */
  'schedule.drifted': { level: 'warn', reserved: true },
  /** How a member stands in a pass: `attributes.member`, `status`, `attempts` and `member_run_id`. */
  'pipeline.member': { level: 'debug', reserved: true },
  /** A run started while a resource in `after` was running, or had failed. */
  'run.out_of_sequence': { level: 'warn', reserved: true },
  /**
   * Every `incident.*` has `metrics.occurrences` and the attributes `incident_id`, `rule_id`, `severity` and
   * `trigger`. Where known, this adds `owner` (with aliases resolved), `likely_cause`, `cause_kind`,
   * `cause_resource`, `cause_incident_id`, `affected_count`, `held_until`, and `causes` and `affected` as JSON.
   */
  'incident.opened': { level: 'severity', reserved: true },
  /** It occurred again, or its explanation changed. */
  'incident.updated': { level: 'severity', reserved: true },
  /**
   * `attributes.resolution` is `recovered`; `accepted`, for an anomaly that lasted; `retracted`, by a late event or
   * a pause; `manual`; `rule_changed`; `merged`, by an alias; or `resource_deleted`.
   */
  'incident.resolved': { level: 'info', reserved: true },
  /** `actor` muted it, with a note in `message`. */
  'incident.muted': { level: 'info', reserved: true },
  /** Its mute ended. */
  'incident.unmuted': { level: 'info', reserved: true },
  /** `actor` is on it. */
  'incident.acknowledged': { level: 'info', reserved: true },
  /** Nobody acknowledged it in time. The attribute `notified` lists the channels that now hear of it. */
  'incident.escalated': { level: 'info', reserved: true },
  /** It is repeated to the channels in the attribute `notified`. */
  'incident.reminded': { level: 'info', reserved: true },
  /** Changes that are not sent at once: they wait for a digest, or behind others. */
  'notification.queued': { level: 'info', reserved: true, internal: true },
  /** Changes that wait because their channel is failing. The message says how. */
  'notification.postponed': { level: 'warn', reserved: true, internal: true },
  /** The channel hears of the incident in the attribute `folded_into` in place of these. */
  'notification.folded': { level: 'info', reserved: true, internal: true },
  /** Changes that will never be sent, as when their incident ended first. */
  'notification.dropped': { level: 'info', reserved: true, internal: true },
  /**
   * Every `notification.*` is of the resource `channel/ID`, with the attributes `channel_type`, `incident_ids` and
   * `changes`. This adds `message_id`, and the metrics `tries` and `delay_ms`.
   */
  'notification.delivered': { level: 'info', reserved: true, internal: true },
  /**
   * It was refused or given up. `error.type` is `http_STATUS`, `smtp_STATUS`, `address_blocked`, `bad_template`,
   * `recipients_refused`, `channel_deleted` or `queue_full`.
   */
  'notification.failed': { level: 'error', reserved: true, internal: true },
  /** The channel has failed for 5 minutes with no delivery. */
  'notification.blocked': { level: 'warn', reserved: true, internal: true },
  /** It delivers again. */
  'notification.unblocked': { level: 'info', reserved: true, internal: true },
  /**
   * `actor` changed the entry `config/KIND/ID`. The message gives the differences, and the attributes are `kind`,
   * `action`, `set` and `scopes`.
   */
  'config.changed': { level: 'info', reserved: true, internal: true },
} as const satisfies Record<string, EventTypeInfo>;

export type KnownEventType =
  `${(typeof RUN_FAMILIES)[number]}.${RunAction}` | `stage.${string}` | keyof typeof OTHER_EVENTS;

/** Every type that Pipewatch gives a meaning, but for the open set `stage.<name>`. */
export const EVENT_TYPES: ReadonlyMap<string, EventTypeInfo> = new Map<string, EventTypeInfo>([
  ...RUN_FAMILIES.flatMap((family) =>
    RUN_ACTIONS.map((action) => [`${family}.${action}`, RUN_EVENTS[action]] as const),
  ),
  ...Object.entries(OTHER_EVENTS),
]);

export const KNOWN_EVENT_TYPES = [...EVENT_TYPES.keys()] as readonly KnownEventType[];

/** A type that is not declared, such as `stage.delivery_failed` or `backup.failed`, goes by how it ends. */
export const LEVEL_OF_ENDING: readonly (readonly [ending: string, level: Level])[] = [
  ...RUN_ACTIONS.map((action) => [`.${action}`, RUN_EVENTS[action].level as Level] as const),
  ...['failed', '.stalled', '.violated', '.missed'].map((ending) => [ending, 'error'] as const),
  ...['retrying', 'detected', '.warned', '.stale', '.drifted'].map((ending) => [ending, 'warn'] as const),
];

interface Levelled {
  event_type: string;
  level: string | null;
  error: { type: string | null; message: string | null } | null;
  attributes: Record<string, string>;
}

/** The event's own level, else its type's. An error raises `info` and `debug`, but a warning stays a warning. */
export function levelOf(event: Levelled): Level {
  const { event_type: type, error, attributes } = event;
  const stated = LEVEL_SPELLINGS.get(event.level ?? '');
  if (stated) return stated;
  const level =
    EVENT_TYPES.get(type)?.level ?? LEVEL_OF_ENDING.find(([ending]) => type.endsWith(ending))?.[1];
  if (level === 'severity') return attributes.severity === 'critical' ? 'error' : 'warn';
  // The error on a resolved or muted incident is the one that opened it.
  if (level === 'warn' || (level && isReservedType(type))) return level;
  const failed =
    (error?.type ?? error?.message ?? null) !== null ||
    (type === 'log.request' && Number(attributes.status) >= 400);
  return failed ? 'error' : (level ?? 'info');
}

export function familyOf(eventType: string): string {
  const dot = eventType.indexOf('.');
  return dot < 0 ? eventType : eventType.slice(0, dot);
}

export function defaultResourceType(family: string): string {
  return family === 'prepared_build' ? 'prepared_table' : family;
}

/** The family of the run events of a resource type. */
export function runFamilyOf(resourceType: string): string {
  return resourceType === 'prepared_table' ? 'prepared_build' : resourceType;
}

const knownRunActions = new Map(KNOWN_EVENT_TYPES.map((type) => [type as string, findRunAction(type)]));

/** What the type says of its run. Any family that is not known to be something else is a family of runs. */
export function runActionOf(eventType: string): RunAction | undefined {
  return knownRunActions.get(eventType) ?? findRunAction(eventType);
}

function findRunAction(eventType: string): RunAction | undefined {
  const family = familyOf(eventType);
  if (NON_RUN_FAMILIES.includes(family)) return undefined;
  const action = eventType.slice(family.length + 1);
  return RUN_ACTIONS.find((known) => known === action);
}

export function isReservedType(eventType: string): boolean {
  return eventType.startsWith('incident.') || EVENT_TYPES.get(eventType)?.reserved === true;
}

/** The error type of a run that failed only because work inside it did, which reports that itself. */
export const CHILDREN_FAILED = 'children_failed';

/** The error type of a `rows` incident whose run delivered no rows to a destination. */
export const SENT_EMPTY = 'sent_empty';
