/** Ranks what is known into the likely causes of one fault. It reads, and changes nothing. */
import { distinct } from '../../model/collections.js';
import { withoutOutput } from '../../model/command-output.js';
import {
  CAUSE_KINDS,
  NO_EVIDENCE,
  type Explanation,
  type Impact,
  type LikelyCause,
} from '../../model/explanation.js';
import { DESTINATION_TYPE, destinationPath } from '../../model/resource.js';
import type { Alert } from '../alerts/alert.js';
import { sameList } from '../limits.js';
import { lineageOf } from '../lineage/inputs.js';
import type { UpstreamPath } from '../messages.js';
import { awaitedMembers, pipelinesHeldUp } from '../pipelines/waiting.js';
import type { Resource } from '../resource.js';
import { detailOf, errorOf } from '../runs/detail.js';
import { parentOf } from '../runs/parents.js';
import { outcomeOf, type TrackedRun } from '../runs/run.js';
import { because } from '../signals.js';
import { awaitedJobs, awaitedRuns, runAfter } from './builder.js';
import { failedDestinations, failedRefills } from './deliveries.js';
import { evidenceOf, isUnique, likelyCause } from './evidence.js';
import { affectedBy, hasPaths, isInCycle, pathsTo } from './paths.js';
import { hasLivedWith, isOfVolume, problemOf, VOLUME_TRIGGERS } from './problem.js';
import { CAUSE_LIMITS, CAUSE_SKEW_MS, propagated } from './state.js';
import { firstFailedStep } from './steps.js';

interface Symptom {
  trigger: string;
  run: TrackedRun | undefined;
  /** The order time at which it first showed. */
  firstAt: number;
}

/** These are about a run that should have come, so a run that failed explains them. */
const WAITING_TRIGGERS = new Set(['late', 'stale']);

/** Counting what is affected walks every dependant, so it is done only when asked, and at the opening. */
export function explainAlert(resource: Resource, alert: Alert, recount = false): Explanation {
  const { trigger, report, evidence, first_at, explanation: before } = alert;
  const run = WAITING_TRIGGERS.has(trigger)
    ? resource.runs.lastFailure
    : resource.runs.find(report.run_id ?? evidence.at(-1) ?? '');
  const { causes: found, upstream } = findCauses(resource, { trigger, run, firstAt: first_at });
  const causes = found.filter((cause) => !isOutdated(resource, alert, run, cause));
  // In a cycle a cause can come and go while the members settle which of them is first.
  if (upstream.length === 0 && !isInCycle(resource)) causes.push(...formerCause(resource, alert, run));
  // They are named before anyone knows whether they are down, so that a channel need wait for nothing else.
  const destinations = destinationsInTheWay(resource, alert, run).map(destinationPath);
  // A pipeline and its members name each other, and each channel settles which of them speaks.
  const related = [...destinations, ...awaitedMembers(resource), ...pipelinesHeldUp(resource, trigger)];
  const above = [lineageOf(resource).sources, inputsOfFailure(resource), awaitedJobs(resource)];
  // A destination is held too: it counts its senders meanwhile, and their inputs may turn out to be the cause.
  const mayHaveCause =
    [...above, upstream, related].some((paths) => paths.length > 0) ||
    resource.ref.resource_type === DESTINATION_TYPE;
  const { affected, affected_count, dashboards, dashboard_count } =
    before && !recount ? before : affectedBy(resource);
  return {
    causes: causes.slice(0, CAUSE_LIMITS.causes),
    upstream: distinct([...upstream, ...related]),
    runs: runsOf(resource, alert, run),
    may_have_cause: mayHaveCause || (before?.may_have_cause ?? false),
    stalled: !WAITING_TRIGGERS.has(trigger) && run !== undefined && outcomeOf(run) === 'stalled',
    affected,
    affected_count,
    dashboards,
    dashboard_count,
  };
}

/** Those at which its run failed, or which were sent too few rows and have failed since. */
function destinationsInTheWay(resource: Resource, alert: Alert, run: TrackedRun | undefined): string[] {
  if (alert.trigger === 'rows') return failedRefills(resource, alert.evidence);
  return run && (alert.trigger === 'failure' || WAITING_TRIGGERS.has(alert.trigger))
    ? failedDestinations(run)
    : [];
}

