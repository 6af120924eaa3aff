/** The condition of a resource that can harm its dependants. It needs no rule: an unwatched input can be a cause. */
import { triggerInfo } from '../../model/config/triggers.js';
import type { Condition, ConditionType } from '../../model/resource-status.js';
import { HOUR } from '../../model/time.js';
import { alerts, type Alert } from '../alerts/alert.js';
import type { Problem } from '../messages.js';
import type { Resource } from '../resource.js';
import { because } from '../signals.js';
import { quote } from './evidence.js';

interface Kind {
  /** The triggers that report it. */
  triggers: readonly string[];
  /** What a sentence says of a resource in each of its conditions. */
  words: Partial<Record<ConditionType, string>>;
  /** Whether the condition's reason adds to those words, where it has no detail. */
  givesReason?: true;
  /** Whether it dates from its latest run. */
  ofRun?: true;
  /** Whether it can make a dependant fail. */
  breaks?: true;
}

/** The gravest first. The position is a problem's `rank`, which is stored and sent. */
const KINDS: readonly Kind[] = [
  {
    triggers: ['failure', 'stalled'],
    words: { failed: 'is failing', partial: 'is failing', stalled: 'has stalled' },
    ofRun: true,
    breaks: true,
  },
  { triggers: ['tests_failed'], words: { tests_failed: 'failed its data tests' }, ofRun: true, breaks: true },
  { triggers: ['contract'], words: { contract: 'has violated its contract' }, breaks: true },
  { triggers: ['auto_paused'], words: { auto_paused: 'was paused automatically' } },
  { triggers: ['late'], words: { late: 'is late' }, givesReason: true },
  { triggers: ['stale'], words: { stale: 'is stale' }, givesReason: true },
  { triggers: ['anomaly'], words: { anomaly: 'is anomalous' }, givesReason: true },
];

/** The last kind is the wrong number of rows: too few for a rule, or an anomaly of volume. */
const VOLUME_RANK = KINDS.length;
const SHORT_OF_ROWS = ['rows', 'rejected_rows'];
export const VOLUME_TRIGGERS = [...SHORT_OF_ROWS, 'anomaly'];

/** Short of a day, so that the next daily run is on a later one even when it is early. */
const SAME_DAY_MS = 20 * HOUR;

function rankOf({ type, destination_id }: Condition): number {
  return destination_id === null ? KINDS.findIndex(({ words }) => type in words) : -1;
}

export function isProblem(condition: Condition): boolean {
  return rankOf(condition) >= 0;
}

/** Data that is only late or odd does not make a dependant fail. */
export function breaksDependants({ rank }: Problem): boolean {
  return KINDS[rank]?.breaks === true;
}

/** Whatever is built from too few rows lacks them too, so a later build downstream has not got over it. */
export function isOfVolume({ rank }: Problem): boolean {
  return rank === VOLUME_RANK;
}

/**
 * A source can stay empty for weeks. It is no cause of a fault that begins on a later day, in a resource that has been
 * built from it meanwhile. That does not hold for a fault of volume, since missing rows can take days to show.
 */
export function hasLivedWith(
  { runs }: Resource,
  root: Problem,
  fault: { since: number; ofVolume: boolean },
): boolean {
  if (!isOfVolume(root) || fault.ofVolume) return false;
  return fault.since - root.since > SAME_DAY_MS && runs.wasBuiltBetween(root.since, fault.since);
}

/** While it stays of one kind, it keeps its time and words, so that a further failure sends dependants nothing. */
export function problemOf(resource: Resource, known: Problem | null): Problem | null {
  const problem = (rank: number, since: number, words: string, alert: Alert | undefined): Problem => ({
    resource: resource.path,
    rank,
    since: known?.rank === rank ? known.since : since,
    words: known?.rank === rank ? known.words : quote(words),
    incident_id: alert?.incident_id ?? null,
    answered_up_to: alert?.acknowledged_by && !triggerInfo(alert.trigger)?.mild ? alert.severity : null,
  });
  const gravest = resource.conditions.find(isProblem);
  if (!gravest || gravest.type === 'anomaly') {
    const alert = openAlert(resource, SHORT_OF_ROWS);
    if (alert)
      return problem(VOLUME_RANK, alert.since, because('is short of rows', alert.report.summary), alert);
    const odd = resource.conditions.find(({ type, metric }) => type === 'anomaly' && metric === 'volume');
    if (odd)
      return problem(
        VOLUME_RANK,
        odd.since,
        because('is anomalous', odd.reason),
        openAlert(resource, ['anomaly']),
      );
  }
  const rank = gravest ? rankOf(gravest) : -1;
  const kind = KINDS[rank];
  if (gravest && kind) {
    const { type, since, detail, reason, run_id } = gravest;
    const words = kind.words[type] ?? '';
    const why = detail ?? (kind.givesReason && !reason.endsWith(words) ? reason : null);
    // A dependant that was built after an earlier failure has not got over the latest one.
    const run = kind.ofRun && run_id !== null ? resource.runs.find(run_id) : undefined;
    return problem(rank, run?.place ?? since, because(words, why), openAlert(resource, kind.triggers));
  }
  return null;
}

function openAlert(resource: Resource, triggers: readonly string[]): Alert | undefined {
  return alerts
    .sorted(resource)
    .find(([, { phase, trigger }]) => phase === 'open' && triggers.includes(trigger))?.[1];
}
