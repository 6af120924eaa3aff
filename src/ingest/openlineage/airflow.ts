/** What Airflow's facets add to the run of a DAG or a task. Each try of a task is a run of its own. */
import { deriveId } from '../../model/ids.js';
import { cronFault } from '../../model/schedule.js';
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../../model/time.js';
import type { Finding } from '../fit.js';
import { job } from '../names.js';
import type { Run, RunEvent } from './schema.js';

/** Airflow's default. Its events do not say what a task's own `retry_delay` is. */
const DEFAULT_RETRY_DELAY_MS = 5 * MINUTE;
/** Waited for at least, since longer delays are common and cannot be seen. */
const LEAST_RETRY_DELAY_MS = HOUR;
const QUEUEING_MS = 10 * MINUTE;
/** After these Airflow gives up, however many retries are left. */
const NEVER_RETRIED = /^[\w.]*\bAirflow(FailException|SensorTimeout)\b/m;

const PRESETS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@quarterly', '0 0 1 */3 *'],
  ['@yearly', '0 0 1 1 *'],
]);

export function isFromAirflow({ run, job }: RunEvent): boolean {
  return job.facets?.jobType?.integration?.toUpperCase() === 'AIRFLOW' || Boolean(run.facets?.airflow);
}

export function dagRunOf({ facets }: Run) {
  return (facets?.airflow ?? facets?.airflowDagRun)?.dagRun;
}

/**
 * The instances of a mapped task share a job name and run side by side, so they are the parts of one run.
 * Airflow's own id of the DAG run is used, because OpenLineage's changes when an instance is cleared.
 */
export function mappedPartOf({ run, job: { namespace, name } }: RunEvent) {
  const { airflow, airflow_mappedTask, parent } = run.facets ?? {};
  const index = airflow?.taskInstance?.map_index ?? airflow_mappedTask?.mapIndex ?? -1;
  const dagRun = airflow?.dagRun?.run_id ?? parent?.run.runId;
  if (index < 0 || !dagRun) return undefined;
  return { run_id: deriveId(namespace, name, dagRun), destination_id: `map_index=${index}` };
}

/** For a try that is not the last: how long the next may take to start, if this one fails. */
export function retryWithin({ facets }: Run): string | undefined {
  const task = facets?.airflow?.task;
  const attempt = facets?.airflow?.taskInstance?.try_number;
  if (!task?.retries || !attempt || attempt > task.retries) return undefined;
  if (NEVER_RETRIED.test(facets.errorMessage?.stackTrace ?? '')) return undefined;
  // A flag up to Airflow 3.1, then a factor. Jitter can double the result once more.
  const backoff = task.retry_exponential_backoff;
  const factor = backoff === true ? 2 : Number(backoff ?? 0);
  const backedOff = factor > 1 ? 2 * DEFAULT_RETRY_DELAY_MS * factor ** (attempt - 1) : 0;
  const longest = parseDuration(task.max_retry_delay ?? '') ?? DAY;
  const delay = Math.max(LEAST_RETRY_DELAY_MS, Math.min(backedOff, longest));
  return formatDuration(delay + QUEUEING_MS);
}

/** A timetable is the DAG's alone, since its tasks may be skipped by design. */
export function scheduleOf({ facets }: Run): Finding['attributes'] {
  const dag = facets?.airflowDagRun?.dag;
  if (!dag?.timetable && !dag?.schedule_interval) return {};
  // A timetable that also waits for assets holds the one of the clock.
  const { expression, expressions, delta, timezone } = dag.timetable?.timetable?.__var ?? dag.timetable ?? {};
  const written = expression ?? (expressions?.length === 1 ? expressions[0] : dag.schedule_interval) ?? '';
  const cron = PRESETS.get(written) ?? written;
  // Airflow's sixth field is the second, where ours is the first. A zone given as a number is a fixed offset.
  if (cron.trim().split(/\s+/).length === 5 && !cronFault(cron) && !/^-?\d+$/.test(timezone ?? '')) {
    return { schedule: cron, schedule_timezone: timezone };
  }
  return { schedule: delta ? `${delta}s` : 'none' };
}

export function tasksIn({ facets }: Run, state: string): string[] {
  const states = facets?.airflowState?.tasksState ?? {};
  return Object.keys(states)
    .filter((task) => states[task] === state)
    .sort();
}

/** Only the DAG's end tells that a task which sent COMPLETE was skipped, that a try was the last, or that its COMPLETE was lost. */
export function settledTasks({ run, job: dag, time }: RunEvent): Finding[] {
  const durations = run.facets?.airflowState?.tasksDuration;
  // A task that was skipped before it began has no run to correct.
  const skipped = tasksIn(run, 'skipped').filter((task) => durations?.[task] !== 0);
  const failed = [...tasksIn(run, 'failed'), ...tasksIn(run, 'up_for_retry')];
  // One that took no time, such as an EmptyOperator, has sent nothing.
  const completed = tasksIn(run, 'success').filter((task) => (durations?.[task] ?? 0) > 0);
  return Object.entries({ skipped, failed, completed }).flatMap(([outcome, tasks]) =>
    tasks.map((task) => ({
      ...job(dag.namespace, `${dag.name}.${task}`),
      resource_name: `${dag.name}.${task}`,
      event_type: 'run.settled',
      event_time: time,
      parent_run_id: run.runId,
      message: `${dag.name} ended with this task ${outcome}`,
      attributes: { outcome },
      metrics: outcome === 'completed' ? { duration_ms: Math.round((durations?.[task] ?? 0) * SECOND) } : {},
      identity: run.runId,
    })),
  );
}
