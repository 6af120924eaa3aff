import { readdirSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { AvroCodec } from '../../src/avro/codec.js';
import { compileReader, compileWriter } from '../../src/avro/compile.js';
import { datumReader } from '../../src/avro/reader.js';
import { readPlain } from '../../src/avro/source.js';
import { emptyTarget } from '../../src/avro/target.js';

const NAMES = readdirSync(new URL('../../schemas', import.meta.url))
  .filter((file) => file.endsWith('.avsc'))
  .map((file) => file.replace('.avsc', ''));

const EDGES = [6, 13, 27, 30, 31, 32, 51].flatMap((bits) => [
  2 ** bits - 1,
  2 ** bits,
  -(2 ** bits),
  -(2 ** bits) - 1,
]);
const PRIMITIVES = {
  null: fc.constant(null),
  boolean: fc.boolean(),
  double: fc.double(),
  int: fc.integer(),
  long: fc.oneof(fc.constantFrom(...EDGES), fc.integer({ min: -(2 ** 51), max: 2 ** 51 })),
  bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  // The first two share a slot of the recurring words, and 63 characters are the most whose length takes one byte.
  string: fc.oneof(
    fc.constantFrom('xAa', 'xBB', 'é', 'Ã©', 'Ā', 'x'.repeat(63), 'x'.repeat(64)),
    fc.string({ unit: 'grapheme' }),
  ),
};

function valuesOf(type) {
  if (type.types) return fc.oneof(...type.types.map(valuesOf));
  if (type.fields)
    return fc.record(Object.fromEntries(type.fields.map((it) => [it.name, valuesOf(it.type)])));
  if (type.itemsType) return fc.array(valuesOf(type.itemsType), { maxLength: 2 });
  if (type.valuesType) return fc.dictionary(PRIMITIVES.string, valuesOf(type.valuesType), { maxKeys: 2 });
  return type.symbols ? fc.constantFrom(...type.symbols) : PRIMITIVES[type.typeName];
}

function bytesOf(write, value) {
  const target = emptyTarget();
  write(target, value);
  return target.copy();
}

describe.each(NAMES)('%s, compiled', (name) => {
  const { type } = AvroCodec.load(name);
  const general = datumReader(type, type);
  const read = compileReader(type, ['event_type', 'labels']);
  const write = compileWriter(type);

  test('is written and read as avsc does it', () => {
    const property = fc.property(valuesOf(type), (value) => {
      const bytes = type.toBuffer(value);
      expect(bytesOf(write, value).toString('hex')).toBe(bytes.toString('hex'));
      expect(readPlain(read, bytes, 0)).toEqual(general(bytes, 0));
    });
    fc.assert(property, { seed: 1, numRuns: 20 });
  });

  test('gives up on damaged bytes, or agrees with avsc', () => {
    const property = fc.property(valuesOf(type), fc.noBias(fc.nat()), fc.nat(255), (value, at, byte) => {
      const bytes = type.toBuffer(value);
      bytes[at % bytes.length] = byte;
      const plain = readPlain(read, bytes, 0);
      if (plain) expect(plain).toEqual(general(bytes, 0));
    });
    fc.assert(property, { seed: 1, numRuns: name === 'event' ? 1000 : 20 });
  });
});

test('a value of the wrong type is refused by its field, and one beyond the first buffer is written whole', () => {
  const codec = AvroCodec.load('received-event');
  expect(() => codec.encode({ received_at: 1.5, event: Buffer.alloc(0) })).toThrow(/\.received_at cannot/);
  const large = { received_at: 1, event: Buffer.alloc(200_000, 'ab') };
  expect(codec.decode(codec.encode(large)).event.equals(large.event)).toBe(true);
});

test('events with the same labels share them, and labels that share a slot are kept apart', () => {
  const codec = AvroCodec.load('event', ['labels']);
  const read = (labels) => codec.decode(codec.encode({ event_type: 'a.b', resource_id: 'c', labels })).labels;
  const all = [{ team: 'Aa' }, { team: 'BB' }, { team: 'Aa' }, {}, { team: 'x'.repeat(200) }];
  expect(all.map(read)).toEqual(all);
  expect(read(all[0])).toBe(read(all[0]));
  expect(Object.isFrozen(read(all[0]))).toBe(true);
});

test('an event is read in place only if it is whole, whatever follows it', () => {
  const codec = AvroCodec.load('event', ['labels']);
  const property = fc.property(valuesOf(codec.type), fc.noBias(fc.nat()), (value, cut) => {
    const bytes = codec.encode(value);
    const around = Buffer.concat([Buffer.from('ab'), bytes, Buffer.alloc(50)]);
    const read = (length) => codec.decodeInPlace(around, 2, 2 + length);
    expect(read(bytes.length)).toEqual(codec.decode(bytes));
    expect([read(cut % bytes.length), read(bytes.length + 1)]).toEqual([undefined, undefined]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('one field of a record is written as the whole record would be', () => {
  const codec = AvroCodec.load('resource-letter');
  for (const [name, value] of Object.entries({ event: Buffer.from('ab'), unwatch: { from: 'job/a' } }))
    expect(codec.stageField(name, value).copy()).toEqual(codec.encode({ [name]: value }));
  expect(() => codec.stageField('nothing', 1)).toThrow('has no field "nothing"');
});
