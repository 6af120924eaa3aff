/** What the facets of a run and its job say about any event made from them. */
import { pathOfLineageJob } from '../../model/parent-run.js';
import type { Finding } from '../fit.js';
import { dagRunOf, isFromAirflow, mappedPartOf, retryWithin, scheduleOf, tasksIn } from './airflow.js';
import type { Job, Run, RunEvent } from './schema.js';

type Labelled = Pick<NonNullable<Job['facets']>, 'ownership' | 'tags'> | null | undefined;

export function labelsOf(...holders: Labelled[]): Record<string, string> {
  const owners = holders
    .flatMap((facets) => facets?.ownership?.owners ?? [])
    .flatMap(({ name }) => name ?? []);
  const labels: Record<string, string> = { owner: [...new Set(owners)].sort().join(',') };
  for (const { key, value, source } of holders.flatMap((facets) => facets?.tags?.tags ?? [])) {
    // The client tags every run with its own version.
    if (!key || source === 'OPENLINEAGE_CLIENT') continue;
    // Airflow repeats a bare tag as its value.
    labels[`tag.${key}`] = (value === key ? '' : String(value ?? '')) || 'true';
  }
  return labels;
}

export function parentOf({ facets }: Run) {
  return facets?.parent ?? facets?.parentRun;
}

/** Places an event in its run and its trace. */
export function placeOf(event: RunEvent) {
  const { run, time } = event;
  const parent = parentOf(run);
  const runType = dagRunOf(run)?.run_type?.toLowerCase();
  const part = mappedPartOf(event);
  return {
    event_time: time,
    run_id: part?.run_id ?? run.runId,
    destination_id: part?.destination_id,
    parent_run_id: parent?.run.runId,
    trigger: runType === 'scheduled' ? 'schedule' : runType,
    attributes: {
      root_run_id: parent?.root?.run.runId,
      // A task has no need to ask its DAG whether it will be retried.
      parent_resource: parent?.job && !isFromAirflow(event) ? pathOfLineageJob(parent.job) : undefined,
      part_run_id: part && run.runId,
    },
  } satisfies Partial<Finding>;
}

/** All that a run's own event says, but for its resource and its lineage. */
export function detailsOf(event: RunEvent) {
  const { run, job, action } = event;
  const place = placeOf(event);
  const { airflow, spark_applicationDetails: spark, dbt_run: dbt } = run.facets ?? {};
  const endedBadly = action === 'failed' || action === 'cancelled';
  const retry = action === 'failed' || action === 'started' ? retryWithin(run) : undefined;
  return {
    ...place,
    url: airflow?.taskInstance?.log_url ?? spark?.historyUrl ?? spark?.uiWebUrl,
    error: endedBadly ? errorOf(run) : null,
    attributes: {
      ...place.attributes,
      ...scheduleOf(run),
      // Spark follows FAIL with COMPLETE. Only Airflow's mapped tasks try again under the id that they are given here.
      final: endedBadly && !retry && !place.destination_id ? 'true' : undefined,
      retry_within: retry,
      streaming: isContinuous(event) ? 'true' : undefined,
      integration: job.facets?.jobType?.integration?.toLowerCase(),
      job_type: job.facets?.jobType?.jobType?.toLowerCase(),
      nominal_time: run.facets?.nominalTime?.nominalStartTime,
      query_id: run.facets?.externalQuery?.externalQueryId,
      airflow_run_id: dagRunOf(run)?.run_id,
      attempt: airflow?.taskInstance?.try_number?.toString(),
      skipped_tasks: tasksIn(run, 'skipped').join(', '),
      invocation_id: dbt?.invocation_id,
    },
  } satisfies Partial<Finding>;
}

function errorOf(run: Run): Finding['error'] {
  const { message, stackTrace } = run.facets?.errorMessage ?? run.facets?.['spark.exception'] ?? {};
  if (message ?? stackTrace) return { message, stack: stackTrace };
  const failed = tasksIn(run, 'failed').join(', ');
  return failed === '' ? null : { message: `Failed tasks: ${failed}` };
}

export function hasEnded({ action }: RunEvent): boolean {
  return action === 'completed' || action === 'failed' || action === 'cancelled';
}

/** Whether the event is of a run that is not meant to end. */
export function isContinuous({ job, run }: RunEvent): boolean {
  const { integration, processingType } = job.facets?.jobType ?? {};
  // Spark reports each batch of a stream as a run, which is RUNNING just before it fails.
  if (integration?.toUpperCase() === 'SPARK') return false;
  // Flink 2 gives the type only at the start, and says RUNNING also of a job that is failing or restarting.
  if (!processingType) return (run.facets?.checkpoints?.completed ?? 0) > 0;
  return /^(streaming|service)$/i.test(processingType);
}
