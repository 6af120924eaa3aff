import { STATUS_RANK } from '../../model/runs.js';
import type { Dialect } from '../dialect.js';
import { measured, passRevision, RESOURCE, RESOURCE_EVENTS } from './fragments.js';

/** `model/runs.ts` in SQL. A property test holds it to the aggregator. */

const RANK = `CASE run_action ${Object.entries(STATUS_RANK)
  .map(([status, rank]) => `WHEN '${status}' THEN ${rank}`)
  .join(' ')} END`;

const isSet = (sql: Dialect, attribute: string) => `${sql.jsonText('attributes', attribute)} = 'true'`;

/**
 * `runWithoutId`, for the resources that need it. Starts and ends without ids nest like brackets, so an end
 * closes the start that comes just before it at the same depth.
 */
function paired(sql: Dialect): string {
  const soFar = (partition: string, end: string) =>
    `OVER (PARTITION BY ${partition} ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND ${end})`;
  const atDepth = (column: string) =>
    `LAG(${column}) OVER (PARTITION BY ${RESOURCE}, destination_id, ABS(step), nesting ORDER BY place)`;
  return `
placed AS (
  SELECT ${RESOURCE}, event_id, run_id, task, destination_id, run_action,
    CASE WHEN run_id IS NOT NULL OR task IS NOT NULL THEN 0 WHEN run_action = 'started' THEN 1 ELSE -1 END AS step,
    ROW_NUMBER() OVER (PARTITION BY ${RESOURCE}
      ORDER BY order_time, received_at, COALESCE(topic_offset, 0), ${RANK}, event_id) AS place,
    ROW_NUMBER() OVER (PARTITION BY ${RESOURCE} ORDER BY order_time, ${RANK}, event_id) AS status_order
  FROM ${sql.table(RESOURCE_EVENTS)}
  WHERE run_action <> 'heartbeat' AND resource_id IN (
    SELECT resource_id FROM ${sql.table(RESOURCE_EVENTS)} WHERE run_action <> 'heartbeat' AND run_id IS NULL)
), nested AS (
  SELECT placed.*,
    SUM(step) ${soFar(`${RESOURCE}, destination_id`, 'CURRENT ROW')} - LEAST(step, 0) AS nesting,
    MAX(CASE WHEN task IS NULL THEN status_order END) ${soFar(RESOURCE, '1 PRECEDING')} AS latest_status
  FROM placed
), closing AS (
  SELECT nested.*, CASE WHEN step = -1 AND ${atDepth('step')} = 1 THEN ${atDepth('event_id')} END AS closed_start
  FROM nested
), starts AS (
  SELECT ${RESOURCE}, status_order AS latest_status, COALESCE(run_id, event_id) AS latest_start
  FROM placed
  WHERE run_action = 'started'
), paired AS (
  SELECT ${RESOURCE}, event_id, COALESCE(closed_start, latest_start) AS paired_id
  FROM closing
  LEFT JOIN starts USING (${RESOURCE}, latest_status)
  WHERE run_id IS NULL AND step <> 1
)`;
}

