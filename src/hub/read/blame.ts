/** Which stage and which request a run failed on. Blaming nothing is better than blaming the wrong thing. */
import { isHarmless, isNamedBy, mayBeRetry } from '../../model/blame.js';
import type { Failure, RunSummary, Stage, TraceReply, TraceRequest } from '../api/types.js';
import { isFailed } from '../store/run-facts.js';

type Story = Pick<TraceReply, 'stages' | 'requests' | 'destinations'>;
type Step = Pick<Stage, 'task' | 'destination_id'>;

export function blameOf(run: RunSummary, story: Story): TraceReply['blame'] {
  if (!isFailed(run.status)) return { stage: null, request: null };
  const delivered = story.destinations.filter(({ status }) => status === 'completed');
  const isUndelivered = (step: Step) => !delivered.some((it) => it.destination_id === step.destination_id);
  const stages = story.stages.filter(isUndelivered);
  const stage = failedStage(stages, run.error);
  const error = run.error ?? stage?.error ?? null;
  const request = unfixed(story.requests.filter(isUndelivered)).find(
    (it) => isNamedBy(error, it) || !(isHarmless(it, error) || wentOnAfter(it, stages, stage)),
  );
  return { stage: stage?.event_id ?? null, request: request?.event_id ?? null };
}

const isAlongside = (a: Step, b: Step) => a.task === b.task && a.destination_id === b.destination_id;

/** Of those that no later try made good, the one with the run's error, or else the first. */
function failedStage(stages: readonly Stage[], error: Failure | null): Stage | undefined {
  const isRedone = (failed: Stage, index: number) =>
    stages.some(
      (it, place) =>
        it.outcome === 'ok' &&
        isAlongside(it, failed) &&
        (it.time - failed.time || place - index) > 0 &&
        // A known failure has a name of its own, such as `delivery_failed`, and is made good by `delivered`.
        (it.name === failed.name || (it.known && failed.known)),
    );
  const failed = stages.filter(
    (it, index) => it.outcome === 'failed' && it.kind !== 'destination' && !isRedone(it, index),
  );
  return failed.find((it) => error?.message && it.error?.message === error.message) ?? failed[0];
}

/** The failed requests that no retry followed, the last first. */
function unfixed(requests: readonly TraceRequest[]): TraceRequest[] {
  const retried = new Set<string>();
  return requests.toReversed().filter(({ destination_id, method, url, failed, attempt }) => {
    const key = JSON.stringify([destination_id, method, url]);
    const isUnfixed = failed && !retried.has(key);
    if (mayBeRetry(attempt)) retried.add(key);
    else retried.delete(key);
    return isUnfixed;
  });
}

/** Whether a stage succeeded between the request and the stage that failed. */
function wentOnAfter(request: TraceRequest, stages: readonly Stage[], failed: Stage | undefined): boolean {
  const isBetween = ({ time }: Stage) => time > request.time && time <= (failed?.started_at ?? -1);
  return stages.some((it) => it.outcome === 'ok' && isAlongside(it, request) && isBetween(it));
}
