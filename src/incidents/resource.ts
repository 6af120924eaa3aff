import type { Aliases } from '../model/config/aliases.js';
import type { Config, Labels, ResourceSettings, Rule } from '../model/config/config.js';
import type { PipelineEvent } from '../model/event.js';
import { EVENT_LIMITS } from '../model/event-rules.js';
import { DASHBOARD_TYPE, parseResourceKey, resourcePath, type ResourceRef } from '../model/resource.js';
import type { Condition } from '../model/resource-status.js';
import type { StoredKey } from '../stream/changelog.js';
import type { Outgoing } from '../stream/log.js';
import type { Shape, Step } from '../stream/topology.js';
import type { Input, Message } from './messages.js';
import type { RunChange } from './runs/run.js';
import { RunWindow } from './runs/window.js';
import { Slice, Store, type Entry } from './store.js';

export interface Aggregator extends Shape {
  input: Input;
  state: Head;
  entry: Entry;
  output: Outgoing;
  config: Config;
}

/** `schemas/resource-head.avsc` describes each field. */
export interface Head {
  active: boolean;
  labelled_at: number;
  url: string | null;
}

/** A configured duration, and when it took that value. No deadline counts from before. */
export interface Limit {
  ms: number | null;
  since: number;
}

export interface Profile {
  name: string | null;
  labels: Record<string, string>;
  configured_labels: Record<string, string>;
  settings_at: number;
  max_runtime: Limit;
  sla: Limit;
  stale_after: Limit;
}

const profiles = new Slice<Profile>('profile', { invalidates: 'status' });
export const NO_CONDITIONS: readonly Condition[] = [];

/**
 * What every phase may know of a resource. It lasts while the key is in memory, and a restore builds it
 * again from stored state. A key that only has subscribers is not yet a resource: it has no head.
 */
export class Resource {
  readonly head: Head;
  readonly ref: ResourceRef;
  /** `type/id` */
  readonly path: string;
  readonly store: Store;
  readonly runs: RunWindow;
  readonly profile: Profile;
  /** As the monitors last reported them. */
  conditions = NO_CONDITIONS;
  /** Whether a live run has ever completed, or it has been written. */
  hasCompleted = false;
  /** Amended runs and signals of this step that the monitors have yet to see. */
  queued: (RunChange | PipelineEvent)[] | undefined = undefined;
  /** A dashboard that has never run. A schedule or `stale_after` for everything must not make it late. */
  isIdle = false;
  settings!: ResourceSettings;
  rules!: readonly Rule[];
  /** Learned and configured. */
  labels!: Labels;
  /** Those of its workspace. */
  aliases!: Aliases;
  /** Set if this key is only an alias: the id of its resource. */
  aliasOf: string | undefined = undefined;
  /** See `expiry.ts`: the midnight after its last event, and when it is next considered for being forgotten. */
  heardUntil = 0;
  expiresAt = Infinity;
  /** See `causes/state.ts`. Undefined until it is looked up. */
  causesDueAt: number | null | undefined = undefined;
  /** An event's labels that had nothing new. Events share them, so the next can be told by its identity. */
  knownLabels: Labels | undefined = undefined;
  private config!: Config;

  constructor(public step: Step<Aggregator>) {
    this.head = step.state ?? { active: false, labelled_at: 0, url: null };
    this.ref = parseResourceKey(step.key);
    this.path = resourcePath(this.ref);
    this.store = new Store(step.entries);
    this.runs = new RunWindow(this.store, this.head);
    this.profile = profiles.get(this) ?? newProfile();
    this.resolveConfig();
  }

  beginStep(step: Step<Aggregator>): void {
    this.step = step;
    if (step.config !== this.config) this.resolveConfig();
  }

  get exists(): boolean {
    return this.step.state !== undefined;
  }

  get now(): number {
    return this.step.now;
  }

  /** Its name in a sentence. */
  get title(): string {
    return this.profile.name ?? this.path;
  }

  /** Looks up the settings, rules and labels that apply. Call it when the learned labels have changed. */
  resolveConfig(): void {
    const { config } = this.step;
    const learned = this.profile.labels;
    const labels = config.labelsFor(this.ref, learned);
    this.config = config;
    this.aliases = config.aliases(this.ref.workspace_id);
    this.aliasOf = this.aliases.idOf(this.path);
    this.isIdle = this.ref.resource_type === DASHBOARD_TYPE && this.runs.all.length === 0;
    this.settings = config.settingsFor(this.ref, learned, this.isIdle);
    this.rules = config.rulesFor(this.ref, learned);
    // A signal with more labels than an event may have would be refused by its readers.
    this.labels =
      labels === learned ? labels : Object.fromEntries(Object.entries(labels).slice(-EVENT_LIMITS.labels));
  }

  /** Whom the rule tells first about this resource. */
  channelsFor(rule: Rule): readonly string[] {
    return this.config.channelsFor(rule, this.labels);
  }

  queue(item: RunChange | PipelineEvent): void {
    (this.queued ??= []).push(item);
  }

  saveHead(): void {
    this.step.save(this.head);
    this.runs.loggedLabelTime = this.head.labelled_at;
  }

  saveProfile(): void {
    profiles.set(this, this.profile);
  }

  /** To `type/id` in the same workspace. */
  send(path: string, message: Message): void {
    this.step.mail(`${this.ref.workspace_id}/${path}`, message);
  }
}

/** For reading stored state outside its task. Whatever the step writes or sends is dropped. */
export function detachedStep<T extends Aggregator>(
  key: string,
  { state, entries }: StoredKey<T>,
  config: T['config'],
): Step<T> {
  const ignore = () => undefined;
  return {
    key,
    state,
    entries: Object.assign(entries, {
      all: () => entries.entries(),
      log: ignore,
      logNow: ignore,
      release: ignore,
    }),
    now: 0,
    config,
    memo: undefined,
    save: ignore,
    forget: ignore,
    emit: ignore,
    mail: ignore,
  };
}

function newProfile(): Profile {
  return {
    name: null,
    labels: {},
    configured_labels: {},
    settings_at: 0,
    max_runtime: { ms: null, since: 0 },
    sla: { ms: null, since: 0 },
    stale_after: { ms: null, since: 0 },
  };
}