/** One row for a run's own events, and one for each of its tasks and destinations. */
export function runParts(sql: Dialect): string {
  const part = `${RESOURCE}, run_key, task, destination_id`;
  const latest = (column: string) => `MAX(CASE WHEN recency = 1 THEN ${column} END)`;
  // The greatest texts are taken by GROUP BY. Over a window, DuckDB on two threads can give '' in place of null.
  return `
WITH ${paired(sql).trim()}, statuses AS (
  SELECT ${RESOURCE}, COALESCE(run_id, paired_id, event_id) AS run_key, task, destination_id, event_id, order_time,
    run_action, ${RANK} AS status_rank,
    CASE WHEN ${isSet(sql, 'final')} AND run_id IS NOT NULL THEN ${RANK} ELSE 0 END AS final_rank,
    ${passRevision(sql)} AS revision,
    CASE WHEN started_at < order_time THEN started_at
      WHEN started_at IS NOT NULL OR run_action = 'started' THEN order_time END AS start_seen,
    ${sql.column('trigger')} AS trigger_seen, parent_run_id AS parent_seen, url AS url_seen,
    error_type AS type_seen,
    COALESCE(error_message, CASE WHEN run_action = 'failed' THEN message END) AS message_seen,
    ${measured('duration_ms')} AS ms_seen,
    COALESCE(${measured('rows_written')}, ${measured('audience_size')}) AS volume_seen,
    ${measured('rows_rejected')} AS rejected_seen
  FROM ${sql.table(RESOURCE_EVENTS)}
  LEFT JOIN paired USING (${RESOURCE}, event_id)
  WHERE run_action <> 'heartbeat'
), ranked AS (
  SELECT statuses.*,
    ROW_NUMBER() OVER (PARTITION BY ${part} 
      ORDER BY COALESCE(revision, final_rank) DESC, order_time DESC, status_rank DESC, event_id DESC) AS recency
  FROM statuses
)
SELECT ${RESOURCE}, run_key AS run_id, task, destination_id, ${latest('run_action')} AS status,
  ${latest('order_time')} AS status_at, MIN(CASE WHEN revision IS NULL OR recency = 1 THEN start_seen END) AS started_at,
  ${latest('ms_seen')} AS duration_ms,
  ${latest('volume_seen')} AS volume, ${latest('rejected_seen')} AS rows_rejected,
  ${latest('type_seen')} AS error_type, ${latest('message_seen')} AS error_message,
  MAX(trigger_seen) AS run_trigger, MAX(parent_seen) AS parent_run_id,
  COALESCE(${latest('url_seen')}, MAX(url_seen)) AS url, ${latest('event_id')} AS event_id
FROM ranked
GROUP BY ${part}`;
}

/**
 * One row per run. `status` is `started`, `completed`, `failed`, `partial`, `cancelled` or `skipped`, by the
 * aggregator's rule. `volume` falls back to the rows of its writes, then of its heartbeats. A negative duration or
 * count is unknown, and null.
 */
