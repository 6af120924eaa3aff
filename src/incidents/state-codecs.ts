/** Nearly every record of the changelog is an ordinary run, so those have a short schema of their own. */
import { AvroCodec, type Codec } from '../avro/codec.js';
import type { Target } from '../avro/target.js';
import { BadInput } from '../model/errors.js';
import type { Head } from './resource.js';
import { TrackedRun } from './runs/run.js';
import { isOrdinary, lengthen, writeOrdinary, type OrdinaryRun } from './runs/ordinary.js';
import type { Entry } from './store.js';
import { formerHeadCodec } from './upgrade.js';

const head = AvroCodec.load<Head>('resource-head');
const entry = AvroCodec.load<Record<string, unknown>>('resource-entry');
const ordinary = AvroCodec.load<OrdinaryRun>('ordinary-run');

function stageEntry(value: Entry): Target {
  if (!(value instanceof TrackedRun)) return entry.stageField(value.kind, value.value);
  return isOrdinary(value) ? writeOrdinary(ordinary.begin(), value) : entry.stageField('run', value);
}

export const stateCodecs: { head: Codec<Head>; entry: Codec<Entry> } = {
  head: {
    encode: (value) => head.encode(value),
    decode: (bytes) => (formerHeadCodec.reads(bytes) ? formerHeadCodec : head).decode(bytes),
  },
  entry: {
    encode: (value) => stageEntry(value).copy(),
    stage: stageEntry,
    decode(bytes) {
      if (ordinary.reads(bytes)) return lengthen(ordinary.decode(bytes));
      const [kind, value] = Object.entries(entry.decode(bytes)).find(([, field]) => field !== null) ?? [];
      if (kind === undefined) throw new BadInput('malformed', 'The entry is empty.');
      return kind === 'run' ? Object.assign(new TrackedRun('', 0), value) : { kind, value };
    },
  },
};
