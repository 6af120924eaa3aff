/** The rules for which alert may be folded into which: Alertmanager's inhibition, from lineage and runs. */
import { repeats, triggerInfo } from '../../model/config/triggers.js';
import type { Incident } from '../../model/incident.js';
import { PIPELINE_TYPE } from '../../model/pipeline.js';
import { resourcePath } from '../../model/resource.js';
import { HOUR } from '../../model/time.js';
import type { MultiMap } from '../multimap.js';
import type { Alert, OpenAlerts } from './open-alerts.js';

/** A streaming job keeps one run id for months, and its faults are not all one. */
const RUN_SPAN_MS = 12 * HOUR;
/** How many alerts of a run are tried as the parent of another, so that a burst costs no more for each. */
const RUN_PEERS_TRIED = 100;

/**
 * The alert furthest upstream, or one of its own resource that it repeats, or else a notified one of the same
 * run or origin, such as `justNotified`.
 */
export function findParent(
  alerts: OpenAlerts,
  alert: Alert,
  now: number,
  justNotified?: Alert,
): Alert | undefined {
  // Folds must stay trees, so that in a cycle of lineage one alert is still announced.
  const makesCycle = (parent: Alert) =>
    (alerts.byParent.has(alert.id) ? alerts.rootOf(parent) : parent) === alert;
  const canWait = (alert.until ?? 0) > now;
  const staysAhead = (parent: Alert) =>
    canWait && alerts.rootOf(parent).status === 'held' && speaksBefore(alert, parent);
  for (const path of [...incidentOf(alert).explanation.upstream, resourcePath(incidentOf(alert))]) {
    for (const parent of alerts.byResource.get(path)) {
      if (causes(parent, alert) && parent.status !== 'muted' && !makesCycle(parent) && !staysAhead(parent))
        return parent;
    }
  }
  const isRunParent = (peer: Alert) => {
    const root = alerts.rootOf(peer);
    const [above, below] = [incidentOf(root), incidentOf(alert)];
    if (root.status !== 'notified' || !sharesRun(peer, alert)) return false;
    return !hidesBuild(above, below) && !hidesStall(above, incidentOf(peer), below);
  };
  if (justNotified && isRunParent(justNotified)) return justNotified;
  for (const index of [alerts.notifiedByRun, alerts.byRun])
    for (const peer of runPeers(index, alert)) if (isRunParent(peer)) return peer;
  if (alert.origin === null) return undefined;
  for (const sibling of alerts.notifiedByOrigin.get(alert.origin))
    if (sharesOrigin(sibling, alert)) return sibling;
  return undefined;
}

/**
 * A pipeline and a member that it waits for can each fold into the other. The member has the error to tell, unless
 * it is only late itself: then the pipeline's page says more.
 */
function speaksBefore(alert: Alert, other: Alert): boolean {
  if (isOfPipeline(alert) === isOfPipeline(other) || !causes(alert, other)) return false;
  const member = incidentOf(isOfPipeline(alert) ? other : alert);
  return isOfPipeline(alert) !== (member.trigger === 'failure' || member.trigger === 'stalled');
}

export function isOfPipeline(alert: Alert): boolean {
  return incidentOf(alert).resource_type === PIPELINE_TYPE;
}

export function mayFold(parent: Alert, alert: Alert): boolean {
  return causes(parent, alert) || sharesRun(parent, alert) || sharesOrigin(parent, alert);
}

/** Both stayed open after the same cause recovered, and neither has recurred since. */
export function sharesOrigin(parent: Alert, alert: Alert): boolean {
  return (
    alert.origin !== null && alert.origin === parent.origin && outranks(incidentOf(parent), incidentOf(alert))
  );
}

/**
 * Whether its run is likely to open more incidents: one run builds many tables, and an orchestrator's
 * `job/<namespace>/<name>` fails with the steps inside it. A load's rows are also those of its table.
 */
export function expectsPeers(incident: Incident): boolean {
  const { resource_type, resource_id, trigger } = incident;
  if (trigger === 'rows' || trigger === 'anomaly') return true;
  return isTable(incident) || (resource_type === 'job' && resource_id.includes('/'));
}

export function* runPeers(index: MultiMap<Alert>, alert: Alert, limit = RUN_PEERS_TRIED): Generator<Alert> {
  for (const run of incidentOf(alert).explanation.runs) {
    let tried = 0;
    for (const peer of index.get(run)) {
      if (tried++ >= limit) break;
      if (peer !== alert) yield peer;
    }
  }
}

