/**
 * The aggregator, for one resource. An input goes through these phases once, in this order:
 *
 *   runs      fold an event into the resource's runs
 *   lineage   learn what it reads, and tell its dependants of a write
 *   monitors  send signals, and report conditions
 *   alerts    rules and conditions give incidents and notifications
 *   causes    conditions and lineage give explanations
 *   summaries tell the summaries of its rules' channels what to list
 *   status    publish the resource's record
 *
 * Those from `alerts` on run only if the step wrote state that they depend on.
 */
import { runActionOf, type RunAction } from '../model/catalogue.js';
import { draftEvent, observedTime, type PipelineEvent, type ReceivedEvent } from '../model/event.js';
import type { Resolution } from '../model/incident.js';
import type { Condition } from '../model/resource-status.js';
import { statusOf } from '../model/runs.js';
import type { Processor, Step } from '../stream/topology.js';
import { forward, handOver, join, unpack, updateAliasRecord, withResolvedLineage } from './aliases.js';
import { mutesDueAt, onCommand, onMutesDue } from './alerts/commands.js';
import { onAnnounced } from './alerts/follow-ups.js';
import {
  alertsDueAt,
  closeDeleted,
  evaluateRules,
  onAlertsDue,
  reexplain,
  republishRun,
  reviewAlerts,
} from './alerts/lifecycle.js';
import { reportRerun } from './alerts/publish.js';
import { recordBuilder } from './causes/builder.js';
import { recordEvidence } from './causes/record.js';
import { onNewDependant } from './causes/paths.js';
import { CAUSE_MESSAGES, mayPropagate, onCausesDue, reviewCauses, withdrawProblem } from './causes/review.js';
import { causesDueAt } from './causes/state.js';
import { hasExpired, noteEvent, noteNamed, planExpiry, wasOnlyNamed } from './expiry.js';
import { DASHBOARD_MESSAGES, leaveDashboards, reviewDashboards } from './lineage/dashboards.js';
import { addDependant, announceRun, removeDependant, sendToDependants } from './lineage/dependants.js';
import { learnLineage, learnView, leaveLineage, subscribe } from './lineage/inputs.js';
import { REQUESTS, type Bodies, type Message, type MessageHandlers } from './messages.js';
import { handlersOf, MONITOR_MESSAGES, MonitoredResource, MONITORS } from './monitors/index.js';
import { onDeliveryFailed } from './monitors/outages.js';
import { isRemovedPipeline } from './monitors/passes.js';
import { applySettings, learnProfile } from './profile.js';
import type { Aggregator as Shape } from './resource.js';
import { foldBackfill, foldHeartbeat, foldStatus, isBackfill, isStatus } from './runs/fold.js';
import { noteParent, onParentAnswer } from './runs/parents.js';
import { actionOfPassedOn } from './runs/pass-on.js';
import { RunChange } from './runs/run.js';
import { foldWrite } from './runs/writes.js';
import { noteSettings, publishDeletion, publishStatus, restoreStatus, setConditions } from './status.js';
import { DERIVED, Slice } from './store.js';
import { leaveSummaries, reportToSummaries } from './summaries/report.js';
import { upgrade } from './upgrade.js';

export interface Aggregator extends Shape {
  memo: MonitoredResource;
}

/** Past this the deadline is left as it is, which the runtime reports as a broken invariant. */
const MOST_CALLS_PER_DEADLINE = 10_000;

/** Kept only while the configuration names a deleted resource, which would otherwise bring it back. */
const deletedAt = new Slice<number>('deleted');

