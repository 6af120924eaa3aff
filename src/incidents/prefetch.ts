/** JavaScript has no instruction to prefetch memory, so this reads what an ordinary event will need. */
import type { MonitoredResource } from './monitors/index.js';

/** Takes the sums, or the compiler would drop the reads. */
const unused = new Float64Array(1);

/** Each loop is short, so that the CPU is at work on several resources at once. */
export function prefetch(resources: readonly MonitoredResource[]): void {
  let sum = 0;
  for (const { head, profile, store, dueAt, expiresAt, heardUntil, rules } of resources) {
    sum += head.labelled_at + profile.max_runtime.since + dueAt + expiresAt + heardUntil + rules.length;
    sum += (profile.sla.ms ?? 0) + Number(store.has(0));
  }
  for (const { runs } of resources) sum += runs.loggedLabelTime + runs.dropped.dropped_to + runs.length;
  for (const { runs } of resources) sum += runs.prefetch();
  unused[0] = sum;
}
