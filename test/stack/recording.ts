/** A recording is the events of one run of the DAG, as JSON, each with the `received_at` that Kafka gave it. */
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { parseEvent } from '../../src/model/event-json.js';
import { eventRecord } from '../../src/stream/events.js';

const TIMES = ['event_time', 'started_at', 'received_at'];
const UUID = /[\da-f]{8}(?=(-[\da-f]{4}){3}-[\da-f]{12})/g;

const fileOf = (name) => new URL(`../fixtures/stack/${name}.jsonl`, import.meta.url);

export function readRecording(name) {
  const lines = readFileSync(fileOf(name), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** `replacements` are pairs of what belongs to this machine and what stands in for it. */
export function writeRecording(name, events, replacements) {
  const text = events.map((event) => `${JSON.stringify(event)}\n`).join('');
  writeFileSync(
    fileOf(name),
    replacements.reduce((scrubbed, [own, neutral]) => scrubbed.replaceAll(own, neutral), text),
  );
}

/** The same run with new ids from `idSeed`, as if it had begun at `start` and taken `stretch` times as long. */
export function rerun(events, start, stretch = 1, idSeed = start) {
  const newId = (id) => createHash('sha256').update(`${idSeed} ${id}`).digest('hex').slice(0, 8);
  return events.map((recorded) => {
    const json = JSON.parse(JSON.stringify(recorded).replace(UUID, newId));
    json.event_id &&= `${json.event_id}-${start}`;
    for (const field of TIMES)
      json[field] &&=
        start + Math.round(stretch * (Date.parse(json[field]) - Date.parse(events[0].received_at)));
    if (json.metrics?.duration_ms) json.metrics.duration_ms *= stretch;
    const { event, receivedAt, problems } = parseEvent(json);
    if (problems) throw new Error(`A recorded event is invalid: ${JSON.stringify(problems)}`);
    return { time: receivedAt, record: eventRecord(event) };
  });
}