/** Incidents that share one of these ids are about one run, or wait for the same one. */
function runsOf(resource: Resource, { trigger, report }: Alert, run: TrackedRun | undefined): string[] {
  const { origin } = evidenceOf(resource);
  const parent = parentOf(resource, run?.run_id);
  // A stalled run has no end to name the runs that it is part of.
  const unended = run?.stalled ? [run.parent_run_id, parent?.run_id] : [];
  return distinct([
    ...[
      report.run_id ?? (trigger === 'late' ? run?.run_id : null),
      ...unended,
      ...(parent?.runs ?? []),
    ].filter(isUnique),
    ...(origin && origin.run_id === run?.run_id ? origin.runs : []),
    ...(trigger === 'late' ? awaitedRuns(resource) : []),
    // The next run may be waiting for one that hangs.
    ...(run?.stalled && isUnique(run.run_id) ? [runAfter(run.run_id)] : []),
  ]);
}

export function anomalyAttributes(resource: Resource, run: TrackedRun): Record<string, string> {
  const { causes } = findCauses(resource, { trigger: 'anomaly', run, firstAt: run.place });
  return attributesOf({ causes: causes.slice(0, CAUSE_LIMITS.causes), ...affectedBy(resource) });
}

/** The form in which a signal carries an explanation. */
export function attributesOf({
  causes,
  affected,
  affected_count,
  dashboards,
}: Pick<Explanation, 'causes'> & Impact): Record<string, string> {
  const [first] = causes;
  const attributes: Record<string, string> = { likely_cause: first?.evidence ?? NO_EVIDENCE };
  if (first) {
    attributes.cause_kind = first.kind;
    attributes.causes = JSON.stringify(causes);
  }
  if (first?.resource) attributes.cause_resource = first.resource;
  if (first?.incident_id) attributes.cause_incident_id = first.incident_id;
  if (affected_count > 0) {
    attributes.affected = JSON.stringify(affected);
    attributes.affected_count = String(affected_count);
  }
  if (dashboards.length > 0) attributes.dashboards = JSON.stringify(dashboards);
  return attributes;
}

/** What the latest failed run names as its inputs, or blames. */
export function inputsOfFailure(resource: Resource): string[] {
  const { path, settings } = resource;
  const run = resource.runs.lastFailure;
  if (!run) return [];
  const detail = detailOf(resource, run);
  const named = settings.inputs ? [] : (detail?.inputs ?? []);
  const blamed = blameOf(resource, run)?.resource;
  if (named.length === 0 && !blamed) return [];
  const own = new Set([path, ...(detail?.outputs ?? [])]);
  return [...named, ...(blamed ? [blamed] : [])].filter((input) => !own.has(input));
}

export function sameExplanation(a: Explanation, b: Explanation | null): boolean {
  return (
    a.may_have_cause === b?.may_have_cause &&
    a.stalled === b.stalled &&
    a.affected_count === b.affected_count &&
    a.causes.length === b.causes.length &&
    a.causes.every(
      ({ evidence, incident_id }, at) =>
        evidence === b.causes[at]?.evidence && incident_id === b.causes[at].incident_id,
    ) &&
    sameList(a.upstream, b.upstream) &&
    sameList(a.runs, b.runs) &&
    sameList(a.affected, b.affected) &&
    (a.dashboards.length + b.dashboards.length === 0 ||
      JSON.stringify(a.dashboards) === JSON.stringify(b.dashboards))
  );
}

function findCauses(resource: Resource, symptom: Symptom): Pick<Explanation, 'causes' | 'upstream'> {
  const changes = evidenceOf(resource).changes.filter((change) => cameJustBefore(resource, change, symptom));
  // A changed input explains changed columns, and a failing one does not.
  if (symptom.trigger === 'schema_changed') {
    const causes = changes.filter((change) => change.resource !== null || change.kind === 'config_change');
    const inputs = causes.flatMap(({ kind, resource: input }) =>
      kind === 'schema_change' ? (input ?? []) : [],
    );
    return { causes, upstream: [...new Set(inputs)] };
  }
  const { causes, upstream } = upstreamOf(resource, symptom);
  const failed = symptom.run && symptom.run === resource.runs.lastFailure;
  const shared = failed ? (propagated.get(resource)?.shared ?? []).map(({ cause }) => cause) : [];
  causes.push(...changes, ...shared, ...firstFailure(resource, symptom));
  return {
    causes: causes.sort((a, b) => CAUSE_KINDS.indexOf(a.kind) - CAUSE_KINDS.indexOf(b.kind)),
    upstream,
  };
}

