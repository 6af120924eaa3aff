/** A fault that one event raises and another clears. It is kept whether or not a rule reads it. */
import type { Rule } from '../../model/config/config.js';
import { observedTime, type ReceivedEvent } from '../../model/event.js';
import type { Condition, ConditionType } from '../../model/resource-status.js';
import type { Alert } from '../alerts/alert.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { reportOf, type Report } from '../signals.js';
import { SliceMap } from '../store.js';
import { condition, type EventHandler, type Trigger, type Verdict } from './monitor.js';

/** `schemas/resource-entry.avsc` describes each field. */
interface LatchState {
  evidence: string[];
  since: number;
  raised_at: number;
  cleared_at: number;
  cleared_by: string;
  clean: number;
  withdrawn: boolean;
  accepted: boolean;
  report: Report | null;
  subject: string | null;
}

export interface Occurrence {
  /** The same for a repeat. */
  id: string;
  /** Left out, it comes after all that the latch has seen. */
  time?: number;
  /** The destination or metric that a producer's event named. */
  subject?: string | null;
}

const latches = new SliceMap<LatchState>('condition', { invalidates: 'conditions' });

export class Latch<Name extends string = ConditionType> {
  constructor(readonly name: Name) {}

  /** Deletes the latches that `isObsolete` picks by name. */
  static forget(resource: Resource, isObsolete: (name: string) => boolean): void {
    for (const name of latches.ids(resource)) if (isObsolete(name)) latches.delete(resource, name);
  }

  /** Takes in the latches of an alias. Where both have one, the one that changed later is kept. */
  static join(resource: Resource, alias: Resource): void {
    for (const [name, theirs] of latches.sorted(alias)) {
      const own = latches.get(resource, name);
      const bothHold = own?.clean === 0 && theirs.clean === 0;
      if (!own || (!bothHold && latestOf(theirs) > latestOf(own))) latches.set(resource, name, theirs);
    }
  }

  mayExist(resource: Resource): boolean {
    return latches.mayExist(resource);
  }

  state(resource: Resource): Readonly<LatchState> | undefined {
    return latches.get(resource, this.name);
  }

  holds(resource: Resource): boolean {
    return this.state(resource)?.clean === 0;
  }

  raise(
    resource: Resource,
    { id, time, subject }: Occurrence,
    report: Report,
  ): 'raised' | 'repeated' | 'outdated' {
    const latch = latches.get(resource, this.name) ?? newLatch();
    if (latch.evidence.includes(id) && (time !== undefined || latch.clean === 0)) return 'repeated';
    if (time !== undefined && time < latch.cleared_at) return 'outdated';
    if (latch.clean > 0) Object.assign(latch, { evidence: [], since: resource.now, accepted: false });
    latch.evidence = [...latch.evidence, id].slice(-LIMITS.runs);
    if (latch.clean > 0 || (time ?? Infinity) >= latch.raised_at) {
      latch.report = report;
      latch.subject = subject ?? null;
    }
    latch.raised_at = Math.max(latch.raised_at, time ?? resource.now);
    latch.clean = 0;
    latch.withdrawn = false;
    latches.set(resource, this.name, latch);
    return 'raised';
  }

  /** Counts a clean result. One with a time is remembered even if nothing was raised, for what arrives late. */
  clear(resource: Resource, { id, time }: Occurrence): void {
    const known = latches.get(resource, this.name);
    if (time === undefined && (known?.clean ?? LIMITS.runs) >= LIMITS.runs) return;
    const latch = known ?? newLatch();
    if (time !== undefined && (id === latch.cleared_by || time < latestOf(latch))) return;
    latch.clean = Math.min(latch.clean + 1, LIMITS.runs);
    latch.cleared_at = time ?? resource.now;
    latch.cleared_by = id;
    latches.set(resource, this.name, latch);
  }

  /** Ends it without a recovery, as when its schedule is removed. */
  withdraw(resource: Resource): void {
    if ((this.state(resource)?.clean ?? LIMITS.runs) < LIMITS.runs)
      this.update(resource, { clean: LIMITS.runs, withdrawn: true });
  }

  update(resource: Resource, fields: Partial<LatchState>): void {
    const latch = this.state(resource);
    if (latch) latches.set(resource, this.name, { ...latch, ...fields });
  }

  /** For an event by which a producer reports the fault. `words` follow the resource's name. */
  raisedBy(words: string, subjectOf?: (event: ReceivedEvent) => string | null | undefined): EventHandler {
    return (resource, event) => {
      const occurrence = { ...this.occurrenceOf(resource, event), subject: subjectOf?.(event) ?? null };
      this.raise(resource, occurrence, reportOf(`${resource.title} ${words}`, event));
    };
  }

  readonly clearedBy: EventHandler = (resource, event) =>
    this.clear(resource, this.occurrenceOf(resource, event));

  occurrenceOf(resource: Resource, event: ReceivedEvent): Occurrence {
    return { id: event.event_id, time: observedTime(event, latestOf(this.state(resource))) };
  }

  /** Adds its condition, if it holds. */
  report(this: Latch, resource: Resource, found: Condition[], about: Partial<Condition> = {}): void {
    const latch = this.state(resource);
    if (latch?.clean !== 0 || !latch.report) return;
    const { summary, error_message: detail, run_id } = latch.report;
    found.push(condition(this.name, summary, latch.since, { detail, run_id, ...about }));
  }

  /** Some are cleared only once, as a table turns fresh only once. For those `recover_after` has nothing to count. */
  trigger(cleared: 'once' | 'repeatedly'): Trigger {
    return { evaluate: (resource, rule, alert) => this.evaluate(resource, rule, alert, cleared) };
  }

  evaluate(
    resource: Resource,
    rule: Rule,
    alert: Alert | undefined,
    cleared: 'once' | 'repeatedly',
  ): Verdict {
    const latch = this.state(resource);
    if (!latch?.report || latch.withdrawn) return 'retracted';
    const { evidence, since, raised_at, clean, report } = latch;
    if (clean === 0) return { evidence, since, firstAt: raised_at, lastAt: raised_at, report: () => report };
    const needed = cleared === 'repeatedly' && alert?.phase === 'open' ? rule.recover_after : 1;
    if (clean < needed) return 'undecided';
    return latch.accepted ? 'accepted' : 'recovered';
  }
}

function latestOf(latch: LatchState | undefined): number {
  return latch ? Math.max(latch.raised_at, latch.cleared_at) : 0;
}

function newLatch(): LatchState {
  return {
    evidence: [],
    since: 0,
    raised_at: 0,
    cleared_at: 0,
    cleared_by: '',
    clean: LIMITS.runs,
    withdrawn: false,
    accepted: false,
    report: null,
    subject: null,
  };
}
