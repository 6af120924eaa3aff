/** Runs that share a root are placed together, at the earliest start among them, and so fall in one pass. */
import { compareText } from '../../model/config/stored.js';
import { isUnique } from '../causes/evidence.js';
import type { MemberRun } from '../messages.js';
import type { PlacedRun } from './boundaries.js';
import { SortedList } from './sorted-list.js';

interface Group {
  runs: SortedList<MemberRun>;
  /** How many of them name a parent or a root. */
  enclosed: number;
}

export function compareRuns(a: MemberRun, b: MemberRun): number {
  return a.started_at - b.started_at || compareText(a.from, b.from) || compareText(a.run_id, b.run_id);
}

export const enclosingId = (run: MemberRun): string | null => run.root_run_id ?? run.parent_run_id;

/** A run that names no other is its own root, if its id cannot recur. */
const rootOf = (run: MemberRun) => enclosingId(run) ?? (isUnique(run.run_id) ? run.run_id : null);

export class Roots {
  private readonly groups = new Map<string | null, Group>();

  place(run: MemberRun): PlacedRun {
    const group = this.groups.get(rootOf(run));
    return { run, at: (group?.runs.items[0] ?? run).started_at, rooted: (group?.enclosed ?? 0) > 0 };
  }

  /** Returns the other runs whose place has changed. */
  replace(before: MemberRun | undefined, after: MemberRun): MemberRun[] {
    const roots = new Set([after, before ?? after].map(rootOf));
    const groups = [...roots].flatMap((root) => (root === null ? [] : this.groupOf(root)));
    const placeOf = ({ runs, enclosed }: Group) => `${runs.items[0]?.started_at} ${enclosed > 0}`;
    const places = groups.map(placeOf);
    if (before) this.count(before, -1);
    this.count(after, 1);
    const moved = groups.filter((group, index) => placeOf(group) !== places[index]);
    return moved.flatMap(({ runs }) => runs.items.filter((run) => run !== after));
  }

  add(run: MemberRun): void {
    this.count(run, 1);
  }

  private count(run: MemberRun, change: 1 | -1): void {
    const root = rootOf(run);
    if (root === null) return;
    const group = this.groupOf(root);
    if (change > 0) group.runs.add(run);
    else group.runs.remove(run);
    if (enclosingId(run) !== null) group.enclosed += change;
  }

  private groupOf(root: string): Group {
    const group = this.groups.get(root) ?? { runs: new SortedList(compareRuns), enclosed: 0 };
    this.groups.set(root, group);
    return group;
  }
}
