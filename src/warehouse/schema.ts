import {
  ADDED_COLUMNS,
  ADDED_STATUS_COLUMNS,
  COLUMNS,
  EVENTS,
  STATUS_COLUMNS,
  STATUSES,
  type TableColumn,
} from './columns.js';
import type { Dialect } from './dialect.js';
import type { Store } from './store.js';
import { VIEWS } from './views/index.js';

/** Raise this with any change to a table or view. A view may gain columns only at its end, for PostgreSQL. */
export const SCHEMA_VERSION = 4;

/** One row: the schema's version, and a count that writers raise in order to take turns. */
export const LEDGER = 'pipewatch_ledger';

function definition(dialect: Dialect, { name, type, required }: TableColumn): string {
  return `${dialect.column(name)} ${dialect.types[type]}${required ? ' NOT NULL' : ''}`;
}

function addColumn(dialect: Dialect, table: string, column: TableColumn): string {
  return `ALTER TABLE ${dialect.table(table)} ADD COLUMN IF NOT EXISTS ${definition(dialect, column)}`;
}

function createTables(dialect: Dialect): string[] {
  const { integer } = dialect.types;
  const ledger = dialect.table(LEDGER);
  const definitions = (columns: readonly TableColumn[]) =>
    columns.map((column) => `  ${definition(dialect, column)}`).join(',\n');
  return [
    ...dialect.createEvents(definitions(COLUMNS)),
    ...ADDED_COLUMNS.map((column) => addColumn(dialect, EVENTS, column)),
    `CREATE TABLE IF NOT EXISTS ${dialect.table(STATUSES)} (\n${definitions(STATUS_COLUMNS)}\n)`,
    ...ADDED_STATUS_COLUMNS.map((column) => addColumn(dialect, STATUSES, column)),
    `CREATE TABLE IF NOT EXISTS ${ledger} (schema_version ${integer} NOT NULL, flushes ${integer} NOT NULL)`,
    `INSERT INTO ${ledger} (schema_version, flushes)
SELECT 0, 0 FROM (SELECT COUNT(*) AS found FROM ${ledger}) AS ledger WHERE found = 0`,
    ...dialect.ownTables,
  ];
}

/** The version is written last, so that a migration that was cut short runs again. */
function createViewsAndSeal(dialect: Dialect): string[] {
  const ledger = dialect.table(LEDGER);
  return [
    ...Object.entries(VIEWS).map(
      ([name, select]) =>
        `CREATE OR REPLACE VIEW ${dialect.table(name)}${dialect.viewOptions} AS\n${select(dialect).trim()}`,
    ),
    `UPDATE ${ledger} SET schema_version = ${SCHEMA_VERSION} WHERE schema_version < ${SCHEMA_VERSION}`,
  ];
}

export function schemaStatements(dialect: Dialect): string[] {
  return [...createTables(dialect), ...createViewsAndSeal(dialect)];
}

/** A script for whoever owns the warehouse. After it, the sink needs no right to create or alter anything. */
export function ddlScript(dialect: Dialect): string {
  const header = [`Pipewatch schema, version ${SCHEMA_VERSION}. Safe to run again.`, '', ...dialect.grants];
  const comments = header.map((line) => `-- ${line}`.trimEnd()).join('\n');
  return `${comments}\n\n${schemaStatements(dialect).join(';\n\n')};\n`;
}

/** The first statement of a transaction that must not overlap another writer's. */
export function lockLedgerSql(dialect: Dialect): string {
  return `UPDATE ${dialect.table(LEDGER)} SET flushes = flushes + 1 WHERE TRUE`;
}

/** Makes or upgrades the tables, and says whether the views are due too. If all is current it only reads. */
export async function migrateTables(store: Store): Promise<'current' | 'views_due'> {
  const { dialect } = store;
  const present = await columnsIn(store);
  const lacking = COLUMNS.filter(({ name }) => !present.has(name));
  // A fault other than a missing table shows again below.
  if (lacking.length === 0 && (await versionIn(store).catch(() => 0)) >= SCHEMA_VERSION) return 'current';
  for (const statement of createTables(dialect)) await store.query(statement);
  for (const column of present.size === 0 ? [] : lacking)
    await store.query(addColumn(dialect, EVENTS, column));
  return 'views_due';
}

/** During a rolling upgrade, an older instance leaves a newer one's views alone. */
export async function migrateViews(store: Store): Promise<void> {
  if ((await versionIn(store)) > SCHEMA_VERSION) return;
  for (const statement of createViewsAndSeal(store.dialect)) await store.query(statement);
}

async function columnsIn(store: Store): Promise<Set<string>> {
  const rows = await store.query(store.dialect.listColumns);
  return new Set(rows.map((row) => String(row.column_name).toLowerCase()));
}

/** It also names the table of statuses, so that it fails if that was dropped. */
async function versionIn(store: Store): Promise<number> {
  const { dialect } = store;
  const [row] = await store.query(
    `SELECT MAX(schema_version) AS found FROM ${dialect.table(LEDGER)}
WHERE NOT EXISTS (SELECT 1 FROM ${dialect.table(STATUSES)} WHERE 1 = 0)`,
  );
  return Number(row?.found ?? 0);
}
