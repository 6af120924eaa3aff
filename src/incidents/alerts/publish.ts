/** Publishes an incident: a signal, the `incidents` topic, and each channel's queue. */
import { incidentCodec, notificationCodec } from '../../avro/codecs.js';
import { typeOf } from '../../model/config/channel-schema.js';
import type { Rule } from '../../model/config/config.js';
import { unexplained, type Explanation } from '../../model/explanation.js';
import { deriveId } from '../../model/ids.js';
import {
  channelKey,
  incidentKey,
  type Incident,
  type Notification,
  type Resolution,
} from '../../model/incident.js';
import { statusOf } from '../../model/runs.js';
import { cutText } from '../../model/text.js';
import { formatTime } from '../../model/time.js';
import { attributesOf, explainAlert, sameExplanation } from '../causes/explain.js';
import { INCIDENTS_TOPIC } from '../open-incidents.js';
import type { Resource } from '../resource.js';
import { parentOf } from '../runs/parents.js';
import type { RunChange, TrackedRun } from '../runs/run.js';
import { publishSignal } from '../signals.js';
import { reportClosed } from '../summaries/report.js';
import { alerts, mutes, ruleOf, type Alert } from './alert.js';
import { channelsOf } from './channels.js';

export type Change =
  'opened' | 'updated' | 'resolved' | 'muted' | 'unmuted' | 'acknowledged' | 'escalated' | 'reminded';

/** Keeps a signal within the size of an event. */
const CHANNELS_PER_SIGNAL = 500;

/** Why it changed, and who changed it if a person did. */
export interface Reason {
  resolution?: Resolution;
  actor?: string;
  note?: string | null;
  /** Of an escalation or a reminder: the channels that it goes to. */
  notified?: readonly string[];
  escalated?: boolean;
}

export function actionBy(actor: string, note: string | null): { actor: string; note: string | null } {
  return { actor: cutText(actor, 256), note: note && cutText(note) };
}

/** Publishes a change of an incident, and stores the alert unless it has resolved. */
export function publishChange(
  resource: Resource,
  alert: Alert,
  change: Change,
  reason: Reason = {},
  explanation: Explanation = change === 'resolved' ? unexplained() : explainAlert(resource, alert),
): Incident {
  // A message or a timer can be from before the last change, and an incident's times must not run backwards.
  alert.updated_at = Math.max(alert.updated_at, resource.now);
  alert.changes++;
  const hasNews = !sameExplanation(explanation, alert.explanation);
  if (change !== 'resolved') alert.explanation = explanation;
  const incident = incidentOf(resource, alert);
  const { incident_id, rule_id, severity, trigger, error_type, error_message, muted_until } = incident;
  const attributes: Record<string, string> = { incident_id, rule_id, severity, trigger };
  if (change === 'opened' || change === 'updated') Object.assign(attributes, attributesOf(explanation));
  if (change === 'opened') {
    const owner = resource.step.config
      .owners(incident.workspace_id)
      .namesOf(incident.labels)
      .sort()
      .join(', ');
    if (owner !== '') attributes.owner = owner;
  }
  const list = (channels: readonly string[]) => JSON.stringify(channels.slice(0, CHANNELS_PER_SIGNAL));
  attributes.channels = list([...alert.told, ...(change === 'resolved' ? [] : channelsDue(resource, alert))]);
  if (reason.notified) attributes.notified = list(reason.notified);
  if (reason.resolution) attributes.resolution = reason.resolution;
  if (incident.muted) attributes.muted = 'true';
  if (muted_until !== null) attributes.muted_until = formatTime(muted_until);
  if (change !== 'resolved' && alert.held_until !== null)
    attributes.held_until = formatTime(alert.held_until);
  const showsError = (change === 'opened' || change === 'updated') && (error_type ?? error_message) !== null;
  publishSignal(resource, {
    event_id: `${incident_id}-${alert.changes}`,
    event_type: `incident.${change}`,
    event_time: alert.updated_at,
    run_id: incident.run_id,
    actor: reason.actor ?? null,
    message: reason.actor === undefined ? incident.summary : (reason.note ?? null),
    error: showsError ? { type: error_type, message: error_message, stack: null } : null,
    url: incident.url,
    attributes,
    metrics: { occurrences: incident.occurrences },
  });
  const value = change === 'resolved' ? null : incidentCodec.encode(incident);
  resource.step.emit({ topic: INCIDENTS_TOPIC, key: incidentKey(incident), value });
  if (value) alerts.set(resource, rule_id, alert);
  if (reason.resolution) reportClosed(resource, alert, reason.resolution);
  // A channel's queue may be holding the opening, and must not fold or announce it on old news.
  const informsOpening = change !== 'acknowledged' && (hasNews || mayBeHeld(explanation));
  // Or an escalation or a reminder, which an acknowledgement or a mute takes back.
  const informsFollowUp = alert.follow_up !== null && (change === 'acknowledged' || change.endsWith('muted'));
  if (value && (informsOpening || informsFollowUp)) updateQueues(resource, alert, incident, alert.changes);
  return incident;
}

/** A queue does not announce a folded incident while the run that may end it is under way, so it hears of that run. */
export function reportRerun(resource: Resource, { run, isNew, before }: RunChange): void {
  if (!alerts.mayExist(resource)) return;
  const wasRunning = !isNew && before === 'started';
  if (wasRunning === (statusOf(run) === 'started')) return;
  for (const [, alert] of alerts.sorted(resource)) {
    const { told, explanation } = alert;
    if (told.length > 0 && explanation && mayBeHeld(explanation) && rerunOf(resource, alert) === run)
      updateQueues(resource, alert, incidentOf(resource, alert), run.run_id, run.event_id);
  }
}

