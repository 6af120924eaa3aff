import { EVENT_TYPES } from '../../model/catalogue.js';
import type { Dialect } from '../dialect.js';
import { NEWEST_FIRST, NOT_BACKFILL, published, RESOURCE, RESOURCE_EVENTS } from './fragments.js';

const INTERNAL_TYPES = [...EVENT_TYPES]
  .flatMap(([type, { internal }]) => (internal ? `'${type}'` : []))
  .join(', ');

/** One row per label. Until the aggregator has published a resource, its labels are those of its events. */
export function resourceLabels(sql: Dialect): string {
  const member = sql.members('sources.labels');
  return `
WITH ${published(sql)}, sources AS (
  SELECT ${RESOURCE}, labels, written_at AS labelled_at FROM published WHERE labels IS NOT NULL
  UNION ALL
  SELECT ${RESOURCE}, labels, received_at
  FROM ${sql.table(RESOURCE_EVENTS)}
  LEFT JOIN (SELECT ${RESOURCE}, written_at FROM published) AS keyed USING (${RESOURCE})
  WHERE labels IS NOT NULL AND written_at IS NULL
), ranked AS (
  SELECT ${RESOURCE}, label_name, label_value,
    ROW_NUMBER() OVER (PARTITION BY ${RESOURCE}, label_name ORDER BY labelled_at DESC, label_value) AS recency
  FROM (
    SELECT ${RESOURCE}, labelled_at, ${member.key} AS label_name, ${member.value} AS label_value
    FROM sources ${member.join}
  ) AS pairs
)
SELECT ${RESOURCE}, label_name, label_value FROM ranked WHERE recency = 1`;
}

/**
 * One row per resource that has not been deleted. `health` is the first of the aggregator's conditions that holds:
 * `paused`, `failed`, `stalled`, `partial`, `tests_failed`, `stale` or `late`. Without one it is `alerting` with an open
 * incident, `degraded` with any other condition, such as a slow or empty run, and else `healthy` or `unknown`.
 * Until the aggregator has published a resource, as just after an upgrade, it is never
 * `healthy`.
 */
export function resources(sql: Dialect): string {
  const ofLastRun = (column: string) => `MAX(CASE WHEN recency = 1 THEN ${column} END)`;
  return `
WITH ${published(sql)}, sightings AS (
  SELECT ${RESOURCE}, order_time,
    CASE WHEN event_type = 'resource.deleted' THEN received_at END AS deleted_at,
    CASE WHEN NOT is_signal OR run_action IS NOT NULL THEN received_at END AS active_at
  FROM ${sql.table(RESOURCE_EVENTS)}
  WHERE event_type NOT IN (${INTERNAL_TYPES})
  UNION ALL
  SELECT ${RESOURCE}, NULL, NULL, NULL FROM published
), seen AS (
  SELECT ${RESOURCE}, MIN(order_time) AS first_seen_at, MAX(order_time) AS last_seen_at,
    MAX(deleted_at) AS last_deleted_at, MAX(active_at) AS last_active_at
  FROM sightings
  GROUP BY ${RESOURCE}
), named AS (
  SELECT ${RESOURCE}, resource_name AS last_name
  FROM (
    SELECT ${RESOURCE}, resource_name, ROW_NUMBER() OVER (PARTITION BY ${RESOURCE} ORDER BY ${NEWEST_FIRST}) AS recency
    FROM ${sql.table(RESOURCE_EVENTS)}
    WHERE resource_name IS NOT NULL
  ) AS given_names
  WHERE recency = 1
), labelled AS (
  SELECT ${RESOURCE}, ${sql.objectOf('label_name', 'label_value')} AS all_labels
  FROM ${sql.table('resource_labels')}
  GROUP BY ${RESOURCE}
), outcomes AS (
  SELECT ${RESOURCE}, run_id, error_message, COALESCE(ended_at, stalled_at) AS outcome_at,
    CASE WHEN status = 'started' THEN 'stalled' ELSE status END AS outcome,
    ROW_NUMBER() OVER (PARTITION BY ${RESOURCE}
      ORDER BY COALESCE(ended_at, stalled_at) DESC, status DESC, run_id DESC) AS recency
  FROM ${sql.table('runs')}
  WHERE ${NOT_BACKFILL}
    AND (status IN ('completed', 'failed', 'partial') OR (status = 'started' AND stalled_at IS NOT NULL))
), ran AS (
  SELECT ${RESOURCE}, ${ofLastRun('run_id')} AS last_run_id, ${ofLastRun('outcome')} AS last_run_status,
    MAX(outcome_at) AS last_run_at, ${ofLastRun('error_message')} AS last_error,
    MAX(CASE WHEN outcome = 'completed' THEN outcome_at END) AS last_success_at
  FROM outcomes
  GROUP BY ${RESOURCE}
), alerted AS (
  SELECT ${RESOURCE}, COUNT(*) AS still_open FROM ${sql.table('incidents')} WHERE status = 'open' GROUP BY ${RESOURCE}
)
SELECT ${RESOURCE}, COALESCE(resource_name, last_name) AS resource_name, all_labels AS labels,
  CASE WHEN published.health IS NOT NULL THEN published.health
    WHEN written_at IS NULL AND last_run_status <> 'completed' THEN last_run_status
    WHEN still_open > 0 THEN 'alerting'
    WHEN reason IS NOT NULL THEN 'degraded'
    WHEN has_completed THEN 'healthy'
    ELSE 'unknown' END AS health,
  COALESCE(still_open, 0) AS open_incidents, last_run_id, last_run_status, last_run_at, last_error, last_success_at,
  stale_since, first_seen_at, last_seen_at, reason, conditions, owner
FROM seen
LEFT JOIN published USING (${RESOURCE})
LEFT JOIN named USING (${RESOURCE})
LEFT JOIN labelled USING (${RESOURCE})
LEFT JOIN ran USING (${RESOURCE})
LEFT JOIN alerted USING (${RESOURCE})
WHERE NOT COALESCE(is_deleted, FALSE) AND alias_of IS NULL
  AND (last_deleted_at IS NULL OR last_deleted_at < last_active_at OR last_deleted_at <= written_at)`;
}