/** What the run itself blames outranks what only happens to have a problem. */
function upstreamOf(
  resource: Resource,
  { trigger, run, firstAt }: Symptom,
): Pick<Explanation, 'causes' | 'upstream'> {
  const blamed = blameOf(resource, run);
  if (!blamed && !hasPaths(resource)) return { causes: [], upstream: [] };
  const paths = pathsTo(resource, problemOf(resource, propagated.get(resource)?.trouble ?? null)).filter(
    ({ root, through, nearest }) =>
      !hasLivedWith(resource, root, { since: firstAt, ofVolume: VOLUME_TRIGGERS.includes(trigger) }) &&
      // Rows that are missing far upstream hold up no run, and may be missing for weeks.
      !(WAITING_TRIGGERS.has(trigger) && isOfVolume(root) && through.length > 1 && nearest === root.resource),
  );
  const behindBlamed = paths.filter(({ through }) => through.includes(blamed?.resource ?? ''));
  const byResource = new Map<string | null, UpstreamPath | LikelyCause>();
  for (const found of [...behindBlamed, ...(blamed ? [blamed] : []), ...paths]) {
    const path = 'root' in found ? found.root.resource : found.resource;
    if (!byResource.has(path)) byResource.set(path, found);
  }
  const upstream = new Set([...byResource.keys(), ...paths.map(({ nearest }) => nearest)]);
  return {
    causes: [...byResource.values()]
      .slice(0, CAUSE_LIMITS.upstreamCauses)
      .map((found) => ('root' in found ? causeOf(found) : found)),
    upstream: [...upstream].filter((path) => path !== null).slice(0, CAUSE_LIMITS.upstream),
  };
}

function causeOf({ root, through }: UpstreamPath): LikelyCause {
  const where = through.length === 1 ? 'upstream' : `${through.length} steps upstream`;
  const cause = likelyCause(
    'upstream',
    `${root.resource}, ${where}, ${root.words}`,
    root.since,
    root.resource,
  );
  return { ...cause, incident_id: root.incident_id };
}

function blameOf(resource: Resource, run: TrackedRun | undefined): LikelyCause | null {
  const { origin } = evidenceOf(resource);
  return origin && origin.run_id === run?.run_id ? origin.blamed : null;
}

/** A good run in between clears a change. */
function cameJustBefore({ runs }: Resource, { time }: LikelyCause, { run, firstAt }: Symptom): boolean {
  if (time > firstAt + CAUSE_SKEW_MS || time < firstAt - CAUSE_LIMITS.changeAgeMs) return false;
  return !runs.wasBuiltBetween(time, firstAt, run);
}

function firstFailure(resource: Resource, { trigger, run }: Symptom): LikelyCause[] {
  if (!run) return [];
  const step = firstFailedStep(resource, run.run_id);
  if (step || !WAITING_TRIGGERS.has(trigger)) return step ? [step] : [];
  const why = withoutOutput(detailOf(resource, run)?.failure?.error_message ?? '');
  return [likelyCause('first_failure', because('Its latest run failed', why), run.place)];
}

/** Until the fault shows again, it may only be waiting for its next run. */
function formerCause(resource: Resource, alert: Alert, run: TrackedRun | undefined): LikelyCause[] {
  const known = alert.explanation?.causes.find(
    ({ kind }) => kind === 'upstream' || kind === 'former_upstream',
  );
  if (!known || hasChangedError(resource, alert, run)) return [];
  // By its arrival as well, since a producer's clock can be behind.
  const shownAt = Math.max(alert.last_at, run?.received_at ?? 0);
  if (known.kind === 'former_upstream') return shownAt <= known.time ? [known] : [];
  const evidence = `It began while ${known.resource} was in trouble upstream. That has passed and the fault has not shown since, so this may only need to run again`;
  return [likelyCause('former_upstream', evidence, resource.now, known.resource)];
}

/** What others met at a destination before this run explains nothing of a new error. */
function isOutdated(
  resource: Resource,
  alert: Alert,
  run: TrackedRun | undefined,
  { kind, time }: LikelyCause,
): boolean {
  return (
    kind === 'shared_destination' && time < (run?.received_at ?? 0) && hasChangedError(resource, alert, run)
  );
}

/** An error other than the one that the fault began with may be the resource's own. */
function hasChangedError(
  resource: Resource,
  { evidence, report }: Alert,
  run: TrackedRun | undefined,
): boolean {
  const latest = run ? errorOf(resource, run) : null;
  if (latest === null) return false;
  const earlier = evidence.flatMap((id) => resource.runs.find(id) ?? []).map((it) => errorOf(resource, it));
  // A retry under one run id leaves its first error only in the report.
  return [...earlier, withoutOutput(report.error_message ?? latest)].some((error) => error !== latest);
}
