import { resourceCodec } from '../avro/codecs.js';
import { BadInput } from '../model/errors.js';
import { parseResourcePath, resourceKey } from '../model/resource.js';
import { RESOURCES_TOPIC } from '../model/resource-status.js';
import type { EventDecoder } from '../stream/events.js';
import type { LogRecord } from '../stream/log.js';
import type { Shape, Sink, Topology } from '../stream/topology.js';
import { toRow, toStatusRow, type Row } from './rows.js';

export interface WarehouseShape extends Shape {
  input: Row;
  output: Row;
}

/** The views need `resources`, so it is read whether or not a topology file lists it. */
export function warehouseTopics(listed: readonly string[] = ['events', 'signals']): string[] {
  return [...new Set([...listed, RESOURCES_TOPIC])];
}

/** Every event, signal and status becomes a row. The topology keeps no state: the tables drop repeats. */
export function warehouseTopology(
  decodeEvent: EventDecoder,
  sink: Sink<WarehouseShape>,
): Topology<WarehouseShape> {
  return {
    decode(record) {
      if (record.topic === RESOURCES_TOPIC) return decodeStatus(record);
      const { key, input } = decodeEvent(record);
      return { key, input: toRow(input, record.topic === 'signals', record.offset) };
    },
    processor: { onInput: (step, row) => step.emit(row) },
    sink,
  };
}

function decodeStatus(record: LogRecord): { key: string; input: Row } {
  const [, workspace_id = '', path = ''] = /^([^/]+)\/(.*)$/s.exec(record.key?.toString() ?? '') ?? [];
  const named = parseResourcePath(path);
  if (!named) throw new BadInput('invalid_event', 'The key of a resource record must be workspace/type/id.');
  const resource = { workspace_id, ...named };
  const status = record.value ? resourceCodec.decode(record.value) : undefined;
  return { key: resourceKey(resource), input: toStatusRow(resource, status, record) };
}
