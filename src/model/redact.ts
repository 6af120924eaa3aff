/** Removes credentials from what producers report. It works on text, so a URL that does not parse is cleaned too. */
import type { DraftEvent } from './event.js';

export const REDACTED = 'REDACTED';

const SECRET_WORD =
  /passw(or)?d|passphrase|secret|token|credential|signature|authorization|authentication|cookie|(api|access|account|private|license|subscription)[-_. ]?key/i;
const SHORT_SECRET_WORD = /(^|[-_.])(pwd|pass|auth|sig|jwt)$/i;
/** In a URL or a header these carry credentials. In prose they are "exit code=1" and "key=customer_id". */
const REQUEST_SECRET_WORD = /(^|[-_.])(key|code|session(id)?|sid|assertion)$|^x-honeycomb-team$/i;

/** Whether a setting or a field of this name holds a credential. */
export function isSecretName(name: string): boolean {
  return SECRET_WORD.test(name) || SHORT_SECRET_WORD.test(name);
}

const isRequestSecret = (name: string) => isSecretName(name) || REQUEST_SECRET_WORD.test(name);

/** On these hosts the path is the credential. */
const WEBHOOK_PATH =
  /(hooks\.slack\.com\/\w+|discord(?:app)?\.com\/api\/webhooks|webhook\.office\.com\/\w+|api\.telegram\.org)\/[^?#\s]+/gi;
/** Azure's storage URLs put the container where others put the user. */
const CONTAINER_AT_HOST = /^(abfss?|wasbs?):\/\/[^:/@]*@/i;

/** Drops the user and password, and blanks secret parameters and webhook paths. The rest is left as spelled. */
export function redactUrl(url: string): string {
  return withoutUser(url)
    .replace(WEBHOOK_PATH, `$1/${REDACTED}`)
    .replace(/([?&;#])([^=?&;#]+)=[^&;#]*/g, (pair, mark: string, name: string) =>
      isRequestSecret(name) ? `${mark}${name}=${REDACTED}` : pair,
    );
}

function withoutUser(url: string): string {
  const start = url.indexOf('//') + 2;
  if (start < 2 || CONTAINER_AT_HOST.test(url)) return url;
  const rest = url.slice(start);
  // People paste passwords unescaped, so after "user:" a slash ends the host only if a port stands before it.
  const user = /^[^/?#;]*@/.exec(rest) ?? /^[^/?#;:[]*:(?!\d*(?:[/?#;]|$))[^@]*@/.exec(rest);
  return url.slice(0, start) + rest.slice(user?.[0].length ?? 0);
}

type HeaderValue = string | number | readonly string[] | undefined;

/** Takes a `Headers`, a list of pairs or a plain object. Names come back in lower case. */
export function redactHeaders(
  headers: Iterable<readonly [string, HeaderValue]> | Readonly<Record<string, HeaderValue>>,
): Record<string, string> {
  const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return Object.fromEntries(
    pairs
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [
        name.toLowerCase(),
        isRequestSecret(name) ? REDACTED : redactText(String(value)),
      ]),
  );
}

const URL_IN_TEXT = /(?<![a-z\d+.-])[a-z][a-z\d+.-]{0,30}:\/\/[^\s"'<>]+/gi;
const AUTH_SCHEME = /\b(Bearer|Basic) +(?=[\w.~+/-]{0,200}[\d=]|[\w.~+/-]{20})[\w.~+/=-]{8,}/g;
const SQL_SECRET = /\b(password|identified by|secret|secret_access_key) +'[^'\n]*'/gi;
const NAME_AND_SIGN = /(?<![\w.-])([\w.-]{3,64})(["']? {0,3}[=:] {0,3})/g;
const VALUE = /"(?:[^"\\\n]|\\.){0,4096}"|'[^'\n]{0,4096}'|(?:(?:Bearer|Basic|Token) +)?[^\s,;&"')}]+/y;
/** Every form of secret that `redactText` knows has one of these. Most text has none, and is scanned once. */
const MAY_HOLD_SECRET = /[:=']|Bearer|Basic/;

/**
 * Cleans free text, such as an error or SQL: URLs, `password=...`, `"token": "..."` and `Bearer ...`.
 * A secret that stands with no name beside it cannot be told from other text.
 */
export function redactText(text: string): string {
  if (!MAY_HOLD_SECRET.test(text)) return text;
  return redactAssignments(text.replace(URL_IN_TEXT, redactUrl))
    .replace(AUTH_SCHEME, `$1 ${REDACTED}`)
    .replace(SQL_SECRET, `$1 '${REDACTED}'`);
}

function redactAssignments(text: string): string {
  let clean = '';
  let copied = 0;
  for (const { 0: whole, 1: name = '', 2: sign = '', index } of text.matchAll(NAME_AND_SIGN)) {
    if (index < copied || !isSecretName(name) || isProse(name, sign)) continue;
    VALUE.lastIndex = index + whole.length;
    const value = VALUE.exec(text)?.[0];
    if (value === undefined) continue;
    const quote = /^["']/.exec(value)?.[0] ?? '';
    clean += text.slice(copied, index + whole.length) + quote + REDACTED + quote;
    copied = VALUE.lastIndex;
  }
  return clean + text.slice(copied);
}

/** "Unexpected token: }", "TokenExpiredError: ..." and dbt's "PASS=3" are what an investigator came to read. */
function isProse(name: string, sign: string): boolean {
  if (/(error|exception|tokens)$|^pass$/i.test(name)) return true;
  return sign.trim() === ':' && /^(token|credentials?|authentication|auth|signature)$/i.test(name);
}

/** For known secrets. The longest go first: hiding a user name within a password would leave the rest of it. */
export function hideSecrets(text: string, secrets: Iterable<string>): string {
  const longestFirst = [...secrets].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** Removes credentials in place, from an event that came in Pipewatch's own form. */
export function redactEvent(event: DraftEvent): void {
  event.url &&= redactUrl(event.url);
  event.message &&= redactText(event.message);
  if (event.error) {
    event.error.message &&= redactText(event.error.message);
    event.error.stack &&= redactText(event.error.stack);
  }
  for (const [name, value] of Object.entries(event.attributes)) {
    event.attributes[name] = isSecretName(name) ? REDACTED : redactText(value);
  }
}
