import { unexplained, type Explanation } from './explanation.js';
import { resourcePath, type ResourceRef } from './resource.js';
import type { Summary } from './summary.js';

export type Severity = 'critical' | 'warning';
export type Resolution =
  'recovered' | 'accepted' | 'retracted' | 'manual' | 'rule_changed' | 'resource_deleted' | 'merged';

/** A record of the `incidents` topic. `schemas/incident.avsc` describes each field. */
export interface Incident extends ResourceRef {
  incident_id: string;
  rule_id: string;
  resource_name: string | null;
  trigger: string;
  severity: Severity;
  summary: string;
  opened_at: number;
  since: number;
  updated_at: number;
  occurrences: number;
  run_id: string | null;
  error_type: string | null;
  error_message: string | null;
  url: string | null;
  runbook: string | null;
  labels: Record<string, string>;
  muted: boolean;
  muted_until: number | null;
  held_until: number | null;
  acknowledged_by: string | null;
  explanation: Explanation;
}

/** `updated` informs the channel's queue and `due` asks it for an `Announcement`. Neither is ever sent. */
export const NOTIFICATION_CHANGES = [
  'opened',
  'reminded',
  'acknowledged',
  'resolved',
  'summary',
  'updated',
  'due',
] as const;

/** A record of the `notifications` topic. `schemas/notification.avsc` describes each field. */
export interface Notification {
  notification_id: string;
  channel_id: string;
  change: (typeof NOTIFICATION_CHANGES)[number];
  time: number;
  resolution: Resolution | null;
  actor: string | null;
  note: string | null;
  escalated?: boolean;
  running_since?: number | null;
  incident: Incident;
  summary?: Summary | null;
}

/** A queue's answer to `due`: the channel was told of the incident at `time`. */
export interface Announcement {
  rule_id: string;
  incident_id: string;
  time: number;
}

/** `workspace/rule/type/id` */
export function incidentKey(incident: ResourceRef & { rule_id: string }): string {
  return `${incident.workspace_id}/${incident.rule_id}/${resourcePath(incident)}`;
}

/** `workspace/channel` */
export function channelKey(workspaceId: string, channelId: string): string {
  return `${workspaceId}/${channelId}`;
}

/** For a notification that is about no incident: a summary, or the test of a channel. */
export function standInIncident(ref: ResourceRef, incident_id: string, now: number): Incident {
  return {
    ...ref,
    incident_id,
    rule_id: '',
    resource_name: null,
    trigger: '',
    severity: 'warning',
    summary: '',
    opened_at: now,
    since: now,
    updated_at: now,
    occurrences: 1,
    run_id: null,
    error_type: null,
    error_message: null,
    url: null,
    runbook: null,
    labels: {},
    muted: false,
    muted_until: null,
    held_until: null,
    acknowledged_by: null,
    explanation: unexplained(),
  };
}
