/** A resource tells each summary what it should list. Without a summary on its rules' channels, it keeps nothing. */
import { distinct } from '../../model/collections.js';
import type { Rule } from '../../model/config/config.js';
import type { Resolution } from '../../model/incident.js';
import type { ClosedItem, SummaryItem } from '../../model/summary.js';
import { cutText } from '../../model/text.js';
import { alerts, mutes, ruleOf, type Alert } from '../alerts/alert.js';
import { channelsOf } from '../alerts/channels.js';
import { nextSerial } from '../causes/state.js';
import type { Resource } from '../resource.js';
import { SliceMap } from '../store.js';
import { summaryPath } from './key.js';

const TEXT_BYTES = 300;

/** By rule: what was last sent, and to the summaries of which channels. */
const reported = new SliceMap<{ item: SummaryItem; channels: string[] }>('summarised');

/** For the end of a step that may have changed an alert, a mute or the configuration. */
export function reportToSummaries(resource: Resource): void {
  if (!mayReport(resource)) return;
  const slices = [alerts, mutes, reported];
  for (const id of distinct(slices.flatMap((slice) => slice.ids(resource))).sort()) {
    const [rule, alert] = [ruleOf(resource, id), alerts.get(resource, id)];
    const channels = summariesOf(resource, rule, alert);
    report(resource, id, channels.length > 0 ? itemOf(resource, id, alert) : null, channels);
  }
}

export function reportClosed(resource: Resource, alert: Alert, resolution: Resolution): void {
  if (!mayReport(resource)) return;
  const { rule_id, since, updated_at: closed_at } = alert;
  const closed = { resource: resource.path, rule_id, since, closed_at, resolution, times: 1 };
  const known = reported.get(resource, rule_id)?.channels ?? [];
  for (const channel of new Set([...known, ...summariesOf(resource, ruleOf(resource, rule_id), alert)]))
    send(resource, channel, rule_id, null, closed);
  reported.delete(resource, rule_id);
}

/** For a resource that is being deleted. */
export function leaveSummaries(resource: Resource): void {
  for (const id of reported.ids(resource)) report(resource, id, null, []);
}

function mayReport(resource: Resource): boolean {
  return resource.step.config.hasSummaries || reported.mayExist(resource);
}

function report(resource: Resource, ruleId: string, item: SummaryItem | null, wanted: string[]): void {
  const known = reported.get(resource, ruleId);
  const channels = item ? wanted : [];
  const isSame = JSON.stringify(item) === JSON.stringify(known?.item ?? null);
  const left = (known?.channels ?? []).filter((id) => !channels.includes(id));
  const due = channels.filter((id) => !isSame || !known?.channels.includes(id));
  if (left.length + due.length === 0) return;
  for (const channel of left) send(resource, channel, ruleId, null);
  for (const channel of due) send(resource, channel, ruleId, item);
  if (item) reported.set(resource, ruleId, { item, channels });
  else reported.delete(resource, ruleId);
}

function send(
  resource: Resource,
  channel: string,
  rule_id: string,
  item: SummaryItem | null,
  closed: ClosedItem | null = null,
): void {
  const body = { from: resource.path, rule_id, serial: nextSerial(resource), item, closed };
  resource.send(summaryPath(channel), { kind: 'summary_item', body });
}

/** The channels with a summary that the rule names, or that it tells of this resource. */
function summariesOf(resource: Resource, rule: Rule | undefined, alert: Alert | undefined): string[] {
  const { step, ref } = resource;
  const steps = (rule?.escalate ?? []).flatMap(({ channels }) => channels);
  const used = rule ? [...rule.channels, ...steps, ...channelsOf(resource, rule)] : [];
  return [...new Set([...used, ...(alert?.told ?? [])])].filter(
    (id) => step.config.channel(ref.workspace_id, id)?.summary,
  );
}

function itemOf(resource: Resource, rule_id: string, alert: Alert | undefined): SummaryItem | null {
  const mute = mutes.get(resource, rule_id);
  if (alert?.phase !== 'open' && !mute) return null;
  return {
    resource: resource.path,
    rule_id,
    owner: resource.labels.owner ?? null,
    incident: alert?.phase === 'open' ? incidentOf(alert) : null,
    mute: mute ? { until: mute.until, actor: mute.actor } : null,
  };
}

function incidentOf(alert: Alert): SummaryItem['incident'] {
  const { incident_id, severity, report, since, acknowledged_by, held_until, explanation } = alert;
  return {
    incident_id,
    severity,
    summary: cutText(report.summary, TEXT_BYTES),
    since,
    acknowledged_by,
    in_maintenance: held_until !== null,
    cause: explanation?.causes.find(({ kind }) => kind === 'upstream')?.resource ?? null,
  };
}
