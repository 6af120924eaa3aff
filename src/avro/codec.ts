import { existsSync, readdirSync, readFileSync } from 'node:fs';
import avro from 'avsc';
import { BadInput } from '../model/errors.js';
import { compileReader, compileWriter, type Read, type Write } from './compile.js';
import { datumReader, parseSchema, type DatumReader } from './reader.js';
import { readPlain } from './source.js';
import { emptyTarget, type Target } from './target.js';

export interface Codec<T> {
  encode(value: T): Buffer;
  /** The same bytes, for a caller that copies them at once: the next value overwrites them. */
  stage?(value: T): Target;
  /** Throws `BadInput`. The result shares no memory with `bytes`. */
  decode(bytes: Buffer): T;
}

const SCHEMAS = new URL('../../schemas/', import.meta.url);
const HEADER_BYTES = 10;

/**
 * Avro's single-object encoding. It writes the current schema, and reads that and every former one. Schemas are
 * parsed and compiled at their first use, since a command needs few of them.
 */
export class AvroCodec<T> implements Codec<T> {
  private current: Version | undefined = undefined;
  private former: Version[] | undefined = undefined;
  private write: Write<T> | undefined = undefined;
  private read: Read<T> | undefined = undefined;
  private readonly fieldWriters = new Map<string, Write<unknown>>();

  /** `recurring` names the fields whose strings are few and come again and again. */
  constructor(
    private readonly loadType: () => avro.Type,
    private readonly loadFormerTypes: () => avro.Type[] = () => [],
    private readonly recurring: readonly string[] = [],
  ) {}

  /** `schemas/NAME.avsc`, with its former versions from the folder `schemas/former/NAME/`. */
  static load<T>(name: string, recurring?: readonly string[]): AvroCodec<T> {
    const folder = new URL(`former/${name}/`, SCHEMAS);
    const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith('.avsc')) : [];
    // Read now: an upgrade may replace the files under a running process.
    const current = readFileSync(new URL(`${name}.avsc`, SCHEMAS), 'utf8');
    const former = files.map((file) => readFileSync(new URL(file, folder), 'utf8'));
    const parse = (text: string) => parseSchema(JSON.parse(text));
    return new AvroCodec<T>(
      () => parse(current),
      () => former.map(parse),
      recurring,
    );
  }

  get type(): avro.Type {
    return this.version.type;
  }

  get header(): Buffer {
    return this.version.header;
  }

  private get version(): Version {
    return (this.current ??= new Version(this.loadType()));
  }

  /** Reads what was written with another schema, whatever frames it. Throws `BadInput` if the two do not fit. */
  readerOf(writer: avro.Type): DatumReader {
    const read = datumReader(this.type, writer);
    if (!singleObjectHeader(writer).equals(this.header)) return read;
    return (bytes, start) => readPlain(this.compiled, bytes, start) ?? read(bytes, start);
  }

  private get compiled(): Read<T> {
    return (this.read ??= compileReader(this.type, this.recurring));
  }

  /** For a value within larger bytes. Undefined unless it is plain and of the current version: then use `decode`. */
  decodeInPlace(bytes: Buffer, start: number, end: number): T | undefined {
    const isCurrent =
      end - start >= HEADER_BYTES && isFramed(bytes, start) && this.version.wrote(bytes, start);
    return isCurrent ? readPlain(this.compiled, bytes, start + HEADER_BYTES, end) : undefined;
  }

  encode(value: T): Buffer {
    return this.stage(value).copy();
  }

  stage(value: T): Target {
    const target = this.begin();
    (this.write ??= compileWriter(this.type))(target, value);
    return target;
  }

  /** For a record of optional fields of which one is set. It gives the bytes of `stage`, and skips the rest. */
  stageField(name: string, value: unknown): Target {
    let write = this.fieldWriters.get(name);
    if (!write) this.fieldWriters.set(name, (write = compileWriter(this.type, name)));
    const target = this.begin();
    write(target, value);
    return target;
  }

  /** The header alone, for a caller that writes the fields itself. */
  begin(): Target {
    const target = emptyTarget();
    this.version.writeHeader(target);
    return target;
  }

  /** Whether the bytes were written with a version of this schema. */
  reads(bytes: Buffer): boolean {
    return bytes.length >= HEADER_BYTES && this.versionOf(bytes) !== undefined;
  }

  decode(bytes: Buffer): T {
    if (!isFramed(bytes, 0)) {
      const message =
        'The value is not framed Avro: it must begin with C3 01 and a fingerprint, or with 00 and a schema id.';
      throw new BadInput('not_avro', message);
    }
    if (bytes.length < HEADER_BYTES)
      throw new BadInput('truncated', 'The value is cut short within its header.');
    const version = this.versionOf(bytes);
    if (version) return (version.read ??= this.readerOf(version.type))(bytes, HEADER_BYTES) as T;
    const message = `No version of ${this.type.name ?? 'the schema'} has the fingerprint ${bytes.toString('hex', 2, HEADER_BYTES)}. Write with the schema in schemas/, or upgrade Pipewatch.`;
    throw new BadInput('unknown_schema', message);
  }

  private versionOf(bytes: Buffer): Version | undefined {
    if (this.version.wrote(bytes)) return this.version;
    this.former ??= this.loadFormerTypes().map((type) => new Version(type));
    for (const version of this.former) if (version.wrote(bytes)) return version;
    return undefined;
  }
}

function isFramed(bytes: Buffer, at: number): boolean {
  return bytes[at] === 0xc3 && bytes[at + 1] === 0x01;
}

class Version {
  readonly header: Buffer;
  read: DatumReader | undefined = undefined;
  private readonly firstWord: number;
  private readonly secondWord: number;

  constructor(readonly type: avro.Type) {
    this.header = singleObjectHeader(type);
    this.firstWord = this.header.readInt32BE(2);
    this.secondWord = this.header.readInt32BE(6);
  }

  wrote(bytes: Buffer, at = 0): boolean {
    return bytes.readInt32BE(at + 2) === this.firstWord && bytes.readInt32BE(at + 6) === this.secondWord;
  }

  writeHeader(target: Target): void {
    target.byte(0xc3);
    target.byte(0x01);
    target.word(this.firstWord);
    target.word(this.secondWord);
  }
}

const EMPTY = 0xc15d213aa4d7a795n;

const TABLE = Array.from({ length: 256 }, (_, byte) => {
  let value = BigInt(byte);
  for (let bit = 0; bit < 8; bit++) value = (value >> 1n) ^ (value & 1n ? EMPTY : 0n);
  return value;
});

/** The ten bytes that open a single-object encoding: C3 01, then the CRC-64-AVRO of the canonical schema. */
export function singleObjectHeader(type: avro.Type): Buffer {
  let fingerprint = EMPTY;
  for (const byte of Buffer.from(JSON.stringify(type.schema()))) {
    fingerprint = (fingerprint >> 8n) ^ (TABLE[Number(fingerprint & 0xffn) ^ byte] ?? 0n);
  }
  const header = Buffer.from([0xc3, 0x01, 0, 0, 0, 0, 0, 0, 0, 0]);
  header.writeBigUInt64LE(fingerprint, 2);
  return header;
}
