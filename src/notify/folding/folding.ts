/**
 * Holds back the alerts that another one explains. No page is lost: an alert that is not notified has a
 * deadline, or is muted, or is folded under one that is notified or has a deadline.
 *
 * - One that recovers while it is held is still sent, with its recovery.
 * - One that is folded after its cause's message has gone is listed by that cause's recovery, if it is still open.
 * - Of several that outlast one cause without failing again, one is announced and lists the others.
 *   That waits while they keep recovering or one that they depend on is running again, since the rest have
 *   likely not yet had their next run.
 * - One that becomes more severe than its cause is announced after `fold_wait`.
 * - If the channel refuses the cause's message, one folded alert is announced in its place.
 */
import { SENT_EMPTY } from '../../model/catalogue.js';
import type { Notice } from '../../model/channels/wording.js';
import { addTo } from '../../model/collections.js';
import { typeOf } from '../../model/config/channel-schema.js';
import { deriveId } from '../../model/ids.js';
import type { Notification } from '../../model/incident.js';
import { DESTINATION_TYPE, resourceKey, resourcePath } from '../../model/resource.js';
import { HOUR } from '../../model/time.js';
import type { Step } from '../../stream/topology.js';
import type { Queue } from '../queue.js';
import { reportDropped, reportFolded } from '../signals.js';
import { channelOf, type Notifier } from '../state.js';
import { deadlineOf, OpenAlerts, type Alert } from './open-alerts.js';
import {
  expectsPeers,
  findParent,
  heldCauseOfRun,
  isInsideStall,
  isOfPipeline,
  mayFold,
  runPeers,
  sharesOrigin,
  representativeOf,
} from './parents.js';

/** The waits of a channel that is deleted, or cannot be read. */
const NO_WAITS = { group_wait: 0, fold_wait: 0, fold_grace: 0 };

/** How long a run that may end a folded alert can put off its announcement. */
const RERUN_WAIT_MS = 2 * HOUR;

/** Whether nobody need be escalated to or reminded, for now. */
function isAnswered({ change, incident }: Notification): boolean {
  return change === 'resolved' || incident.muted || incident.acknowledged_by !== null;
}

export class Folding {
  private readonly alerts: OpenAlerts;
  /** Folded in this step. */
  private readonly folded = new Set<Alert>();

  constructor(readonly queue: Queue) {
    this.alerts = new OpenAlerts(queue);
  }

  private get step(): Step<Notifier> {
    return this.queue.step;
  }

  get dueAt(): number | null {
    const { next } = this.alerts;
    return next ? deadlineOf(next) : null;
  }

  receive(notification: Notification): void {
    const { change, incident } = notification;
    const alert = this.alerts.get(incident.incident_id);
    if (alert && change !== 'opened' && isAnswered(notification)) this.withdrawFollowUp(alert, change);
    if (change === 'due') this.answer(alert, notification);
    else if (change === 'reminded') this.onReminded(alert, notification);
    else if (change === 'updated') {
      if (alert) this.onUpdated(alert, notification);
    } else if (!alert && change === 'opened') this.onOpened(notification);
    else if (alert && change === 'resolved') this.onResolved(alert, notification);
    else if (!alert || alert.status === 'notified') this.queue.add(notification);
    else if (change === 'acknowledged') this.alerts.change(alert, { acknowledgement: notification });
  }

  onDue(): void {
    const { alerts } = this;
    for (let alert; (alert = alerts.next) && (deadlineOf(alert) ?? 0) <= this.step.now;) {
      if (alert.until === null) {
        this.amend(alert);
        continue;
      }
      if (this.fold(alert) || this.extendGrace(alert)) continue;
      if (!alert.notification.incident.muted)
        this.notify(heldCauseOfRun(alerts, alert) ?? representativeOf(alerts, alert));
      else {
        alerts.change(alert, { status: 'muted', until: null, parent: null });
        this.unfoldChildren(alert, 0);
      }
    }
  }

  /** Ends a step: reports what it has folded or left waiting, so that none of it is taken for sent. */
  reportHeldBack(): void {
    const byParent = new Map<string, Alert[]>();
    for (const alert of this.folded) {
      if (alert.status === 'folded' && alert.parent !== null) addTo(byParent, alert.parent, alert);
    }
    this.folded.clear();
    for (const [parent, children] of byParent) reportFolded(this.step, children, parent);
    this.queue.reportAdded();
  }

