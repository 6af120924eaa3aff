/**
 * One alert per rule that fires: pending while it waits out `for` or a retry, then open as an incident. Resolved by
 * hand, it stays as dismissed, so that only a new occurrence opens another.
 */
import type { Rule } from '../../model/config/config.js';
import type { ReceivedEvent } from '../../model/event.js';
import { deriveId } from '../../model/ids.js';
import type { Resolution } from '../../model/incident.js';
import { explainAlert, sameExplanation } from '../causes/explain.js';
import { sameList } from '../limits.js';
import { TRIGGERS } from '../monitors/index.js';
import type { Firing } from '../monitors/monitor.js';
import type { Resource } from '../resource.js';
import { heldForRetryUntil } from '../runs/parents.js';
import type { Report } from '../signals.js';
import { Slice } from '../store.js';
import { alerts, mutes, ruleOf, type Alert } from './alert.js';
import { followUpDueAt, onFollowUpDue, reviewFollowUp } from './follow-ups.js';
import { actionBy, announce, channelsDue, holdOf, notify, publishChange, type Reason } from './publish.js';

/** Counts the incidents that opened and resolved in one instant, so that the next of that instant gets a new id. */
const closedAtOnce = new Slice<{ at: number; count: number }>('closed_at_once');

function closedAtOnceNow(resource: Resource): number {
  const closed = closedAtOnce.get(resource);
  return closed?.at === resource.now ? closed.count : 0;
}

/** `resolution` overrides the triggers' own, for when it was the configuration that changed. */
export function evaluateRules(resource: Resource, resolution?: Resolution): void {
  for (const rule of resource.rules) {
    const alert = alerts.get(resource, rule.id);
    const verdict = TRIGGERS[rule.trigger.type].evaluate(resource, rule, alert);
    if (typeof verdict === 'object') onFiring(resource, rule, alert, verdict);
    else if (alert && verdict !== 'undecided') close(resource, alert, { resolution: resolution ?? verdict });
  }
}

/** Every channel that was notified of the opening is notified of this, muted or not, and whatever the rule's channels are by now. */
export function close(resource: Resource, alert: Alert, reason: Reason): void {
  if (alert.phase === 'open') {
    notify(resource, publishChange(resource, alert, 'resolved', reason), alert.told, 'resolved', reason);
  }
  if (alert.opened_at === resource.now)
    closedAtOnce.set(resource, { at: resource.now, count: closedAtOnceNow(resource) + 1 });
  alerts.delete(resource, alert.rule_id);
}

export function closeDeleted(
  resource: Resource,
  { actor, message }: Pick<ReceivedEvent, 'actor' | 'message'>,
): void {
  const by = actor === null ? {} : actionBy(actor, message);
  for (const [, alert] of alerts.sorted(resource))
    close(resource, alert, { resolution: 'resource_deleted', ...by });
}

/** Publishes each open incident whose explanation has changed, and returns whether any has. */
export function reexplain(resource: Resource, recount: boolean): boolean {
  let updated = false;
  for (const [, alert] of alerts.sorted(resource)) {
    if (alert.phase !== 'open') continue;
    const explanation = explainAlert(resource, alert, recount);
    if (!sameExplanation(explanation, alert.explanation)) {
      publishChange(resource, alert, 'updated', {}, explanation);
      updated = true;
    }
    const rule = ruleOf(resource, alert.rule_id);
    // A dashboard may have been found since, or have changed its owner.
    if (recount && rule?.notify_dashboard_owners) announce(resource, rule, alert);
  }
  return updated;
}

/** Publishes again each open incident whose latest fault is in the run. */
export function republishRun(resource: Resource, runId: string): void {
  for (const [, alert] of alerts.sorted(resource))
    if (alert.phase === 'open' && alert.evidence.at(-1) === runId) publishChange(resource, alert, 'updated');
}

/** Fits the alerts to rules that were edited or removed. `relabelled` is for a new name or labels. */
export function reviewAlerts(resource: Resource, relabelled: boolean, resolution?: Resolution): void {
  for (const [id, alert] of alerts.sorted(resource)) {
    const rule = ruleOf(resource, id);
    if (!rule || !carriesOver(resource, rule, alert)) close(resource, alert, { resolution: 'rule_changed' });
  }
  for (const id of mutes.ids(resource)) if (!ruleOf(resource, id)) mutes.delete(resource, id);
  evaluateRules(resource, resolution);
  for (const [id, alert] of alerts.sorted(resource)) {
    const rule = ruleOf(resource, id);
    if (!rule) continue;
    const { severity, runbook = null, triggerRevision } = rule;
    const edited = alert.severity !== severity || alert.runbook !== runbook;
    if (edited || alert.trigger_revision !== triggerRevision) {
      alerts.set(
        resource,
        id,
        Object.assign(alert, { severity, runbook, trigger_revision: triggerRevision }),
      );
    }
    if (alert.phase !== 'open') continue;
    const isRerouted = alert.held_until === null && channelsDue(resource, alert).length > 0;
    if (edited || isRerouted || (relabelled && alert.opened_at < resource.now))
      publishChange(resource, alert, 'updated');
    announce(resource, rule, alert);
    reviewFollowUp(resource, alert);
  }
}

