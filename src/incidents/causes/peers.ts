/**
 * The same destination or error failing across resources. Each has a key of its own, which keeps the latest
 * few that fail on it. They leave when they recover, so the key needs no timer to be freed.
 */
import { distinct } from '../../model/collections.js';
import { listSome } from '../../model/explanation.js';
import { withoutOutput } from '../../model/command-output.js';
import { cutText } from '../../model/text.js';
import { sameList } from '../limits.js';
import type { Bodies } from '../messages.js';
import type { Resource } from '../resource.js';
import { detailOf } from '../runs/detail.js';
import type { TrackedRun } from '../runs/run.js';
import { Slice } from '../store.js';
import { failedDestinations } from './deliveries.js';
import { likelyCause, quote } from './evidence.js';
import { CAUSE_LIMITS, propagated, type Propagated } from './state.js';

const KEY_TYPE = 'pipewatch.failures';
const DESTINATION = 'destination ';
const ERROR = 'error ';
const NAMES_SHOWN = 3;
/** These say only that it failed, so the message stands in for them. */
const VAGUE_TYPE =
  /^((runtime|system|value|key|type|index|attribute|assertion|os)?_?error|exception|fail(ed|ure)?|unknown|exit.*|systemexit)$/i;
/** All that is known of a command that printed nothing. */
const VAGUE_MESSAGE = /^Exited with status \d+$/;

const failingHere = new Slice<{ resource: string; time: number }[]>('peers');

/** Registers the resource at the key of each destination or error that `run` failed on, and at no other. */
export function shareFailure(resource: Resource, state: Propagated, run: TrackedRun | undefined): void {
  const subjects = run ? subjectsOf(resource, run) : [];
  const time = run?.received_at ?? 0;
  if (sameList(subjects, state.subjects) && time < state.subjects_at + CAUSE_LIMITS.peerRenewalMs) return;
  for (const subject of distinct([...state.subjects, ...subjects])) {
    const body = { from: resource.path, on: subjects.includes(subject) };
    resource.send(`${KEY_TYPE}/${subject}`, { kind: 'failing', body });
  }
  state.subjects = subjects;
  state.subjects_at = time;
  // What others did says nothing of a failure that comes much later.
  state.shared = state.shared.filter(
    ({ subject, cause }) => subjects.includes(subject) && cause.time >= time - CAUSE_LIMITS.peerAgeMs,
  );
}

/** At the key of a destination or an error. Each resource is answered once, when there first are enough. */
export function onFailing(key: Resource, { from, on }: Bodies['failing']): void {
  const { now, ref } = key;
  const others = (failingHere.get(key) ?? []).filter(
    ({ resource, time }) => resource !== from && time >= now - CAUSE_LIMITS.peerAgeMs,
  );
  const peers = on ? [...others, { resource: from, time: now }].slice(-CAUSE_LIMITS.peers) : others;
  if (peers.length > 0) failingHere.set(key, peers);
  else failingHere.delete(key);

  // Two resources with one kind of error are a coincidence more often than two at one destination.
  const enough = ref.resource_id.startsWith(DESTINATION) ? 2 : 3;
  if (!on || peers.length < enough) return;
  const paths = peers.map(({ resource }) => resource);
  for (const path of peers.length === enough ? paths : [from]) {
    const body = { subject: ref.resource_id, others: paths.filter((other) => other !== path) };
    key.send(path, { kind: 'shared', body });
  }
}

export function onShared(resource: Resource, { subject, others }: Bodies['shared']): void {
  const state = propagated.get(resource);
  if (!state?.subjects.includes(subject) || state.shared.some((known) => known.subject === subject)) return;
  const more = others.length >= CAUSE_LIMITS.peers - 1 ? ', at least' : '';
  const who = `within the hour for ${listSome(others.slice(0, NAMES_SHOWN), others.length)}${more}`;
  const cause = subject.startsWith(DESTINATION)
    ? likelyCause('shared_destination', `The ${subject} also failed ${who}`, resource.now)
    : likelyCause(
        'shared_error',
        `The same error, “${subject.slice(ERROR.length)}”, came ${who}`,
        resource.now,
      );
  state.shared.push({ subject, cause });
  propagated.set(resource, state);
}

function subjectsOf(resource: Resource, run: TrackedRun): string[] {
  const { error_type: type = null, error_message: message = null } = detailOf(resource, run)?.failure ?? {};
  // It only repeats the failure of another.
  if (run.passed_on || type === 'upstream_failed') return [];
  const error = type === null || VAGUE_TYPE.test(type) ? message && withoutOutput(message) : type;
  return [
    ...failedDestinations(run).map((id) => DESTINATION + id),
    ...(error && !VAGUE_MESSAGE.test(error) ? [ERROR + cutText(quote(error), 120)] : []),
  ];
}
