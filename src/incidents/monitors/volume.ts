/** How many rows a run wrote and rejected. A number that is missing decides nothing. */
import { SENT_EMPTY } from '../../model/catalogue.js';
import { listSome } from '../../model/explanation.js';
import { isHoliday } from '../../model/local-time.js';
import { statusOf, totalOf } from '../../model/runs.js';
import type { Alert } from '../alerts/alert.js';
import { isDestination, wentElsewhere } from '../causes/deliveries.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { beginOf, hasDelivered, hasOutcome, usual, volumeOfRun, type TrackedRun } from '../runs/run.js';
import type { Report } from '../signals.js';
import { condition, type Monitor, type Trigger } from './monitor.js';
import { limitTrigger } from './run-trigger.js';

const DESTINATIONS_NAMED = 5;

const shortRuns = limitTrigger((run, { trigger }, resource) => {
  const volume = deliveredRows(run);
  if (trigger.type !== 'rows' || volume === null) return undefined;
  const { below, drop_percent } = trigger;
  if (below !== undefined && volume < below) return `wrote ${volume} rows, fewer than ${below}`;
  if (drop_percent === undefined) return null;
  const earlier = runsBefore(resource, run);
  // An empty run is held against those before the emptiness began.
  if (volume === 0) earlier.length = earlier.findLastIndex((it) => (volumeOfRun(it) ?? 0) > 0) + 1;
  // A holiday has no usual volume.
  const baseline = isHoliday(beginOf(run), resource.settings) ? null : usualRows(earlier);
  if (baseline === null) return below === undefined ? undefined : null;
  if (!isDrop(volume, baseline, drop_percent)) return null;
  return `wrote ${volume} rows, ${percent(baseline - volume, baseline)} fewer than its usual ${baseline}`;
}, sentEmpty);

/** A drop that lasts becomes the usual volume, which is no recovery. No rows at all are never accepted. */
const rows: Trigger = {
  evaluate(resource, rule, alert) {
    const verdict = shortRuns.evaluate(resource, rule, alert);
    const dropPercent = rule.trigger.type === 'rows' ? rule.trigger.drop_percent : undefined;
    if (!alert || dropPercent === undefined || typeof verdict === 'object') return verdict;
    const run = resource.runs.findLast((it) => deliveredRows(it) !== null);
    if (!run) return verdict;
    const volume = deliveredRows(run) ?? 0;
    if (volume === 0 || isStillSentEmpty(resource, alert)) return 'undecided';
    const baseline = usualRows(runsBefore(resource, run).filter(({ place }) => place < alert.first_at));
    return verdict === 'recovered' && isDrop(volume, baseline ?? 0, dropPercent) ? 'accepted' : verdict;
  },
};

/** Whether the latest delivery to the destinations that the alert names had no rows either. */
function isStillSentEmpty({ runs }: Resource, { report }: Alert): boolean {
  if (report.error_type !== SENT_EMPTY) return false;
  const empty = runs.findLast((run) => sentEmpty(run).error_message === report.error_message);
  if (!empty) return false;
  return runs.findLast((run) => deliveredRows(run) !== null && !wentElsewhere(run, empty)) === empty;
}

function deliveredRows(run: TrackedRun): number | null {
  return hasDelivered(run) ? volumeOfRun(run) : null;
}

function runsBefore({ runs: { all } }: Resource, run: TrackedRun): TrackedRun[] {
  return all.slice(0, all.indexOf(run)).filter((other) => !wentElsewhere(run, other));
}

function usualRows(runs: readonly TrackedRun[]): number | null {
  return usual(runs, volumeOfRun, LIMITS.baselineRunsNeeded);
}

function isDrop(volume: number, baseline: number, dropPercent: number): boolean {
  return baseline > 0 && (baseline - volume) * 100 >= dropPercent * baseline;
}

/** An empty table can be filled again, but what was sent empty may have erased what the destination had. */
function sentEmpty(run: TrackedRun): Partial<Report> {
  const destinations = run.parts
    .map(({ status, destination_id }) => (status === 'completed' ? destination_id : null))
    .filter(isDestination);
  if (volumeOfRun(run) !== 0 || destinations.length === 0) return {};
  const names = listSome(destinations.slice(0, DESTINATIONS_NAMED), destinations.length);
  return { error_type: SENT_EMPTY, error_message: `No rows were sent to ${names}` };
}

const rejected_rows = limitTrigger((run, { trigger }) => {
  const rejected = statusOf(run) === 'started' ? null : totalOf(run, 'rejected');
  if (trigger.type !== 'rejected_rows' || rejected === null) return undefined;
  const { above, above_percent } = trigger;
  if (above !== undefined && rejected > above) return `rejected ${rejected} rows, more than ${above}`;
  if (above_percent === undefined || rejected === 0) return null;
  const written = volumeOfRun(run);
  if (written === null) return above === undefined ? undefined : null;
  const total = written + rejected;
  if (rejected * 100 <= above_percent * total) return null;
  return `rejected ${rejected} of ${total} rows (${percent(rejected, total)}), more than ${above_percent}%`;
});

export const volume = {
  conditions({ runs }, found) {
    const run = runs.findLast(showsVolume);
    if (!run || volumeOfRun(run) !== 0 || !hasDelivered(run)) return;
    if (run.write) found.push(condition('empty', 'The last write had no rows', run.place));
    else
      found.push(
        condition('empty', 'The last run completed with no rows', run.place, { run_id: run.run_id }),
      );
  },
  triggers: { rows, rejected_rows },
} satisfies Monitor;

function showsVolume(run: TrackedRun): boolean {
  return run.write ? hasDelivered(run) : hasOutcome(run);
}

function percent(part: number, whole: number): string {
  return `${Math.round((part / whole) * 1000) / 10}%`;
}