export const processor: Processor<Aggregator> = {
  onInput(step, input) {
    const resource = resourceOf(step);
    if (resource.aliasOf !== undefined && forward(resource, resource.aliasOf, input)) return;
    if ('kind' in input) onMessage(resource, input);
    else onEvent(resource, withResolvedLineage(resource, input), runActionOf(input.event_type), false);
    finish(resource);
  },

  dueAt: (_head, resource) => resource?.dueAt,

  onDue(step) {
    const resource = resourceOf(step);
    for (const { dueAt, onDue } of resource.hooks.timer) {
      for (let calls = 0; calls < MOST_CALLS_PER_DEADLINE && dueAt(resource) <= step.now; calls++) {
        onDue(resource);
        showQueued(resource);
      }
    }
    // What ends at this instant must end before a wait that is over announces it.
    updateAlerts(resource);
    onMutesDue(resource);
    onAlertsDue(resource);
    onCausesDue(resource, reexplain);
    if (hasExpired(resource)) {
      publishDeletion(resource);
      forget(resource);
    }
    finish(resource);
  },

  onConfigure(step) {
    const resource = resourceOf(step);
    const { head, profile, settings, now } = resource;
    if (isRemovedPipeline(resource) || wasOnlyNamed(resource)) {
      deleteResource(resource, { actor: null, message: null });
      return;
    }
    if (!settings.named) deletedAt.delete(resource);
    if (resource.aliasOf !== undefined && resource.exists) {
      handOver(resource, resource.aliasOf);
      forget(resource);
    }
    updateAliasRecord(resourceOf(step));
    if (!resource.exists && (!settings.named || deletedAt.get(resource) !== undefined)) return;
    if (!resource.exists) noteNamed(resource);
    if (settings.named && !head.active) {
      head.active = true;
      resource.saveHead();
    }
    // `now` is the time of the latest change to anything. After an outage, this resource's may be earlier.
    const since = settings.changedAt > profile.settings_at ? settings.changedAt : now;
    reviewRules(resource, configure(resource, since, since), 'rule_changed');
    finish(resource);
    reportToSummaries(resource);
  },

  onRestore(step) {
    upgrade(step);
    const resource = resourceOf(step);
    if (resource.exists && !restoreStatus(resource)) {
      updateConditions(resource);
      publishStatus(resource);
      resource.store.invalid = 0;
    }
    if (resource.exists) planExpiry(resource);
    finish(resource);
  },
};

function resourceOf(step: Step<Aggregator>): MonitoredResource {
  const resource = (step.memo ??= new MonitoredResource(step));
  resource.beginStep(step);
  return resource;
}

function onEvent(
  resource: MonitoredResource,
  event: ReceivedEvent,
  action: RunAction | undefined,
  passedOn: boolean,
): void {
  if (event.event_type === 'resource.deleted') {
    if (!event.historical && resource.exists) deleteResource(resource, event);
    return;
  }
  const { exists, now } = resource;
  const backfill = isBackfill(resource, event);
  const learned = learnProfile(resource, event, !backfill && !event.historical);
  if (learned !== 'unchanged') {
    deletedAt.delete(resource);
    const { changedAt } = resource.settings;
    configure(resource, exists ? Math.max(now, changedAt) : changedAt, Math.max(now, changedAt));
  }
  const { columns } = event;
  if (columns && !backfill) for (const { onColumns } of MONITORS) onColumns?.(resource, event, columns);
  showQueued(resource);

  if (backfill) foldBackfill(resource, event);
  else if (isStatus(event, action)) {
    const change = foldStatus(resource, event, action, passedOn);
    if (change && event.parent_run_id !== null && !event.historical)
      noteParent(resource, change.run, event, action);
    if (change?.changed) showRun(resource, change);
    if (change && !event.historical && (!passedOn || statusOf(change.run) !== change.before))
      showEvent(resource, event, change);
    if (action === 'failed' && !event.historical) recordEvidence(resource, event, action);
    if (action === 'completed' && (passedOn || event.parent_run_id !== null))
      recordBuilder(resource, event, passedOn);
  } else if (event.event_type === 'dataset.written') {
    const change = foldWrite(resource, event);
    if (change) showRun(resource, change);
    if (!event.historical) showEvent(resource, event, change);
  } else if (!event.historical) {
    if (action === 'heartbeat') foldHeartbeat(resource, event, passedOn);
    if (event.event_type === 'resource.declared') onDeclared(resource, event);
    for (const handle of handlersOf(event.event_type)) handle(resource, event);
    recordEvidence(resource, event, action);
    showEvent(resource, event, undefined);
  }
  noteEvent(resource);
  if (resource.isIdle && resource.runs.all.length > 0) {
    resource.resolveConfig();
    configure(resource, now, now);
  }
  // Only after the event, which may be the one that fixes the fault.
  if (learned === 'relabelled') reviewRules(resource, true);
}