export function alertsDueAt(resource: Resource): number {
  let due = Infinity;
  if (!alerts.mayExist(resource)) return due;
  for (const alert of alerts.all(resource).values()) due = Math.min(due, deadlineOf(resource, alert));
  return due;
}

export function onAlertsDue(resource: Resource): void {
  for (const [id, alert] of alerts.sorted(resource)) {
    const rule = ruleOf(resource, id);
    if (!rule || deadlineOf(resource, alert) > resource.now) continue;
    if (alert.phase === 'pending') open(resource, rule, alert);
    else announce(resource, rule, alert);
    if (followUpDueAt(resource, rule, alert) <= resource.now) onFollowUpDue(resource, rule, alert);
  }
}

/** An edited trigger keeps its incident if it is of the same type and still holds: nobody is paged twice. */
function carriesOver(resource: Resource, rule: Rule, alert: Alert): boolean {
  if (alert.trigger_revision === rule.triggerRevision) return true;
  if (alert.trigger !== rule.trigger.type) return false;
  return typeof TRIGGERS[rule.trigger.type].evaluate(resource, rule, alert) === 'object';
}

function deadlineOf(resource: Resource, alert: Alert): number {
  const rule = alert.phase === 'dismissed' ? undefined : ruleOf(resource, alert.rule_id);
  if (!rule) return Infinity;
  return alert.phase === 'open'
    ? Math.min(alert.held_until ?? Infinity, followUpDueAt(resource, rule, alert))
    : Math.max(alert.opened_at + rule.for, rule.changedAt, heldForRetryUntil(resource, alert));
}

function onFiring(resource: Resource, rule: Rule, alert: Alert | undefined, firing: Firing): void {
  if (!alert) {
    begin(resource, rule, firing, firing.evidence.length);
    return;
  }
  if (alert.last_at === firing.lastAt && sameList(alert.evidence, firing.evidence)) return;
  const unseen = firing.evidence.filter((id) => !alert.evidence.includes(id));
  if (alert.phase === 'dismissed' && unseen.at(-1) === firing.evidence.at(-1)) {
    begin(resource, rule, firing, unseen.length);
    return;
  }
  alert.evidence = firing.evidence;
  alert.last_at = firing.lastAt;
  alerts.set(resource, rule.id, alert);
  if (unseen.length === 0) return;
  alert.occurrences += unseen.length;
  alert.report = reportOf(resource, firing);
  if (alert.phase === 'open') publishChange(resource, alert, 'updated');
}

function begin(resource: Resource, rule: Rule, firing: Firing, occurrences: number): void {
  const { now, step } = resource;
  const id = deriveId(step.key, rule.id, rule.triggerRevision, now, firing.lastAt, ...firing.evidence);
  const closed = closedAtOnceNow(resource);
  const alert: Alert = {
    rule_id: rule.id,
    trigger: rule.trigger.type,
    trigger_revision: rule.triggerRevision,
    severity: rule.severity,
    runbook: rule.runbook ?? null,
    phase: 'pending',
    incident_id: closed === 0 ? id : deriveId(id, closed),
    since: Math.min(firing.since, now),
    opened_at: now,
    updated_at: now,
    changes: 0,
    occurrences,
    evidence: firing.evidence,
    first_at: firing.firstAt,
    last_at: firing.lastAt,
    report: reportOf(resource, firing),
    told: [],
    held_until: null,
    acknowledged_by: null,
    explanation: null,
    follow_up: null,
  };
  if (rule.for === 0 && heldForRetryUntil(resource, alert) <= now) open(resource, rule, alert);
  else alerts.set(resource, rule.id, alert);
}

function open(resource: Resource, rule: Rule, alert: Alert): void {
  alert.phase = 'open';
  alert.opened_at = resource.now;
  alert.held_until = holdOf(resource, rule, alert);
  publishChange(resource, alert, 'opened');
  announce(resource, rule, alert);
}

function reportOf({ head }: Resource, firing: Firing): Report {
  const report = firing.report();
  return report.url === null ? { ...report, url: head.url } : report;
}
