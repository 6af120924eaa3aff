/**
 * The shape of a week: for each of its 168 hours, a cell that says how far runs then lie from the level.
 * A cell is visited only once a week, so it borrows from the same hour of other days, and from its own day.
 */
import { newTable, Sample, setValue, valueAt, zeroedBytes } from './table.js';

export const HOURS = 24;
export const CELLS = 7 * HOURS;

/** A cell is the mean of about this many weeks. */
const WEEKS = 5;
/** Unusual this many weeks in a row, a cell takes the new value. */
const STRIKES = 3;
/** Unusual on this many days of one week, an hour of the day does. */
const DAYS_STRUCK = 4;

/** A cell's mark: its visits, its strikes, whether it last had a run with no rows, and whether a strike was brief. */
const VISITS = 0b0000111;
const STRIKE = 0b0001000;
const STRUCK = 0b0011000;
const EMPTY = 0b0100000;
const BRIEF = 0b1000000;

export interface Season {
  cells: Buffer;
  marks: Buffer;
  /** For each hour of the day, the median of its cells. */
  hours: Buffer;
}

export interface Shape {
  /** The best guess. */
  offset: number;
  /** What the hour is like on other days. One visit, which may have been an outage, does not overrule it. */
  rival: number;
  /** The mean offset of the hours at which it runs. */
  typical: number;
  visits: number;
  /** Whether any cell of this day, and any of this hour of the day, has been visited. */
  knowsDay: boolean;
  knowsHour: boolean;
  /** Whether this hour, or the same one on several other days, last had a run with no rows. */
  mayBeEmpty: boolean;
}

export function newSeason(): Season {
  return { cells: newTable(CELLS), marks: zeroedBytes(CELLS), hours: newTable(HOURS) };
}

/** `noise` is the standard deviation of one run. */
export function shapeAt(season: Season, cell: number, noise: number): Shape {
  const { cells, hours } = season;
  const hour = cell % HOURS;
  const visits = visitsOf(season, cell);
  let knowsHour = false;
  let empties = 0;
  for (let other = hour; other < CELLS; other += HOURS) {
    knowsHour ||= visitsOf(season, other) > 0;
    empties += Number(wasEmpty(season, other));
  }

  let sum = 0;
  let count = 0;
  let ofHours = valueAt(hours, hour);
  for (let other = cell - hour, index = 0; index < HOURS; other++, index++) {
    if (other === cell || visitsOf(season, other) === 0) continue;
    const ofHour = valueAt(hours, index);
    sum += valueAt(cells, other) - (knowsHour ? ofHour : 0);
    ofHours += ofHour;
    count++;
  }
  const usual = valueAt(hours, hour);
  const pooled = usual + (count > 0 ? sum / count : 0);

  // A difference that noise could explain is mostly ignored, and a larger one is believed.
  const own = visits > 0 ? valueAt(cells, cell) - pooled : 0;
  const offset = own === 0 ? pooled : pooled + own / (1 + (2 * noise * noise) / (visits * own * own));
  return {
    offset,
    rival: visits < 2 && knowsHour ? usual : offset,
    typical: ofHours / (count + 1),
    visits,
    knowsDay: visits + count > 0,
    knowsHour,
    mayBeEmpty: wasEmpty(season, cell) || (visits < 2 && empties > 2),
  };
}

/** The cell of the day before, if that had only runs with rows. */
export function dayBefore(season: Season, cell: number): number | undefined {
  const other = (cell + CELLS - HOURS) % CELLS;
  return visitsOf(season, other) > 0 && !wasEmpty(season, other) ? valueAt(season.cells, other) : undefined;
}

/** Takes an hour whose runs had no rows. */
export function markEmpty(season: Season, cell: number): void {
  season.marks[cell] = visitsOf(season, cell) | EMPTY;
}

/** The median change from one day to the next, in a week that begins at `first`. */
export function slopeOf(season: Season, first: number): number {
  const changes = new Sample(CELLS);
  for (let age = HOURS; age < CELLS; age++) {
    const cell = (first + age) % CELLS;
    const before = dayBefore(season, cell);
    if (before !== undefined && visitsOf(season, cell) > 0) changes.add(valueAt(season.cells, cell) - before);
  }
  return changes.median;
}

export function removeSlope(season: Season, first: number, slope: number): void {
  for (let age = 0; age < CELLS; age++) {
    const cell = (first + age) % CELLS;
    setValue(season.cells, cell, valueAt(season.cells, cell) - (slope * age) / HOURS);
  }
  for (let hour = 0; hour < HOURS; hour++) refreshHour(season, hour);
}

/** Takes the mean of an hour's ordinary runs. `afresh` drops what the cell held. */
export function learnCell(
  season: Season,
  cell: number,
  offset: number,
  empty: boolean,
  afresh: boolean,
): void {
  const visits = afresh ? 1 : Math.min(visitsOf(season, cell) + 1, WEEKS);
  const before = valueAt(season.cells, cell);
  setValue(season.cells, cell, before + (offset - before) / visits);
  season.marks[cell] = visits | (empty ? EMPTY : 0);
  refreshHour(season, cell % HOURS);
}

/**
 * Takes an hour that had only unusual runs; `offset` is null if they had no rows. What comes back week after
 * week, or day after day, is a habit.
 */
export function strikeCell(season: Season, cell: number, offset: number | null, mayBeDaily: boolean): void {
  const { marks } = season;
  const adopt = (it: number) =>
    offset === null ? markEmpty(season, it) : learnCell(season, it, offset, false, true);
  const mark = marks[cell] ?? 0;
  if ((mark & STRUCK) === (STRIKES - 1) * STRIKE) {
    adopt(cell);
    return;
  }
  marks[cell] = (mark + STRIKE) | (mayBeDaily ? BRIEF : 0);
  if (!mayBeDaily) return;
  const column = Array.from({ length: 7 }, (_, day) => day * HOURS + (cell % HOURS));
  if (column.filter((other) => (marks[other] ?? 0) & BRIEF).length < DAYS_STRUCK) return;
  // Days that have not shown the habit keep their value, and accept it through their rival.
  for (const other of column) {
    if ((marks[other] ?? 0) & BRIEF) adopt(other);
    else if (visitsOf(season, other) > 1) marks[other] = ((marks[other] ?? 0) & EMPTY) | 1;
  }
}

/** For when the level explains what the strikes had put down to single hours. */
export function forgive({ marks }: Season): void {
  for (let cell = 0; cell < CELLS; cell++) marks[cell] = (marks[cell] ?? 0) & (VISITS | EMPTY);
}

function visitsOf({ marks }: Season, cell: number): number {
  return (marks[cell] ?? 0) & VISITS;
}

export function wasEmpty({ marks }: Season, cell: number): boolean {
  return ((marks[cell] ?? 0) & EMPTY) !== 0;
}

const ofOneHour = new Sample(7);

function refreshHour(season: Season, hour: number): void {
  ofOneHour.clear();
  for (let cell = hour; cell < CELLS; cell += HOURS) {
    if (visitsOf(season, cell) > 0) ofOneHour.add(valueAt(season.cells, cell));
  }
  setValue(season.hours, hour, ofOneHour.median);
}
