import { distinct } from '../model/collections.js';
import { CONFIG_LIMITS } from '../model/config/config.js';

/** A resource in the aggregator. An error, a summary or a note is cut to 2 kB, and a longer link is left out. */
export const LIMITS = {
  /** Runs that rules look at, with up to 4 more between trims. An older one is only passed on to its outputs. */
  runs: CONFIG_LIMITS.runs,
  // Older runs are dropped this many at a time, so that their summary is seldom logged.
  runsPerTrim: 5,
  /**
   * Open runs that are kept beyond those. Newer ones are only counted, and stall together, with their number in
   * `metrics.runs`.
   */
  openRuns: 1000,
  /** Occurrences that an alert remembers having counted. */
  evidence: 200,
  /** Destinations of one run. The rest are pooled by how they ended. */
  destinations: 100,
  /**
   * Destinations of a resource. One with no schedule is forgotten when no run has named it for 35 days, or for 8
   * once its last run is not among the latest 20.
   */
  knownDestinations: 200,
  // Longer ids of events and destinations are stored as hashes.
  idCharacters: 64,
  /** Pairs of an output and a destination that named it, in one run. The rest belong to the whole run. */
  partOutputs: 500,
  /** Values of `loaded_at` by which a repeated write is known. */
  loads: 4,
  /** Ids of backfills. The oldest is forgotten. */
  backfills: 200,
  /** Failing tests. The oldest is forgotten. */
  failingTests: 200,
  /**
   * Completed runs whose median is the usual volume or duration, so a lasting drop is accepted after half as many,
   * unless it is to no rows.
   */
  baselineRuns: 14,
  /** Completed runs that `drop_percent` needs. */
  baselineRunsNeeded: 3,
  /**
   * Writes remembered beyond the latest runs. The closest are merged, so staleness that is found in a backlog may
   * begin late, or be missed if it was short. None is invented.
   */
  writeSpans: 64,
  /** The same, for a resource that nothing depends on. */
  unwatchedWriteSpans: 4,
  /**
   * Past periods between builds that could have held staleness. If an input's partition lags further, the oldest
   * episodes are missed.
   */
  periods: 64,
  /** A list of inputs, of outputs, or of inputs seen through views. The rest are ignored. */
  lineageBytes: 192 * 1024,
  /** The `covers` of a run. The rest are ignored. */
  coversBytes: 512 * 1024,
  /**
   * A run's inputs times its outputs and `covers`, a name counting once per 128 characters. Past it those count as
   * built but learn no inputs, and `resource.limit_exceeded` says so.
   */
  lineageLinks: 20_000,
  /**
   * A run's destinations times its outputs and `covers`. Past it a destination's event is passed on only if it
   * changes the outcome or the inputs.
   */
  destinationUpdates: 2000,
  /** A view's inputs that its dependants watch. The rest are not watched, and `resource.limit_exceeded` says so. */
  viewInputBytes: 16 * 1024,
  /** Resources upstream of a dashboard whose alerts name it. */
  dashboardAncestors: 2000,
  /** The inputs that a dashboard follows from each of those. */
  dashboardInputBytes: 32 * 1024,
  // A table with more sources than this asks them at most twice in one instant.
  sourcesAskedAtOnce: 100,
  /** Misses in a row that each get a signal. After that, one a day does. */
  missedTicks: 100,
  /** State that a new alias hands to its resource. Alerts go first, and the largest entries are left behind. */
  handoverBytes: 512 * 1024,
  // Bytes of the questions of sequence that wait at one resource.
  heldQuestionBytes: 256 * 1024,
} as const;

/** The distinct items, in the order first given, as far as they fit. */
export function boundedUnion(maxBytes: number, ...lists: (readonly string[] | null | undefined)[]): string[] {
  const items = distinct(lists.reduce<string[]>((all, list) => all.concat(list ?? []), []));
  let bytes = 0;
  const firstLeftOut = items.findIndex((item) => (bytes += Buffer.byteLength(item) + 2) > maxBytes);
  return firstLeftOut < 0 ? items : items.slice(0, firstLeftOut);
}

export function sameList(a: readonly string[] | null, b: readonly string[] | null): boolean {
  if (!a || !b || a.length !== b.length) return a === b;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
