import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { messageOf } from '../../model/errors.js';
import { hideSecrets } from '../../model/redact.js';
import { cutText } from '../../model/text.js';
import { SECOND } from '../../model/time.js';
import { Unavailable, retryAfterMs } from '../../stream/faults.js';
import { addressOf, type Route } from './target.js';

const MAX_REPLY_BYTES = 64 * 1024;
const RETRYABLE = [429, 502, 503, 504];
/** These say that the key, address or protocol is wrong, and nothing about the data. So does a redirect. */
const MISCONFIGURED = [401, 402, 403, 404, 405, 407, 410, 415];
const MISCONFIGURED_WAIT_MS = 5 * SECOND;

export type Reply =
  | { status: 'accepted'; body: Buffer }
  /** `invalid` and `too_large` may be the fault of only a part of the request; `failed` is the server's. */
  | { status: 'invalid' | 'too_large' | 'failed'; reason: string };

/** The target turns every request away until someone fixes a setting, here or there. */
export class Misconfigured extends Unavailable {}

/** Posts one signal over OTLP/HTTP. It makes one attempt, and throws `Unavailable` where another is due. */
export class OtlpClient {
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;

  constructor(readonly route: Route) {
    this.transport = route.url.protocol === 'https:' ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: 30 * SECOND, ...route.tls });
  }

  async post(body: Uint8Array, signal: AbortSignal): Promise<Reply> {
    const address = addressOf(this.route);
    const { response, reply } = await this.exchange(body, signal).catch((cause: unknown) => {
      const why = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
      throw new Unavailable('otlp_unreachable', `${address} cannot be reached: ${why ?? 'no reason given'}`);
    });
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return { status: 'accepted', body: reply };

    const reason = `${address} answered ${code} ${this.quote(reply.toString())}`.trim();
    if (RETRYABLE.includes(code))
      throw new Unavailable('otlp_busy', reason, {
        retryAfterMs: retryAfterMs(response.headers['retry-after'], Date.now()),
      });
    if (code < 400 || MISCONFIGURED.includes(code) || isPlainHttpToTls(code, reply)) {
      const settings =
        code === 401 || code === 403 ? 'the key and the region' : 'the endpoint, protocol and account';
      const message = `${reason}. Check ${settings}. The export waits, and nothing is dropped.`;
      throw new Misconfigured('otlp_misconfigured', message, { retryAfterMs: MISCONFIGURED_WAIT_MS });
    }
    return { status: code === 413 ? 'too_large' : code < 500 ? 'invalid' : 'failed', reason };
  }

  /** A server's words, fit for a log or a dead letter: some repeat the key that they were sent. */
  quote(text: string): string {
    const { headers, url } = this.route;
    const values = [...Object.values(headers), ...url.searchParams.values()];
    const secrets = values.flatMap((value) => {
      const token = value.split(' ').at(-1) ?? '';
      return value.startsWith('Basic ')
        ? [token, ...Buffer.from(token, 'base64').toString().split(':')]
        : [token];
    });
    const hidden = hideSecrets(
      text,
      secrets.filter((secret) => secret.length >= 4),
    );
    return cutText(hidden.replace(/[\p{Cc}\uFFFD\s]+/gu, ' ').trim(), 300);
  }

  close(): void {
    this.agent.destroy();
  }

  private async exchange(body: Uint8Array, signal: AbortSignal) {
    const { url, protocol, gzip, timeoutMs } = this.route;
    const headers = {
      'user-agent': 'pipewatch',
      ...this.route.headers,
      'content-type': protocol === 'http/json' ? 'application/json' : 'application/x-protobuf',
      'content-length': body.length,
      ...(gzip && { 'content-encoding': 'gzip' }),
    };
    const request = this.transport.request(url, { method: 'POST', agent: this.agent, headers, signal });
    const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request.on('response', resolve).on('error', reject).end(body);
      });
      return { response, reply: await readStart(response) };
    } finally {
      clearTimeout(timer);
    }
  }
}

async function readStart(response: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes >= MAX_REPLY_BYTES) break;
  }
  return Buffer.concat(chunks);
}

/** Go's servers and nginx answer `http://` on a TLS port with a 400, which would pass for bad data. */
function isPlainHttpToTls(code: number, reply: Buffer): boolean {
  return code === 400 && /HTTP request (was sent )?to (an )?HTTPS/.test(reply.toString());
}
