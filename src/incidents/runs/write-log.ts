/**
 * A bounded memory of writes. Old ones are merged into spans, which keep the long silences and blur the
 * rest. A blurred write is always placed late, so the blur can shorten an episode of staleness and can
 * never make one up.
 */

export interface WriteSpan {
  first: number;
  last: number;
  gap_ms: number;
  lag_ms: number;
}

export function addWrite(spans: WriteSpan[], time: number, receivedAt: number, limit: number): void {
  let index = spans.length;
  while (index > 0 && (spans[index - 1]?.first ?? 0) > time) index--;
  if (time <= (spans[index - 1]?.last ?? -1)) return;
  const span = { first: time, last: time, gap_ms: 0, lag_ms: receivedAt - time };
  if (index === spans.length) spans.push(span);
  else spans.splice(index, 0, span);
  while (spans.length > limit) mergeClosest(spans);
}

/** When the first write with an order time after `since` arrived, or Infinity. */
export function firstArrivalAfter(spans: readonly WriteSpan[], since: number): number {
  let arrival = Infinity;
  for (const { first, last, gap_ms, lag_ms } of spans) {
    if (last <= since) continue;
    const time = first > since ? first : Math.min(last, since + gap_ms);
    arrival = Math.min(arrival, time + lag_ms);
  }
  return arrival;
}

/** Only the older half is merged, since most questions are about the newer. */
function mergeClosest(spans: WriteSpan[]): void {
  let best = 0;
  let bestGap = Infinity;
  for (let index = 0; index < spans.length >> 1; index++) {
    const earlier = spans[index];
    const later = spans[index + 1];
    if (!earlier || !later) break;
    const gap = Math.max(earlier.gap_ms, later.first - earlier.last, later.gap_ms);
    if (gap >= bestGap) continue;
    best = index;
    bestGap = gap;
  }
  const kept = spans[best];
  const merged = spans[best + 1];
  for (let index = best + 2; index < spans.length; index++) spans[index - 1] = spans[index] as WriteSpan;
  spans.pop();
  if (!kept || !merged) return;
  kept.last = merged.last;
  kept.gap_ms = bestGap;
  kept.lag_ms = Math.max(kept.lag_ms, merged.lag_ms);
}
