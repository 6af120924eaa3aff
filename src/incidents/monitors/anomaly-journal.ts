/**
 * How the anomaly monitor stores a baseline. It is too large to log for every run, so one entry holds a
 * snapshot and another the few observations made since. Replaying those on the snapshot gives the baseline
 * exactly. Both are kept as bytes, so a commit only copies them, and a restore decodes nothing.
 */
import { AvroCodec } from '../../avro/codec.js';
import { newBaseline, observe, type Anomaly, type Baseline, type Observation } from '../anomaly/baseline.js';
import { zeroedBytes } from '../anomaly/table.js';
import type { Resource } from '../resource.js';
import { Slice } from '../store.js';

const RUNS_PER_SNAPSHOT = 16;
/** Four doubles and a byte of flags. `schemas/resource-entry.avsc` gives the layout. */
const OBSERVATION_BYTES = 33;
const HISTORICAL = 0b001;
const FAILED = 0b010;
const COMPLETED = 0b100;
const NO_BYTES = Buffer.alloc(0);

export const baselineCodec = AvroCodec.load<Baseline>('baseline');

const snapshots = new Slice<Buffer>('baseline');
const journals = new Slice<Buffer>('journal');

/** A baseline with its journal applied. It also stands in the store as that journal's entry. */
class Replayed {
  readonly kind = 'journal';
  /** Room for a full journal, and how much of it is in use. */
  readonly room = zeroedBytes(RUNS_PER_SNAPSHOT * OBSERVATION_BYTES);
  used: number;

  constructor(
    readonly baseline: Baseline,
    journal: Buffer,
  ) {
    this.used = journal.copy(this.room);
  }

  get value(): Buffer {
    return this.room.subarray(0, this.used);
  }
}

const replayed = new WeakMap<Resource, Replayed>();

/** Undefined until a run has been observed. */
export function baselineOf(resource: Resource): Baseline | undefined {
  return replay(resource)?.baseline;
}

export function record(resource: Resource, observation: Observation): Anomaly[] {
  const known = replay(resource) ?? begin(resource);
  const found = observe(known.baseline, observation);
  known.used = write(observation, known.room, known.used);
  if (known.used === known.room.length) takeSnapshot(resource, known.baseline);
  else journals.setLazily(resource, known);
  return found;
}

/** Also call this after changing a baseline by other means than `record`. */
export function takeSnapshot(resource: Resource, baseline: Baseline): void {
  const known = replayed.get(resource);
  if (known) known.used = 0;
  journals.delete(resource);
  snapshots.set(resource, baselineCodec.encode(baseline));
}

export function forgetBaseline(resource: Resource): void {
  replayed.delete(resource);
  journals.delete(resource);
  snapshots.delete(resource);
}

function begin(resource: Resource): Replayed {
  const baseline = newBaseline(resource.settings.timezone, resource.settings.sensitivity);
  takeSnapshot(resource, baseline);
  return remember(resource, baseline, NO_BYTES);
}

function replay(resource: Resource): Replayed | undefined {
  const known = replayed.get(resource);
  const snapshot = known ? undefined : snapshots.get(resource);
  if (!snapshot) return known;
  // The decoded tables are views of these bytes, and learning changes them.
  const baseline = baselineCodec.decode(Buffer.from(snapshot));
  const journal = journals.get(resource) ?? NO_BYTES;
  for (let at = 0; at < journal.length; at += OBSERVATION_BYTES) observe(baseline, read(journal, at));
  return remember(resource, baseline, journal);
}

function remember(resource: Resource, baseline: Baseline, journal: Buffer): Replayed {
  const known = new Replayed(baseline, journal);
  replayed.set(resource, known);
  return known;
}

/** Returns where it ends. */
function write(
  { began, time, volume, duration, historical, failed }: Observation,
  bytes: Buffer,
  at: number,
): number {
  bytes.writeDoubleLE(began, at);
  bytes.writeDoubleLE(time, at + 8);
  bytes.writeDoubleLE(volume ?? NaN, at + 16);
  bytes.writeDoubleLE(duration ?? NaN, at + 24);
  bytes[at + 32] = (historical ? HISTORICAL : 0) | (failed === null ? 0 : failed ? FAILED : COMPLETED);
  return at + OBSERVATION_BYTES;
}

function read(bytes: Buffer, at: number): Observation {
  const flags = bytes.readUInt8(at + 32);
  const known = (value: number) => (Number.isNaN(value) ? null : value);
  return {
    began: bytes.readDoubleLE(at),
    time: bytes.readDoubleLE(at + 8),
    historical: (flags & HISTORICAL) !== 0,
    failed: flags & (FAILED | COMPLETED) ? (flags & FAILED) !== 0 : null,
    volume: known(bytes.readDoubleLE(at + 16)),
    duration: known(bytes.readDoubleLE(at + 24)),
  };
}
