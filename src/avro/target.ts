const FIRST_BYTES = 64 * 1024;
/** Up to this length, a loop over ASCII text is quicker than a call into Node. */
const SHORT_TEXT = 40;

/** Writes Avro's primitive types. `field` names the value's place, for the error if it is of another type. */
export class Target {
  at = 0;
  private memory = new ArrayBuffer(FIRST_BYTES);
  private bytes = Buffer.from(this.memory);
  private view = new DataView(this.memory);

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.at++] = value;
  }

  /** Which branch of a union of null and one type follows. */
  present(isPresent: boolean): boolean {
    this.byte(isPresent ? 2 : 0);
    return isPresent;
  }

  nulls(count: number): void {
    this.reserve(count);
    const { bytes, at } = this;
    for (let index = 0; index < count; index++) bytes[at + index] = 0;
    this.at += count;
  }

  boolean(value: unknown, field: string): void {
    if (typeof value !== 'boolean') this.refuse(value, field);
    this.byte(value ? 1 : 0);
  }

  int(value: unknown, field: string): void {
    if (typeof value !== 'number' || value !== (value | 0)) this.refuse(value, field);
    this.count(value);
  }

  long(value: unknown, field: string): void {
    if (typeof value !== 'number' || !Number.isSafeInteger(value)) this.refuse(value, field);
    if (value === (value | 0)) this.count(value);
    else this.wide(value);
  }

  count(value: number): void {
    this.unsigned((value << 1) ^ (value >> 31));
  }

  double(value: unknown, field: string): void {
    if (typeof value !== 'number') this.refuse(value, field);
    this.reserve(8);
    this.view.setFloat64(this.at, value, true);
    this.at += 8;
  }

  string(value: unknown, field: string): void {
    if (typeof value !== 'string') this.refuse(value, field);
    if (value.length <= SHORT_TEXT && this.ascii(value)) return;
    const length = Buffer.byteLength(value);
    this.count(length);
    this.reserve(length);
    this.at += this.bytes.write(value, this.at);
  }

  buffer(value: unknown, field: string): void {
    if (!Buffer.isBuffer(value)) this.refuse(value, field);
    this.count(value.length);
    this.reserve(value.length);
    this.bytes.set(value, this.at);
    this.at += value.length;
  }

  /** Four raw bytes, the highest first. */
  word(value: number): void {
    this.reserve(4);
    this.view.setInt32(this.at, value);
    this.at += 4;
  }

  /** What has been written. */
  copy(): Buffer {
    const bytes = Buffer.allocUnsafe(this.at);
    bytes.set(new Uint8Array(this.memory, 0, this.at));
    return bytes;
  }

  /** It may write up to three bytes too many. For a small value this is quicker than making a view of it. */
  copyTo(to: DataView, start: number): void {
    this.reserve(3);
    const { view, at } = this;
    for (let index = 0; index < at; index += 4) to.setInt32(start + index, view.getInt32(index, true), true);
  }

  /** Gives the type only: the value may be a secret. */
  refuse(value: unknown, field: string): never {
    throw new TypeError(`${field} cannot hold this ${value === null ? 'null' : typeof value}`);
  }

  /** The low 28 bits of the zigzag form, then the rest, since bit operations stop at 32. */
  private wide(value: number): void {
    const magnitude = value < 0 ? -value - 1 : value;
    const high = Math.floor(magnitude / 2 ** 27);
    const low = ((magnitude - high * 2 ** 27) << 1) | (value < 0 ? 1 : 0);
    const sevens = (low << 24) | ((low << 9) & 0x7f0000) | ((low >> 6) & 0x7f00) | (low >> 21);
    this.word(sevens | 0x80808080);
    this.unsigned(high);
  }

  private unsigned(value: number): void {
    this.reserve(5);
    const { bytes } = this;
    let { at } = this;
    let rest = value;
    for (; rest & ~0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
    bytes[at] = rest;
    this.at = at + 1;
  }

  private ascii(text: string): boolean {
    const { length } = text;
    this.reserve(length + 1);
    const { bytes } = this;
    const start = this.at + 1;
    if (!writeAscii(bytes, start, text)) return false;
    bytes[start - 1] = length << 1;
    this.at = start + length;
    return true;
  }

  private reserve(length: number): void {
    if (this.at + length > this.bytes.length) this.grow(2 * (this.at + length));
  }

  private grow(size: number): void {
    const written = this.bytes.subarray(0, this.at);
    this.memory = new ArrayBuffer(size);
    this.bytes = Buffer.from(this.memory);
    this.view = new DataView(this.memory);
    this.bytes.set(written);
  }
}

/** Returns false if the text is not ASCII. For short text, this loop is quicker than a call into Node. */
export function writeAscii(bytes: Uint8Array, at: number, text: string): boolean {
  let bits = 0;
  for (let index = 0; index < text.length; index++) bits |= bytes[at + index] = text.charCodeAt(index);
  return bits < 0x80;
}

const shared = new Target();

/** The one target, emptied. Use it up before asking again. */
export function emptyTarget(): Target {
  shared.at = 0;
  return shared;
}
