/** The open incidents routed to one channel. Each is stored as an entry; the indexes are rebuilt after a restore. */
import type { Notification } from '../../model/incident.js';
import { resourcePath } from '../../model/resource.js';
import { Heap } from '../../stream/heap.js';
import type { Step } from '../../stream/topology.js';
import { MultiMap } from '../multimap.js';
import { entryName, type Fold, type Notifier } from '../state.js';

export interface Alert extends Fold {
  readonly id: string;
  readonly since: number;
  /** The opening, with the latest version of the incident. */
  notification: Notification;
  heapIndex: number;
}

export class OpenAlerts {
  readonly byResource = new MultiMap<Alert>();
  readonly byRun = new MultiMap<Alert>();
  /** The same, of only the notified alerts, and of only those with a deadline. */
  readonly notifiedByRun = new MultiMap<Alert>();
  readonly waitingByRun = new MultiMap<Alert>();
  /** By each resource that they name as upstream. */
  readonly byUpstream = new MultiMap<Alert>();
  /** By the incident that they are, or last were, folded into. */
  readonly byParent = new MultiMap<Alert>();
  /** By origin: the notified alerts, and those in their grace period. */
  readonly notifiedByOrigin = new MultiMap<Alert>();
  readonly waitingByOrigin = new MultiMap<Alert>();
  readonly held = new Set<Alert>();
  /** Those in their grace period whose resource is running again, by origin and by their resource or one of their runs. */
  private readonly running = new MultiMap<Alert>();
  private readonly byId = new Map<string, Alert>();
  private readonly deadlines = new Heap<Alert>(
    (a, b) => ((deadlineOf(a) ?? 0) - (deadlineOf(b) ?? 0) || byAge(a, b)) < 0,
  );

  /** `scope.step` is always the current step. */
  constructor(private readonly scope: { step: Step<Notifier> }) {
    const stored = [...scope.step.entries.all()].flatMap(([, { since, notification, fold }]) =>
      notification && fold ? [alertOf(since, notification, fold)] : [],
    );
    for (const alert of stored.sort(byAge)) this.enter(alert);
  }

  get(id: string | null): Alert | undefined {
    return id === null ? undefined : this.byId.get(id);
  }

  /** The alert whose wait ends first. */
  get next(): Alert | undefined {
    return this.deadlines.peek();
  }

  add(since: number, notification: Notification, until: number): Alert {
    const fold: Fold = {
      status: 'held',
      until,
      parent: null,
      origin: null,
      acknowledgement: null,
      notified_at: null,
      amend_at: null,
      latest_runs: [],
    };
    const alert = alertOf(since, notification, fold);
    this.enter(alert);
    this.store(alert);
    return alert;
  }

  /** A new notification must keep the resource. */
  change(alert: Alert, changes: Partial<Fold & Pick<Alert, 'notification'>>): void {
    this.unlink(alert);
    this.link(Object.assign(alert, changes));
    this.store(alert);
  }

  remove(alert: Alert): void {
    const { incident } = alert.notification;
    this.unlink(alert);
    this.byId.delete(alert.id);
    this.byResource.delete(resourcePath(incident), alert);
    this.scope.step.entries.delete(entryName.open(alert.id));
  }

  /** The unfolded alert that this one is folded under, or itself. */
  rootOf(alert: Alert): Alert {
    let root = alert;
    for (let parent; root.status === 'folded' && (parent = this.get(root.parent));) root = parent;
    return root;
  }

  /** The alerts folded into an incident, directly or not, the nearest first. */
  descendants(id: string): Alert[] {
    const found = new Set(this.byParent.get(id));
    for (const alert of found) for (const child of this.byParent.get(alert.id)) found.add(child);
    return [...found];
  }

  /** The alerts of its origin that are running again: itself, those upstream of it, and those of its run. */
  *rerunsFor({ origin, notification: { incident } }: Alert): Generator<Alert> {
    const { upstream, runs } = incident.explanation;
    for (const key of [resourcePath(incident), ...upstream, ...runs])
      yield* this.running.get(`${origin} ${key}`);
  }

  private enter(alert: Alert): void {
    const { incident } = alert.notification;
    this.byId.set(alert.id, alert);
    this.byResource.add(resourcePath(incident), alert);
    this.link(alert);
  }

  private link(alert: Alert): void {
    for (const [index, key] of this.placesOf(alert)) index.add(key, alert);
    if (deadlineOf(alert) !== null) this.deadlines.place(alert);
    if (alert.status === 'held') this.held.add(alert);
  }

  private unlink(alert: Alert): void {
    for (const [index, key] of this.placesOf(alert)) index.delete(key, alert);
    this.deadlines.remove(alert);
    this.held.delete(alert);
  }

  /** The indexes that a change can move it into or out of. */
  private placesOf({ notification, status, until, parent, origin }: Alert): [MultiMap<Alert>, string][] {
    const { upstream, runs } = notification.incident.explanation;
    const places = upstream.map((path): [MultiMap<Alert>, string] => [this.byUpstream, path]);
    if (parent !== null) places.push([this.byParent, parent]);
    if (origin !== null && status === 'notified') places.push([this.notifiedByOrigin, origin]);
    if (origin !== null && status === 'grace') places.push([this.waitingByOrigin, origin]);
    if (origin !== null && status === 'grace' && notification.running_since)
      for (const key of [resourcePath(notification.incident), ...runs])
        places.push([this.running, `${origin} ${key}`]);
    for (const run of runs) {
      places.push([this.byRun, run]);
      if (status === 'notified') places.push([this.notifiedByRun, run]);
      if (until !== null) places.push([this.waitingByRun, run]);
    }
    return places;
  }

  private store(alert: Alert): void {
    const {
      id,
      since,
      notification,
      status,
      until,
      parent,
      origin,
      acknowledgement,
      notified_at,
      amend_at,
      latest_runs,
    } = alert;
    const fold = { status, until, parent, origin, acknowledgement, notified_at, amend_at, latest_runs };
    this.scope.step.entries.set(entryName.open(id), { since, notification, fold });
  }
}

export function deadlineOf({ until, amend_at }: Fold): number | null {
  return until ?? amend_at;
}

function alertOf(since: number, notification: Notification, fold: Fold): Alert {
  return { ...fold, id: notification.incident.incident_id, since, notification, heapIndex: -1 };
}

function byAge(a: Alert, b: Alert): number {
  return a.since - b.since || (a.id < b.id ? -1 : 1);
}
