import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import kafkajsMurmur2 from 'kafkajs/src/producer/partitioners/default/murmur2.js';
import lz4 from 'lz4-napi';
import snappy from 'snappyjs';
import { emptyTarget } from '../../src/avro/target.js';
import { decompress, MAX_BATCH_BYTES } from '../../src/stream/kafka/wire/compression.js';
import { crc32c } from '../../src/stream/kafka/wire/crc32c.js';
import { readBatches } from '../../src/stream/kafka/wire/read-batches.js';
import { writeBatches } from '../../src/stream/kafka/wire/write-batches.js';
import { murmur2, partitionOf } from '../../src/stream/partitioner.js';
import { BATCH_BYTES, RecordBuffer, unpack } from '../../src/stream/record-buffer.js';
import { range, valuesOf } from './support.js';

const [GZIP, SNAPPY, LZ4, ZSTD] = [1, 2, 3, 4];
const CONTROL = 0x20;

/** A batch as a broker stores it. `body` replaces its records. */
function stored(offset, values, { producer = undefined, attributes = 0, body = undefined } = {}) {
  const identity = producer && { producerId: String(producer), producerEpoch: 0, sequence: 0 };
  const [plain] = writeBatches(
    RecordBuffer.pack(values.map((value) => ({ key: null, value: Buffer.from(value) }))),
    1000,
    identity,
  );
  const batch = body ? Buffer.concat([plain.subarray(0, 61), body]) : plain;
  batch.writeBigInt64BE(BigInt(offset));
  batch.writeInt32BE(batch.length - 12, 8);
  batch[22] |= attributes;
  return batch;
}

function read(batches, from = 0, aborted = []) {
  const { records, next } = readBatches({ topic: 't', partition: 0, from }, Buffer.concat(batches), aborted);
  return { records: [...records], next };
}

function xerial(blocks) {
  const framed = blocks.flatMap((block) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(block.length);
    return [length, block];
  });
  return Buffer.concat([Buffer.from('82534e41505059000000000100000001', 'hex'), ...framed]);
}

test("murmur2 agrees with kafkajs's", () => {
  const agrees = (bytes) => murmur2(Buffer.from(bytes)) === kafkajsMurmur2(Buffer.from(bytes));
  fc.assert(fc.property(fc.uint8Array({ maxLength: 64, size: 'max' }), agrees), { seed: 1, numRuns: 1000 });
});

test('a key has one partition, as text or as bytes', () => {
  const keys = fc.oneof(fc.string({ maxLength: 300, size: 'max' }), fc.string({ unit: 'grapheme' }));
  const agrees = (key) => partitionOf(key, 2 ** 31) === partitionOf(Buffer.from(key), 2 ** 31);
  fc.assert(fc.property(keys, agrees), { seed: 1, numRuns: 500 });
});

test('CRC-32C gives its check value', () => expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283));