  /**
   * The whole channel may be refusing, or only this opening. One child is announced to find out, and the
   * rest stay folded, so that a channel that is fixed gets one page for them all.
   */
  onRefused(notification: Notification): void {
    const alert = this.openedBy(notification);
    if (!alert || this.alerts.get(alert.parent)) return;
    const children = [...this.alerts.byParent.get(alert.id)];
    if (children.some(({ status }) => status === 'notified')) return;
    const child = children.find((it) => it.status === 'folded' && !it.notification.incident.muted);
    if (child) this.notify(child, alert.id);
  }

  /** A child that `onRefused` announced is folded again, if its parent's opening arrives before its own. */
  onDelivered(notification: Notification): void {
    const alert = this.openedBy(notification);
    if (!alert) return;
    if (alert.parent !== null) this.alerts.change(alert, { parent: null });
    for (const child of [...this.alerts.byParent.get(alert.id)]) {
      if (child.status !== 'notified' || !mayFold(alert, child)) continue;
      const [opening, acknowledgement = null] = this.queue.withdrawOpening(child.id);
      if (!opening) continue;
      this.alerts.change(child, { status: 'folded', acknowledgement });
      this.folded.add(child);
    }
  }

  /** The channel takes other messages but not this opening, or has no room for it. Its children go as one. */
  onDropped(notification: Notification): void {
    const alert = this.openedBy(notification);
    if (!alert) return;
    this.alerts.remove(alert);
    // At least 1 ms, because a timer must not set the deadline that it was called for.
    this.unfoldChildren(alert, Math.max(1, this.waits.fold_wait), alert.id);
  }

  onChannelDeleted(notification: Notification): void {
    const alert = this.openedBy(notification);
    if (alert) for (const one of [alert, ...this.alerts.descendants(alert.id)]) this.alerts.remove(one);
  }

  /**
   * When a digest that began at `since` is complete. It takes in what opened within its `group_wait`, and so
   * waits for those of them that are being held.
   */
  digestDueAt(since: number): number {
    const { group_wait, fold_wait } = this.waits;
    const gathered = since + group_wait;
    let due = gathered;
    for (const alert of this.alerts.held)
      if (alert.since <= gathered) due = Math.max(due, Math.min(alert.until ?? 0, gathered + fold_wait));
    return due;
  }

  /** Adds what has changed since the notification was queued. */
  noticeOf(notification: Notification): Notice {
    const id = notification.incident.incident_id;
    const alert = this.openedBy(notification);
    const descendants = this.alerts.descendants(id);
    const path = resourcePath(notification.incident);
    const isSibling = (other: Alert) =>
      alert && sharesOrigin(alert, other) && !other.notification.incident.explanation.upstream.includes(path);
    return {
      ...(alert?.notification ?? notification),
      folded: descendants.map((other) => other.notification.incident),
      siblings: new Set(descendants.filter(isSibling).map((other) => other.id)),
      hubUrl: this.step.config.hubUrl,
    };
  }

  private openedBy({ change, incident }: Notification): Alert | undefined {
    return change === 'opened' ? this.alerts.get(incident.incident_id) : undefined;
  }

  private get waits(): typeof NO_WAITS {
    return channelOf(this.step) ?? NO_WAITS;
  }

  private onOpened(notification: Notification): void {
    const { alerts, step } = this;
    const alert = alerts.add(step.now, notification, step.now + this.waits.fold_wait);
    if (!this.fold(alert)) {
      const holdMs = this.holdOf(alert);
      if (holdMs === 0) this.notify(alert);
      else alerts.change(alert, { until: step.now + holdMs });
    }
    const path = resourcePath(notification.incident);
    this.foldWaiting(
      [...alerts.byUpstream.get(path), ...alerts.byResource.get(path)].filter((it) => it !== alert),
    );
  }

  /** An incident that the queue has lost track of counts as announced, so that it still escalates. */
  private answer(alert: Alert | undefined, { incident }: Notification): void {
    if (alert && alert.status !== 'notified') return;
    const { rule_id, incident_id, opened_at } = incident;
    const time = alert ? (alert.notified_at ?? alert.since) : opened_at;
    this.step.emit({ resourceKey: resourceKey(incident), announcement: { rule_id, incident_id, time } });
  }

  private onReminded(alert: Alert | undefined, notification: Notification): void {
    if (alert?.status !== 'notified') return;
    const earlier = this.queue.peek(alert.id);
    // A newer reminder replaces one that waits, and none is needed while the opening does.
    if (earlier?.change === 'reminded') this.queue.withdrawFollowUp(alert.id);
    if (!this.queue.peek(alert.id)) this.queue.add(notification);
  }