/** Gives a resource its inputs without a run. One that is older than its labels is out of date. */
function onDeclared(resource: MonitoredResource, event: ReceivedEvent): void {
  if (observedTime(event) < resource.head.labelled_at) return;
  resource.head.labelled_at = observedTime(event);
  const lineage = { inputs: event.inputs, outputs: event.outputs ?? [] };
  if (learnLineage(resource, lineage, event.attributes.materialized)) resubscribe(resource, false);
}

const MESSAGES: MessageHandlers<MonitoredResource> = {
  ...MONITOR_MESSAGES,
  ...CAUSE_MESSAGES,
  ...DASHBOARD_MESSAGES,
  command: onCommand,
  announced: onAnnounced,
  passed_on: (resource, event) => onEvent(resource, event, actionOfPassedOn(event), true),
  handover: onHandover,
  parent_answer(resource, body) {
    if (onParentAnswer(resource, body)) republishRun(resource, body.child_run_id);
    // A timer would come later, and the parent's own incident might be announced first.
    onAlertsDue(resource);
    reexplain(resource, false);
  },
  delivery_failed(resource, body) {
    if (onDeliveryFailed(resource, body) !== 'rules_changed') return;
    resource.saveHead();
    resource.resolveConfig();
    noteEvent(resource);
    reviewRules(resource, configure(resource, resource.now, resource.now));
  },
  unwatch: removeDependant,
  watch(resource, body) {
    if (addDependant(resource, body)) onNewDependant(resource, body.from);
  },
  view(resource, body) {
    if (learnView(resource, body)) resubscribe(resource, true);
  },
};

function onMessage(resource: MonitoredResource, { kind, body }: Message): void {
  if (resource.exists || REQUESTS.has(kind)) MESSAGES[kind]?.(resource, body as never);
}

function onHandover(resource: MonitoredResource, body: Bodies['handover']): void {
  const { ref, profile, path, now } = resource;
  const alias = unpack(resource, body);
  const { name, labels } = alias.profile;
  // Dated at 0, it adds what is missing and overrides nothing.
  const fields = {
    ...ref,
    event_type: 'resource.changed',
    event_time: 0,
    resource_name: profile.name ?? name,
    labels,
  };
  learnProfile(resource, { ...draftEvent(fields), received_at: now } as ReceivedEvent, true);
  deletedAt.delete(resource);
  configure(resource, now, now);
  join(resource, alias);
  // Again, for the pause and the inputs that the alias may have brought.
  configure(resource, now, now);
  resubscribe(resource, true);
  sendToDependants(resource, { kind: 'unwritten', body: { from: path } });
  reviewRules(resource, false);
}

/** Returns whether its configured labels changed. */
function configure(resource: MonitoredResource, limitsSince: number, schedulesSince: number): boolean {
  const change = applySettings(resource, limitsSince, schedulesSince);
  for (const { onSettings } of MONITORS) onSettings?.(resource, change);
  resubscribe(resource, change.staleAfterChanged);
  noteSettings(resource);
  planExpiry(resource);
  return change.relabelled;
}

function resubscribe(resource: MonitoredResource, askAgain: boolean): void {
  const changed = subscribe(resource) || askAgain;
  for (const { onLineage } of MONITORS) onLineage?.(resource, changed);
}