describe('record batches', () => {
  test('keys and values of any size come back as written', () => {
    const sizes = fc.constantFrom(null, 0, 1, 57, 63, 64, 8185, 8191, 8192);
    const bytes = sizes.map((size) => (size === null ? null : Buffer.alloc(size, size)));
    const reused = new RecordBuffer();
    const holds = (records) => {
      const hex = ({ key, value }) =>
        [key, value].map((it) => (it === null ? null : Buffer.from(it).toString('hex')));
      for (const { key, value } of records) reused.add(key, value);
      for (const packed of [RecordBuffer.pack(records), reused.take()]) {
        expect(read(writeBatches(packed, 0)).records.map(hex)).toEqual(records.map(hex));
        expect(Array.from(unpack(packed), hex)).toEqual(records.map(hex));
      }
    };
    const key = fc.oneof(bytes, fc.string(), fc.string({ unit: 'binary', maxLength: 80, size: 'max' }));
    fc.assert(fc.property(fc.array(fc.record({ key, value: bytes })), holds), { seed: 1 });
  });

  test('a staged value under a key in two parts is packed like any other', () => {
    const text = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }));
    const sizes = fc.oneof(fc.nat(80), fc.constantFrom(8191, 65_531, 65_533));
    const property = fc.property(fc.array(fc.tuple(text, text, sizes)), (records) => {
      const [staged, plain] = [new RecordBuffer(), new RecordBuffer()];
      for (const [start, end, size] of records) {
        const value = emptyTarget();
        value.buffer(Buffer.alloc(size, 'abcde'), 'value');
        plain.add(start + end, value.copy());
        staged.addStaged(start, end, value);
      }
      const hex = (buffer) => buffer.take().map(({ bytes, count }) => [count, bytes.toString('hex')]);
      expect(hex(staged)).toEqual(hex(plain));
    });
    fc.assert(property, { seed: 1 });
  });

  test('a large send is split, and its sequence numbers run on across the wrap', () => {
    const records = range(5).map(() => ({ key: 'k', value: Buffer.alloc(BATCH_BYTES * 0.4) }));
    const batches = writeBatches(RecordBuffer.pack(records), 0, {
      producerId: '7',
      producerEpoch: 0,
      sequence: 2 ** 31 - 3,
    });
    expect(batches.map((batch) => batch.readInt32BE(53))).toEqual([2 ** 31 - 3, 2 ** 31 - 1, 1]);
  });

  test('a value that claims more bytes than its batch holds ends with the batch', () => {
    const body = stored(0, ['abcdef']).subarray(61, -4);
    const [record] = read([stored(0, ['abcdef'], { body }), stored(1, ['next'])]).records;
    expect(String(record.value)).toBe('abc');
    expect(record.readValue((_, start, end) => end - start)).toBe(3);
  });

  test('a fetch may begin within one batch and end within another', () => {
    const { records, next } = read([stored(0, ['a', 'b']), stored(2, ['c']).subarray(0, -1)], 1);
    expect([valuesOf(records), next]).toEqual([['b'], 2]);
  });

  test('under any overlap of transactions, from any offset, only committed records are read', () => {
    const step = fc.tuple(
      fc.integer({ min: 1, max: 3 }),
      fc.constantFrom('write', 'write', 'commit', 'abort'),
    );
    const holds = (steps, from) => {
      const open = new Map();
      const [batches, aborted, committed] = [[], [], []];
      [...steps, [1, 'commit'], [2, 'abort'], [3, 'abort']].forEach(([producer, action], offset) => {
        batches.push(
          stored(offset, [String(offset)], { producer, attributes: action === 'write' ? 0 : CONTROL }),
        );
        const written = open.get(producer) ?? [];
        open.set(producer, action === 'write' ? [...written, offset] : []);
        if (action === 'commit') committed.push(...written.filter((one) => one >= from));
        if (action === 'abort' && written.length > 0 && offset >= from)
          aborted.push({ producerId: producer, firstOffset: written[0] });
      });
      const { records } = read(batches.slice(from), from, aborted);
      expect(records.map(({ offset }) => offset)).toEqual(committed.sort((a, b) => a - b));
    };
    fc.assert(fc.property(fc.array(step, { maxLength: 30, size: 'max' }), fc.nat(10), holds), {
      seed: 1,
      numRuns: 300,
    });
  });
});

describe('compression', () => {
  test("snappy is read in Java's xerial framing", () => {
    const blocks = ['first ', 'second'].map((text) => snappy.compress(Buffer.from(text)));
    expect(String(decompress(SNAPPY, xerial(blocks)))).toBe('first second');
  });

  const tooMuch = () => Buffer.alloc(MAX_BATCH_BYTES + 1);
  // A frame with a window of 128 KiB, and blocks that each repeat one byte to fill it.
  const zstdBomb = () => Buffer.from(`28b52ffd0038${'02001000'.repeat(512)}03001000`, 'hex');
  test.each([
    ['gzip', GZIP, () => gzipSync(tooMuch(), { level: 1 })],
    ['bare snappy', SNAPPY, () => Buffer.from([...[0x81, 0x80, 0x80, 0x20], 0, 0])],
    ['xerial snappy', SNAPPY, () => xerial(Array(65).fill(snappy.compress(Buffer.alloc(2 ** 20))))],
    ['lz4', LZ4, () => lz4.compressFrameSync(tooMuch())],
    ['zstd', ZSTD, zstdBomb],
  ])('%s that expands too far is refused', (_, codec, bomb) => {
    expect(() => decompress(codec, bomb())).toThrow(/expands beyond|larger than|too big/);
  });

  test.each([GZIP, 7])(
    'a batch that codec %d cannot read is one faulty record, once, and the next is read',
    (attributes) => {
      const log = [stored(0, ['a', 'b', 'c'], { attributes, body: Buffer.from('junk') }), stored(3, ['d'])];
      const { records } = read(log);
      expect(records.map(({ fault, value }) => [fault?.code, String(value)])).toEqual([
        ['unreadable_batch', 'junk'],
        [undefined, 'd'],
      ]);
      expect(valuesOf(read(log, records[0].offset + 1).records)).toEqual(['d']);
    },
  );
});