  /** A channel that was not yet told of an escalation is then told nothing, unless a mute ends first. */
  private withdrawFollowUp(alert: Alert, change: Notification['change']): void {
    const isUnsent = alert.status !== 'notified' && alert.status !== 'muted' && alert.notification.escalated;
    const withdrawn = isUnsent ? alert : this.queue.withdrawFollowUp(alert.id);
    if (!withdrawn) return;
    const { escalated } = withdrawn.notification;
    // `onResolved` reports an opening that was never sent.
    if (!escalated || change !== 'resolved') reportDropped(this.step, [withdrawn]);
    if (!escalated) return;
    this.alerts.change(alert, { status: 'muted', until: null, parent: null });
    this.unfoldChildren(alert, 0);
  }

  /** How long to wait for a parent. An alert with no inputs waits only for others of its run. */
  private holdOf(alert: Alert): number {
    const { incident } = alert.notification;
    const { may_have_cause, runs } = incident.explanation;
    const { fold_wait, group_wait } = this.waits;
    if (may_have_cause) return fold_wait;
    if (runs.length === 0) return 0;
    const isAwaited = (peer: Alert) => this.alerts.rootOf(peer).status === 'held' && mayFold(peer, alert);
    if (expectsPeers(incident)) return fold_wait;
    for (const index of [this.alerts.waitingByRun, this.alerts.byRun])
      for (const peer of runPeers(index, alert)) if (isAwaited(peer)) return fold_wait;
    return Math.min(fold_wait, group_wait);
  }

  private onUpdated(alert: Alert, { incident, running_since = null }: Notification): void {
    const { alerts, step } = this;
    const known = alert.notification.incident;
    // Its children were folded on the severity that was notified, so that must not change.
    const severity =
      alert.status === 'notified' || known.severity === 'critical' ? known.severity : incident.severity;
    const { resource_type, resource_id } = known;
    const explanation = { ...incident.explanation, runs: known.explanation.runs };
    const latest = { ...incident, resource_type, resource_id, severity, explanation };
    const parent = alerts.get(alert.parent);
    const hasHadGrace = parent !== undefined && sharesOrigin(parent, alert);
    const hasRecurred = incident.occurrences > known.occurrences;
    const notification = { ...alert.notification, incident: latest, running_since };
    const latest_runs = incident.explanation.runs;
    alerts.change(alert, { notification, latest_runs, origin: hasRecurred ? null : alert.origin });

    const { fold_wait, fold_grace } = this.waits;
    if (alert.status === 'folded' && !(parent && mayFold(parent, alert))) {
      // Nothing has been sent for this tree yet, so it needs no grace period.
      if (alerts.rootOf(alert).status === 'held')
        alerts.change(alert, { status: 'held', until: step.now + fold_wait, parent: null });
      else
        alerts.change(alert, {
          status: 'grace',
          until: step.now + (hasHadGrace || severity !== known.severity ? fold_wait : fold_grace),
          origin: hasRecurred ? null : (alert.origin ?? alert.parent),
        });
    }
    if (alert.status === 'muted' && !incident.muted && !(notification.escalated && incident.acknowledged_by))
      alerts.change(alert, { status: 'grace', until: step.now + fold_wait });
    this.takeLatestRuns(alert);
    this.foldWaiting([alert]);
  }

  /**
   * An alert keeps the runs that it opened with, or an old page would swallow the new faults of each later run. One
   * that has outlasted its cause unannounced may belong with those.
   */
  private takeLatestRuns(alert: Alert): void {
    const { status, notification, latest_runs: runs } = alert;
    const { explanation } = notification.incident;
    if (status !== 'grace' || runs.every((run) => explanation.runs.includes(run))) return;
    const incident = { ...notification.incident, explanation: { ...explanation, runs } };
    this.alerts.change(alert, { notification: { ...notification, incident } });
  }

  private onResolved(alert: Alert, notification: Notification): void {
    const { resolution, incident } = notification;
    const isHeld = alert.status === 'held';
    // A destination that was wrongly suspected is no news, and what was folded into it has had no cause.
    const wasWrongGuess = isHeld && resolution === 'retracted' && incident.resource_type === DESTINATION_TYPE;
    // Any other alert that resolves while held is still sent, since no cause explained it.
    if (isHeld && !wasWrongGuess) this.notify(alert);
    if (alert.status === 'notified') this.queue.add(notification);
    else if (alert.parent === null) reportDropped(this.step, [alert]);
    this.alerts.remove(alert);
    if (resolution === 'recovered' && alert.status === 'grace' && alert.origin !== null)
      this.noteRecovery(alert.origin);
    if (wasWrongGuess) this.unfoldChildren(alert, this.waits.fold_wait);
    else this.unfoldChildren(alert, this.waits.fold_grace, alert.id);
  }

