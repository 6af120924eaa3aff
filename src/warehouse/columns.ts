export const EVENTS = 'observability_events';
/** The records of the `resources` topic. A resource's latest row is its status now. */
export const STATUSES = 'resource_statuses';

export type ColumnType = 'text' | 'time' | 'number' | 'boolean' | 'json';

export interface TableColumn {
  name: string;
  type: ColumnType;
  required: boolean;
}

const REQUIRED = {
  workspace_id: 'text',
  event_id: 'text',
  event_type: 'text',
  event_time: 'time',
  received_at: 'time',
  order_time: 'time',
  resource_type: 'text',
  resource_id: 'text',
  is_signal: 'boolean',
  historical: 'boolean',
} as const;

const OPTIONAL = {
  resource_name: 'text',
  run_id: 'text',
  run_action: 'text',
  parent_run_id: 'text',
  task: 'text',
  destination_id: 'text',
  started_at: 'time',
  trigger: 'text',
  level: 'text',
  message: 'text',
  error_type: 'text',
  error_message: 'text',
  error_stack: 'text',
  duration_ms: 'number',
  rows_read: 'number',
  rows_written: 'number',
  rows_rejected: 'number',
  audience_size: 'number',
  metrics: 'json',
  attributes: 'json',
  labels: 'json',
  inputs: 'json',
  outputs: 'json',
  covers: 'json',
  columns: 'json',
  url: 'text',
  source: 'text',
  actor: 'text',
  component: 'text',
  traceparent: 'text',
} as const;

/** Those that the first release lacked. A new one goes last, with a new `SCHEMA_VERSION`. None is changed or dropped. */
const ADDED = { topic_offset: 'number' } as const;

export type ColumnName = keyof typeof REQUIRED | keyof typeof OPTIONAL | keyof typeof ADDED;

function columnsOf(types: Record<string, ColumnType>, required: boolean): TableColumn[] {
  return Object.entries(types).map(([name, type]) => ({ name, type, required }));
}

export const ADDED_COLUMNS: readonly TableColumn[] = columnsOf(ADDED, false);

/** The columns of the event log, the same in every warehouse. */
export const COLUMNS: readonly TableColumn[] = [
  ...columnsOf(REQUIRED, true),
  ...columnsOf(OPTIONAL, false),
  ...ADDED_COLUMNS,
];

/** Those that a table of statuses from an earlier schema lacks. */
export const ADDED_STATUS_COLUMNS: readonly TableColumn[] = columnsOf(
  { updated_at: 'time', owners: 'text', has_deadlines: 'boolean', can_go_stale: 'boolean' },
  false,
);

export const STATUS_COLUMNS: readonly TableColumn[] = [
  ...columnsOf(
    {
      workspace_id: 'text',
      resource_type: 'text',
      resource_id: 'text',
      written_at: 'time',
      topic_offset: 'number',
      is_deleted: 'boolean',
    },
    true,
  ),
  ...columnsOf(
    {
      health: 'text',
      reason: 'text',
      stale_since: 'time',
      resource_name: 'text',
      has_completed: 'boolean',
      owner: 'text',
      conditions: 'json',
      destinations: 'json',
      labels: 'json',
      inputs: 'json',
      outputs: 'json',
      mutes: 'json',
      settings: 'json',
      aliases: 'json',
      alias_of: 'text',
    },
    false,
  ),
  ...ADDED_STATUS_COLUMNS,
];