function showRun(resource: MonitoredResource, change: RunChange): void {
  const { run, event, lineage } = change;
  const materialized = event?.attributes.materialized;
  if ((lineage ?? materialized) !== undefined && learnLineage(resource, lineage, materialized))
    resubscribe(resource, false);
  if (run.historical) {
    for (const onHistory of resource.hooks.onHistory) onHistory(resource, change);
    return;
  }
  announceRun(resource, run, change.wasWrite);
  for (const onRun of resource.hooks.onRun) onRun(resource, change);
  reportRerun(resource, change);
  // Half of all events are a run's first start, which changes no condition.
  if (!change.isNew || !event || statusOf(run) !== 'started') resource.store.invalid |= DERIVED.conditions;
}

function showEvent(resource: MonitoredResource, event: PipelineEvent, change: RunChange | undefined): void {
  showQueued(resource);
  for (const onEvent of resource.hooks.onEvent) onEvent(resource, event, change);
}

function showQueued(resource: MonitoredResource): void {
  for (let queued; (queued = resource.queued);) {
    resource.queued = undefined;
    for (const item of queued) {
      if (item instanceof RunChange) showRun(resource, item);
      else for (const onEvent of resource.hooks.onEvent) onEvent(resource, item, undefined);
    }
  }
}

function updateConditions(resource: MonitoredResource): void {
  const found: Condition[] = [];
  for (const addConditions of resource.hooks.conditions) addConditions(resource, found);
  setConditions(resource, found);
  if (mayPropagate(resource)) resource.store.invalid |= DERIVED.causes;
}

function updateAlerts(resource: MonitoredResource): void {
  showQueued(resource);
  while (resource.store.take(DERIVED.conditions)) {
    updateConditions(resource);
    evaluateRules(resource);
    for (const afterRules of resource.hooks.afterRules) afterRules(resource);
  }
}

/** For when the rules that apply to the resource may have changed. */
function reviewRules(resource: MonitoredResource, relabelled: boolean, reason?: Resolution): void {
  showQueued(resource);
  resource.store.take(DERIVED.conditions);
  updateConditions(resource);
  reviewAlerts(resource, relabelled, reason);
}

function finish(resource: MonitoredResource): void {
  if (!resource.exists) return;
  const { store, head, runs } = resource;
  updateAlerts(resource);
  const hasNews = (store.invalid & (DERIVED.causes | DERIVED.status)) !== 0;
  if (store.take(DERIVED.causes)) reviewCauses(resource, reexplain);
  if (hasNews) {
    reviewDashboards(resource);
    reportToSummaries(resource);
  }
  if (store.take(DERIVED.status)) publishStatus(resource);
  store.invalid = 0;
  if (head.labelled_at > runs.loggedLabelTime) resource.saveHead();
  let due = Math.min(alertsDueAt(resource), mutesDueAt(resource), causesDueAt(resource), resource.expiresAt);
  for (const { dueAt } of resource.hooks.timer) due = Math.min(due, dueAt(resource));
  resource.dueAt = due;
}

function deleteResource(resource: MonitoredResource, event: Pick<ReceivedEvent, 'actor' | 'message'>): void {
  closeDeleted(resource, event);
  publishDeletion(resource);
  forget(resource);
  if (resource.settings.named) deletedAt.set(resource, resource.now);
}

/** Leaves only what other resources have asked of it. */
function forget(resource: MonitoredResource): void {
  const { step, store } = resource;
  for (const { onDelete } of MONITORS) onDelete?.(resource);
  leaveLineage(resource);
  leaveDashboards(resource);
  leaveSummaries(resource);
  withdrawProblem(resource);
  const kept = store.outlivingDeletion();
  resource.runs.deleteAll();
  step.forget();
  step.memo = undefined;
  for (const [name, entry] of kept) step.entries.set(name, entry);
}
