/** Most ids are UUIDs. Kept as strings, they would be most of what the garbage collector has to copy and trace. */
import type { Target } from '../../avro/target.js';

export type Id = string | Uuid;

/** The value of each lower-case hex digit, by character code, and -1 for any other character. */
const DIGITS = Int8Array.from({ length: 128 }, (_, code) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(code)),
);
const DASH = 0x2d;
/** Of the digits in the text. */
const PLACES = Int8Array.from({ length: 36 }, (_, at) => at).filter((at) => ![8, 13, 18, 23].includes(at));

/** Its 128 bits as four signed integers, the highest first. */
export class Uuid {
  constructor(
    readonly a: number,
    readonly b: number,
    readonly c: number,
    readonly d: number,
  ) {}

  static fromBytes(bytes: Buffer): Uuid {
    return new Uuid(bytes.readInt32BE(0), bytes.readInt32BE(4), bytes.readInt32BE(8), bytes.readInt32BE(12));
  }

  /** As Avro's `bytes`. */
  writeTo(target: Target): void {
    target.count(16);
    target.word(this.a);
    target.word(this.b);
    target.word(this.c);
    target.word(this.d);
  }

  toString(): string {
    const { a, b, c, d } = this;
    // Joined, so that it is one flat string.
    return [high(a) + low(a), high(b), low(b), high(c), low(c) + high(d) + low(d)].join('-');
  }
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));
const low = (word: number) => `${HEX[(word >> 8) & 0xff]}${HEX[word & 0xff]}`;
const high = (word: number) => low(word >> 16);

/** A `Uuid` if the text is a lower-case UUID, and otherwise the text. */
export function compact(id: Id): Id {
  return typeof id === 'string' && id.length === 36 ? (parse(id) ?? id) : id;
}

const words = new Int32Array(4);

function parse(text: string): Uuid | undefined {
  for (let at = 8; at <= 23; at += 5) if (text.charCodeAt(at) !== DASH) return undefined;
  let word = 0;
  let faults = 0;
  for (let index = 0; index < 32; index++) {
    const code = text.charCodeAt(PLACES[index] ?? 0);
    const digit = DIGITS[code & 0x7f] ?? -1;
    faults |= (digit >> 4) | (code >> 7);
    words[index >> 3] = word = (word << 4) | digit;
  }
  return faults ? undefined : new Uuid(words[0] ?? 0, words[1] ?? 0, words[2] ?? 0, words[3] ?? 0);
}

/** Both must be compact. */
export function sameId(one: Id, other: Id): boolean {
  if (typeof one === 'string' || typeof other === 'string') return one === other;
  return one.a === other.a && one.b === other.b && one.c === other.c && one.d === other.d;
}

/** Of a compact id. Its high bits are the well-mixed ones. */
export function hashOf(id: Id): number {
  let sum = 0;
  if (typeof id !== 'string') sum = id.a ^ id.b ^ id.c ^ id.d;
  else for (let index = 0; index < id.length; index++) sum = (Math.imul(sum, 31) + id.charCodeAt(index)) | 0;
  return Math.imul(sum, 0x9e3779b1);
}