function updateQueues(
  resource: Resource,
  alert: Alert,
  incident: Incident,
  ...occasion: (number | string)[]
): void {
  if (alert.told.length === 0) return;
  const run = rerunOf(resource, alert);
  const running_since = run && statusOf(run) === 'started' ? run.received_at : null;
  notify(resource, incident, alert.told, 'updated', { running_since }, ...occasion);
}

function rerunOf({ runs }: Resource, { last_at }: Alert): TrackedRun | undefined {
  return runs.heardOfAfter(last_at).find((run) => !run.historical && run.write === null);
}

function mayBeHeld({ may_have_cause, runs }: Explanation): boolean {
  return may_have_cause || runs.length > 0;
}

/** Notifies those of the rule's channels that have not been, unless a mute or a maintenance window holds it back. */
export function announce(resource: Resource, rule: Rule, alert: Alert): void {
  const heldUntil = holdOf(resource, rule, alert);
  if (heldUntil !== alert.held_until) {
    alert.held_until = heldUntil;
    publishChange(resource, alert, 'updated');
  }
  const unnotified = unnotifiedOf(resource, rule, alert);
  if (unnotified.length === 0 || heldUntil !== null) return;
  alert.updated_at = Math.max(alert.updated_at, resource.now, alert.opened_at);
  alert.told = [...alert.told, ...unnotified];
  const incident = incidentOf(resource, alert);
  notify(resource, incident, unnotified, 'opened');
  if (alert.acknowledged_by !== null)
    passOnAcknowledgement(resource, incident, unnotified, { actor: alert.acknowledged_by });
  alerts.set(resource, rule.id, alert);
}

/** The end of the maintenance that keeps a channel from being notified now, if any does. */
export function holdOf(resource: Resource, rule: Rule, alert: Alert): number | null {
  if (unnotifiedOf(resource, rule, alert).length === 0) return null;
  return windowEndOf(resource, Math.max(resource.now, alert.opened_at));
}

export function windowEndOf({ step, ref, profile }: Resource, time: number): number | null {
  return step.config.windowEnd(ref, profile.labels, time) ?? null;
}

/** The channels that `announce` would notify now. */
export function channelsDue(resource: Resource, alert: Alert): string[] {
  const rule = ruleOf(resource, alert.rule_id);
  return rule && holdOf(resource, rule, alert) === null ? unnotifiedOf(resource, rule, alert) : [];
}

function unnotifiedOf(resource: Resource, rule: Rule, alert: Alert): string[] {
  if (mutes.get(resource, rule.id)) return [];
  return channelsOf(resource, rule).filter((id) => !alert.told.includes(id));
}

/** Only to channels where it stops an escalation. Anywhere else it would be one more message. */
export function passOnAcknowledgement(
  resource: Resource,
  incident: Incident,
  channels: string[],
  reason: Reason,
): void {
  const { config } = resource.step;
  const pagers = channels.filter((id) => {
    const channel = config.channel(incident.workspace_id, id);
    return channel && typeOf(channel).takesAcknowledgements;
  });
  notify(resource, incident, pagers, 'acknowledged', reason);
}

export function notify(
  { step }: Pick<Resource, 'step'>,
  incident: Incident,
  channels: readonly string[],
  change: Notification['change'],
  {
    resolution,
    actor,
    note,
    escalated = false,
    summary,
    running_since = null,
  }: Reason & Pick<Notification, 'summary' | 'running_since'> = {},
  ...occasion: (number | string)[]
): void {
  for (const channel_id of channels) {
    const value = notificationCodec.encode({
      notification_id: deriveId(incident.incident_id, change, channel_id, ...occasion),
      channel_id,
      change,
      time: incident.updated_at,
      resolution: resolution ?? null,
      actor: actor ?? null,
      note: note ?? null,
      escalated,
      running_since,
      incident,
      summary: summary ?? null,
    });
    step.emit({ topic: 'notifications', key: channelKey(incident.workspace_id, channel_id), value });
  }
}

export function incidentOf(resource: Resource, alert: Alert): Incident {
  const { ref, profile, labels } = resource;
  const { report } = alert;
  const mute = mutes.get(resource, alert.rule_id);
  return {
    incident_id: alert.incident_id,
    workspace_id: ref.workspace_id,
    rule_id: alert.rule_id,
    resource_type: ref.resource_type,
    resource_id: ref.resource_id,
    resource_name: profile.name,
    trigger: alert.trigger,
    severity: alert.severity,
    summary: report.summary,
    opened_at: alert.opened_at,
    since: alert.since,
    updated_at: alert.updated_at,
    occurrences: alert.occurrences,
    run_id: report.run_id,
    error_type: report.error_type,
    error_message: report.error_message,
    url: report.url ?? parentOf(resource, report.run_id ?? alert.evidence.at(-1))?.url ?? null,
    runbook: alert.runbook,
    labels,
    muted: mute !== undefined,
    muted_until: mute?.until ?? null,
    held_until: alert.held_until,
    acknowledged_by: alert.acknowledged_by,
    explanation: alert.explanation ?? unexplained(),
  };
}
