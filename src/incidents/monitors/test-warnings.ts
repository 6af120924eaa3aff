/** Data tests whose latest result is a warning. That is no fault of the table, so only a rule that asks hears of it. */
import { observedTime, type PipelineEvent, type ReceivedEvent } from '../../model/event.js';
import { listSome } from '../../model/explanation.js';
import { cutText } from '../../model/text.js';
import { LIMITS } from '../limits.js';
import type { Resource } from '../resource.js';
import { storedId } from '../runs/change.js';
import { plainReport } from '../signals.js';
import { SliceMap } from '../store.js';
import type { Monitor, Verdict } from './monitor.js';

/** `schemas/resource-entry.avsc` describes each field. */
interface TestResult {
  time: number;
  warning: { event_id: string; run_id: string | null; received_at: number; text: string } | null;
}

const WARNINGS_NAMED = 5;
const TEXT_BYTES = 300;

/** A pass is kept too, so that a warning from before it changes nothing when it arrives late. */
const results = new SliceMap<TestResult>('test_result', { invalidates: 'conditions' });

export const testWarnings = {
  events: {
    'test.warned': record,
    'test.passed': record,
    // How dbt's check of freshness passes. Its warning comes with one of these, of the same time.
    'prepared_table.fresh'(resource, event) {
      if (event.attributes.test !== undefined) record(resource, event);
    },
  },
  onSettings(resource) {
    if (!isWatched(resource)) forget(resource);
  },
  // A test that was removed never passes, and would be named in every later incident too.
  triggers: { tests_warned: { evaluate, onResolvedByHand: forget } },
} satisfies Monitor;

function isWatched({ rules }: Resource): boolean {
  return rules.some(({ trigger }) => trigger.type === 'tests_warned');
}

function forget(resource: Resource): void {
  for (const name of results.ids(resource)) results.delete(resource, name);
}

function record(resource: Resource, event: ReceivedEvent): void {
  if (!isWatched(resource)) return;
  const { event_type, event_id, run_id, received_at, attributes } = event;
  const name = storedId(`${attributes.suite ?? ''}/${attributes.test ?? ''}`);
  const time = observedTime(event);
  const warns = event_type === 'test.warned';
  const known = results.get(resource, name);
  if (known && (time < known.time || (time === known.time && !warns))) return;
  if (!known && results.all(resource).size >= LIMITS.failingTests) {
    const passed = warns && results.sorted(resource).find(([, { warning }]) => !warning);
    if (!passed) return;
    results.delete(resource, passed[0]);
  }
  const warning = warns ? { event_id: storedId(event_id), run_id, received_at, text: describe(event) } : null;
  results.set(resource, name, { time, warning });
}

function describe({
  attributes: { test = 'A test' },
  message,
  metrics: { failures },
}: PipelineEvent): string {
  if (failures) return cutText(`${test} (${failures} bad ${failures === 1 ? 'row' : 'rows'})`, TEXT_BYTES);
  return cutText(message?.startsWith(test) ? message : [test, message ?? []].flat().join(': '), TEXT_BYTES);
}

function evaluate(resource: Resource): Verdict {
  const warnings = results
    .sorted(resource)
    .flatMap(([, { time, warning }]) => (warning ? { time, ...warning } : []))
    .sort((a, b) => a.time - b.time);
  const [first, last] = [warnings[0], warnings.at(-1)];
  if (!first || !last) return 'recovered';
  const texts = warnings.map(({ text }) => text).sort();
  return {
    evidence: warnings.map(({ event_id }) => event_id),
    since: Math.min(...warnings.map(({ received_at }) => received_at)),
    firstAt: first.time,
    lastAt: last.time,
    report: () => ({
      ...plainReport(`The data tests of ${resource.title} gave a warning`, last.run_id),
      error_message: listSome(texts.slice(0, WARNINGS_NAMED), texts.length),
    }),
  };
}