export function runs(sql: Dialect): string {
  const ownEnd = "task IS NULL AND destination_id IS NULL AND status <> 'started'";
  const anyEnd = "task IS NULL AND status <> 'started'";
  const total = (measure: string) =>
    `COALESCE(MAX(CASE WHEN ${ownEnd} THEN ${measure} END), SUM(CASE WHEN ${anyEnd} THEN ${measure} END))`;
  const destinationsThat = (status: string) =>
    `COUNT(CASE WHEN task IS NULL AND destination_id IS NOT NULL AND status = '${status}' THEN 1 END) AS ${status}_parts`;
  const ownFirst = (column: string) =>
    `COALESCE(MAX(CASE WHEN task IS NULL AND destination_id IS NULL THEN ${column} END), MAX(${column}))`;
  return `
WITH parts AS (
  SELECT part.*,
    ROW_NUMBER() OVER (PARTITION BY ${RESOURCE}, run_id ORDER BY
      CASE WHEN status = 'failed' AND COALESCE(error_message, error_type) IS NOT NULL THEN 0 ELSE 1 END,
      CASE WHEN task IS NOT NULL THEN 2 WHEN destination_id IS NOT NULL THEN 1 ELSE 0 END,
      status_at, event_id) AS blame
  FROM ${sql.table('run_parts')} AS part
), summed AS (
  SELECT ${RESOURCE}, run_id,
    MAX(CASE WHEN ${ownEnd} THEN status END) AS own_end,
    ${Object.keys(STATUS_RANK).map(destinationsThat).join(',\n    ')},
    MIN(started_at) AS first_start,
    COALESCE(MAX(CASE WHEN task IS NULL THEN status_at END), MAX(status_at)) AS last_status_at,
    MAX(CASE WHEN ${ownEnd} THEN duration_ms END) AS own_ms,
    MAX(CASE WHEN task IS NULL AND destination_id IS NOT NULL THEN duration_ms END) AS longest_destination_ms,
    ${total('volume')} AS total_volume,
    ${total('rows_rejected')} AS total_rejected,
    MAX(CASE WHEN blame = 1 THEN error_type END) AS blamed_type,
    MAX(CASE WHEN blame = 1 THEN error_message END) AS blamed_message,
    ${ownFirst('run_trigger')} AS any_trigger,
    ${ownFirst('parent_run_id')} AS any_parent,
    ${ownFirst('url')} AS any_url
  FROM parts
  GROUP BY ${RESOURCE}, run_id
), judged AS (
  SELECT summed.*,
    CASE WHEN own_end = 'failed' OR failed_parts > 0 THEN
        CASE WHEN completed_parts > 0 OR (own_end = 'completed' AND started_parts > 0) THEN 'partial' ELSE 'failed' END
      WHEN own_end IS NOT NULL THEN own_end
      WHEN started_parts > 0 THEN 'started'
      WHEN completed_parts > 0 THEN 'completed'
      WHEN cancelled_parts > 0 THEN 'cancelled'
      WHEN skipped_parts > 0 THEN 'skipped'
      ELSE 'started' END AS status
  FROM summed
), progress AS (
  SELECT ${RESOURCE}, run_id,
    MAX(CASE WHEN event_type = 'run.stalled' THEN order_time END) AS last_stall_at,
    MAX(CASE WHEN run_action = 'heartbeat' AND ${isSet(sql, 'streaming')} THEN order_time END) AS streamed_at,
    MAX(CASE WHEN run_action = 'heartbeat' AND task IS NULL AND destination_id IS NULL THEN ${measured('rows_written')} END) AS rows_so_far
  FROM ${sql.table(RESOURCE_EVENTS)}
  WHERE event_type = 'run.stalled' OR run_action = 'heartbeat'
  GROUP BY ${RESOURCE}, run_id
), writes AS (
  SELECT ${RESOURCE}, run_id, COALESCE(${measured('rows_written')}, ${measured('audience_size')}) AS rows_seen,
    CASE WHEN ${sql.jsonText('attributes', 'via')} LIKE '_%/_%' THEN COALESCE(destination_id, '') ELSE event_id END AS count_key
  FROM ${sql.table(RESOURCE_EVENTS)}
  WHERE event_type = 'dataset.written' AND run_id IS NOT NULL
), written AS (
  SELECT ${RESOURCE}, run_id, SUM(rows_of_part) AS rows_counted
  FROM (SELECT ${RESOURCE}, run_id, MAX(rows_seen) AS rows_of_part FROM writes GROUP BY ${RESOURCE}, run_id, count_key) AS counts
  GROUP BY ${RESOURCE}, run_id
)
SELECT ${RESOURCE}, run_id, status, last_status_at AS status_at, first_start AS started_at,
  CASE WHEN status <> 'started' THEN last_status_at END AS ended_at,
  CASE WHEN status <> 'started' THEN COALESCE(
    own_ms, ${sql.epochMs('last_status_at')} - ${sql.epochMs('first_start')}, longest_destination_ms
  ) END AS duration_ms,
  COALESCE(total_volume, CASE WHEN status = 'completed' THEN rows_counted END, rows_so_far) AS volume, total_rejected AS rows_rejected,
  CASE WHEN status <> 'completed' THEN blamed_type END AS error_type,
  CASE WHEN status <> 'completed' THEN blamed_message END AS error_message,
  CASE WHEN streamed_at IS NULL OR streamed_at <= last_stall_at THEN last_stall_at END AS stalled_at,
  any_trigger AS run_trigger, any_parent AS parent_run_id, any_url AS url
FROM judged
LEFT JOIN progress USING (${RESOURCE}, run_id)
LEFT JOIN written USING (${RESOURCE}, run_id)`;
}