  private noteRecovery(origin: string): void {
    const { head } = this.queue;
    const noted = Object.entries({ ...head.recovering, [origin]: this.step.now });
    head.recovering = Object.fromEntries(noted.filter(([id]) => this.alerts.waitingByOrigin.has(id)));
  }

  private extendGrace(alert: Alert): boolean {
    if (alert.status !== 'grace' || alert.origin === null) return false;
    const { now } = this.step;
    const { fold_grace } = this.waits;
    const until = Math.max(
      (this.queue.head.recovering[alert.origin] ?? -Infinity) + fold_grace,
      Math.min(now + fold_grace, this.rerunAwaitedUntil(alert)),
    );
    if (until <= now) return false;
    this.alerts.change(alert, { until });
    return true;
  }

  /** Of the first run that is still awaited, among those that may end an alert which has outlasted its cause. */
  private rerunAwaitedUntil(alert: Alert): number {
    if (this.alerts.get(alert.origin)) return -Infinity;
    for (const { notification } of this.alerts.rerunsFor(alert)) {
      const until = (notification.running_since ?? 0) + RERUN_WAIT_MS;
      if (until > this.step.now) return until;
    }
    return -Infinity;
  }

  private fold(alert: Alert, justNotified?: Alert): boolean {
    const parent = findParent(this.alerts, alert, this.step.now, justNotified);
    if (!parent) return false;
    this.alerts.change(alert, { status: 'folded', until: null, parent: parent.id });
    this.folded.add(alert);
    if (alert.notification.incident.error_type === SENT_EMPTY || isInsideStall(parent, alert))
      this.planAmendment(this.alerts.rootOf(parent));
    return true;
  }

  /**
   * A page does not wait for what its fault goes on to send out, or for news of the steps of a run that hangs. That is
   * gathered for `fold_wait`, and added.
   */
  private planAmendment(alert: Alert): void {
    const channel = channelOf(this.step);
    if (alert.status !== 'notified' || alert.amend_at !== null || !channel || !typeOf(channel).amendsAlerts)
      return;
    this.alerts.change(alert, { amend_at: this.step.now + Math.max(1, channel.fold_wait) });
  }

  private amend(alert: Alert): void {
    const { notification } = alert;
    const time = this.step.now;
    this.alerts.change(alert, { amend_at: null });
    if (isAnswered(notification)) return;
    const notification_id = deriveId(notification.notification_id, time);
    this.onReminded(alert, { ...notification, notification_id, change: 'reminded', escalated: false, time });
  }

  private foldWaiting(candidates: Alert[], justNotified?: Alert): void {
    for (const alert of candidates) if (alert.until !== null) this.fold(alert, justNotified);
  }

  private notify(alert: Alert, parent: string | null = null): void {
    const { alerts, step, queue } = this;
    const { notification, acknowledgement } = alert;
    // A hold counts towards `group_wait`.
    const since = alert.status === 'held' ? alert.since : step.now;
    alerts.change(alert, {
      status: 'notified',
      until: null,
      parent,
      acknowledgement: null,
      notified_at: since,
    });
    if (!queue.add(notification, since)) {
      this.onDropped(notification);
      return;
    }
    if (acknowledgement) queue.add(acknowledgement);
    this.foldWaiting([...runPeers(alerts.waitingByRun, alert, Infinity)], alert);
    for (const pipeline of alerts.descendants(alert.id).filter(isOfPipeline))
      this.foldWaiting([...alerts.byUpstream.get(resourcePath(pipeline.notification.incident))]);
    if (alert.origin !== null) this.foldWaiting([...alerts.waitingByOrigin.get(alert.origin)]);
  }

  private unfoldChildren({ id }: Alert, waitMs: number, origin: string | null = null): void {
    for (const child of [...this.alerts.byParent.get(id)]) {
      if (child.status === 'folded')
        this.alerts.change(child, {
          status: 'grace',
          until: this.step.now + waitMs,
          origin: child.origin ?? origin,
        });
      this.takeLatestRuns(child);
    }
  }
}