/** The most informative held alert of a run: a model with its error, rather than the job around it. */
export function representativeOf(alerts: OpenAlerts, alert: Alert): Alert {
  const peers = [...runPeers(alerts.waitingByRun, alert, Infinity)].filter(
    (peer) => peer.status === 'held' && sharesRun(peer, alert),
  );
  const outer = new Set([alert, ...peers].flatMap(enclosingRuns));
  return peers.reduce((best, peer) => (rank(peer, outer) > rank(best, outer) ? peer : best), alert);
}

/** The runs around an incident that has more to say than they do: an error, or the name of a table. */
function enclosingRuns(alert: Alert): string[] {
  const incident = incidentOf(alert);
  if (incident.error_message === null && !isTable(incident)) return [];
  // A retry lies within a later attempt than the one that it opened with.
  return [...incident.explanation.runs, ...alert.latest_runs].filter((run) => run !== incident.run_id);
}

/** The held alert that another of its run is folded under. That one is announced for both. */
export function heldCauseOfRun(alerts: OpenAlerts, alert: Alert): Alert | undefined {
  for (const peer of runPeers(alerts.byRun, alert)) {
    const root = alerts.rootOf(peer);
    const isOutside = root !== peer && root !== alert && !sharesRun(root, alert);
    if (isOutside && root.status === 'held' && !incidentOf(root).muted && sharesRun(peer, alert)) return root;
  }
  return undefined;
}

function rank(alert: Alert, outerRuns: ReadonlySet<string>): number {
  const incident = incidentOf(alert);
  const { severity, trigger, explanation, error_message } = incident;
  const isLateJob = trigger === 'late' && !isTable(incident);
  const criteria = [
    severity === 'critical',
    // A run that never came has no error, and its outermost job is what to look at.
    isLateJob && explanation.runs.length === 1,
    isLateJob,
    !outerRuns.has(incident.run_id ?? ''),
    isFailedBuild(incident),
    explanation.may_have_cause || isTable(incident),
    trigger === 'failure',
    error_message !== null,
  ];
  return criteria.reduce((sum, holds) => 2 * sum + Number(holds), 0);
}

function causes(parent: Alert, alert: Alert): boolean {
  const [above, below] = [incidentOf(parent), incidentOf(alert)];
  const isCause =
    resourcePath(above) === resourcePath(below)
      ? repeats(below.trigger, above.trigger)
      : below.explanation.upstream.includes(resourcePath(above));
  return isCause && outranks(above, below);
}

/** Alerts of one resource do not fold by their run: its owner asked for each rule. */
function sharesRun(parent: Alert, alert: Alert): boolean {
  const [above, below] = [incidentOf(parent), incidentOf(alert)];
  // A stall dates from the run's last sign of life, which may be a day before it showed.
  const shownAt = above.explanation.stalled ? above.opened_at : above.since;
  return (
    above.explanation.runs.some((run) => below.explanation.runs.includes(run)) &&
    shownAt >= below.since - RUN_SPAN_MS &&
    above.since <= below.updated_at + RUN_SPAN_MS &&
    resourcePath(above) !== resourcePath(below) &&
    !hidesBuild(above, below) &&
    outranks(above, below)
  );
}

/** A table that failed to build folds only into another failure, never into failed tests. */
function hidesBuild(above: Incident, below: Incident): boolean {
  return isFailedBuild(below) && above.trigger !== 'failure';
}

/**
 * A task that hangs and one beside it that failed are two faults, until a run around the first has failed too. A peer
 * that only hangs speaks for whatever it is folded into.
 */
function hidesStall(root: Incident, peer: Incident, below: Incident): boolean {
  const above = peer.explanation.stalled ? root : peer;
  if (!below.explanation.stalled || above.explanation.stalled || above.trigger === 'late') return false;
  return !encloses(above, below) && !encloses(below, above);
}

/** Whether it tells more of a stalled run: the step that hangs, or an error. */
export function isInsideStall(parent: Alert, alert: Alert): boolean {
  return incidentOf(parent).explanation.stalled && encloses(incidentOf(parent), incidentOf(alert));
}

function encloses(outer: Incident, inner: Incident): boolean {
  return outer.run_id !== null && inner.explanation.runs.includes(outer.run_id);
}

function isTable({ resource_type }: Incident): boolean {
  return resource_type === 'prepared_table';
}

function isFailedBuild(incident: Incident): boolean {
  return isTable(incident) && incident.trigger === 'failure';
}

function outranks(above: Incident, below: Incident): boolean {
  if (below.severity === 'critical' && above.severity !== 'critical') return false;
  return above.trigger === below.trigger || !triggerInfo(above.trigger)?.mild;
}

const incidentOf = ({ notification }: Alert) => notification.incident;
