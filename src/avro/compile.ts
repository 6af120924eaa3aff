/**
 * Turns one of our own schemas into JavaScript that reads or writes it, with a function for each record,
 * array and map. avsc does the same through calls that V8 cannot inline, and takes three to five times as
 * long. It still parses the schemas, reads every other version and explains bad bytes, and a test holds the
 * two to the same results. Only the types that schemas/ uses are known here.
 */
import { compileFunction } from 'node:vm';
import avro from 'avsc';
import type { Source } from './source.js';
import type { Target } from './target.js';

export type Read<T> = (source: Source) => T;
export type Write<T> = (target: Target, value: T) => void;

const { ArrayType, EnumType, MapType, RecordType, UnwrappedUnionType } = avro.types;
const quote = JSON.stringify;

/** The method of `Source` and of `Target` for each primitive type. */
const METHODS: Readonly<Record<string, string>> = {
  boolean: 'boolean',
  int: 'int',
  long: 'long',
  double: 'double',
  string: 'string',
  bytes: 'buffer',
};

/** `recurring` names the fields whose strings are few and come again and again. */
export function compileReader<T>(root: avro.Type, recurring: readonly string[] = []): Read<T> {
  const program = new Program();
  const define = (body: string) => program.define(`(source) => { ${body} }`);
  const call = (body: string) => `${define(body)}(source)`;
  const blocks = (item: string) =>
    `for (let count = source.count(); count > 0; count = source.count()) while (count-- > 0) ${item};`;

  function read(type: avro.Type, recurs: boolean): string {
    if (type instanceof RecordType) {
      const fields = type.fields.map(({ name, type }) => `${name}: ${read(type, recurring.includes(name))}`);
      return call(`return { ${fields.join(', ')} };`);
    }
    if (type instanceof ArrayType)
      return call(`const items = []; ${blocks(`items.push(${read(type.itemsType, recurs)})`)} return items;`);
    if (type instanceof MapType) {
      const value = read(type.valuesType as avro.Type, recurs);
      const body = `const map = {}; ${blocks(`map[source.key()] = ${value}`)} return map;`;
      const isShared = recurs && (type.valuesType as avro.Type).typeName === 'string';
      return isShared ? `source.sharedMap(${define(body)})` : call(body);
    }
    if (type instanceof EnumType) return `source.symbol(${program.define(quote(type.symbols))})`;
    if (type instanceof UnwrappedUnionType)
      return `source.present() ? ${read(optional(type), recurs)} : null`;
    return `source.${recurs && type.typeName === 'string' ? 'word' : methodFor(type)}()`;
  }

  return program.link(`(source) => ${read(root, false)}`) as Read<T>;
}

/** A field that is undefined takes its default. With `only`, the value is that field's, and the others are null. */
export function compileWriter<T>(root: avro.Type, only?: string): Write<T> {
  const program = new Program();

  function write(type: avro.Type, value: string, field: string): string {
    const refuse = `target.refuse(value, ${quote(field)});`;
    const call = (body: string) => `${program.define(`(target, value) => { ${body} }`)}(target, ${value});`;
    const callIfObject = (body: string) => call(`if (typeof value !== 'object' || !value) ${refuse} ${body}`);
    const block = (list: string, item: string) =>
      `if (${list}.length > 0) { target.count(${list}.length); for (const item of ${list}) { ${item} } } target.byte(0);`;

    if (type instanceof RecordType) {
      const fields = type.fields.map((it) => {
        const fallback: unknown = it.defaultValue();
        const fill = fallback === undefined ? '' : `if (field === undefined) field = ${quote(fallback)};`;
        return `{ let field = value.${it.name}; ${fill} ${write(it.type, 'field', `${field}.${it.name}`)} }`;
      });
      return callIfObject(fields.join('\n'));
    }
    if (type instanceof ArrayType) return callIfObject(block('value', write(type.itemsType, 'item', field)));
    if (type instanceof MapType) {
      const entry = `target.string(item); ${write(type.valuesType as avro.Type, 'value[item]', field)}`;
      return callIfObject(`const keys = Object.keys(value); ${block('keys', entry)}`);
    }
    if (type instanceof EnumType) {
      const cases = type.symbols.map(
        (symbol, index) => `case ${quote(symbol)}: return target.count(${index});`,
      );
      return call(`switch (value) { ${cases.join(' ')} } ${refuse}`);
    }
    if (type instanceof UnwrappedUnionType)
      return `if (target.present(${value} !== null)) { ${write(optional(type), value, field)} }`;
    return `target.${methodFor(type)}(${value}, ${quote(field)});`;
  }

  function writeOnly(name: string): string {
    const fields = root instanceof RecordType ? root.fields : [];
    const at = fields.findIndex((field) => field.name === name);
    const type = fields[at]?.type;
    if (!type) throw new Error(`${root.name ?? 'The schema'} has no field "${name}".`);
    return `target.nulls(${at}); ${write(type, 'value', name)} target.nulls(${fields.length - at - 1});`;
  }

  const body = only === undefined ? write(root, 'value', root.name ?? '') : writeOnly(only);
  return program.link(`(target, value) => { ${body} }`) as Write<T>;
}

class Program {
  private readonly constants: string[] = [];

  /** Returns the name that it gave the expression. */
  define(expression: string): string {
    const name = `avro${this.constants.length}`;
    this.constants.push(`const ${name} = ${expression};`);
    return name;
  }

  link(main: string): unknown {
    return (compileFunction([...this.constants, `return ${main};`].join('\n')) as () => unknown)();
  }
}

function optional({ types: [first, second, third] }: avro.types.UnwrappedUnionType): avro.Type {
  if (first?.typeName === 'null' && second && !third) return second;
  throw new Error('Only a union of null and one other type can be compiled.');
}

function methodFor({ typeName }: avro.Type): string {
  const method = METHODS[typeName];
  if (!method) throw new Error(`The Avro type "${typeName}" cannot be compiled.`);
  return method;
}
